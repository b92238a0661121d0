#include "support/larger.hpp"

#include <fmt/format.h>

#include <boost/math/distributions/normal.hpp>
#include <boost/math/quadrature/gauss.hpp>
#include <boost/math/special_functions/bessel.hpp>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/ellint_2.hpp>
#include <complex>
#include <numeric>

#include "orthant/orthant.hpp"
#include "run/run.hpp"
#include "support/catch.hpp"
#include "support/suite.hpp"

namespace orthant::test {
namespace {

Settings generate_method_settings(const std::string& backend, double relative_tolerance) {
  const auto [method, rule] = GENERATE(std::pair{"cubature", "auto"}, std::pair{"cubature", "adaptive"},
                                       std::pair{"vegas", "auto"}, std::pair{"qmc", "auto"}, std::pair{"auto", "auto"});
  return {.method = method, .backend = backend, .rule = rule, .rel = relative_tolerance};
}

// The tolerance is twice estimate.error, because an error estimate may fail to cover the true value in 1% of runs.
void check_estimate(const IntegralEstimate& estimate, double expected) {
  CHECK_THAT(estimate.value.value(), WithinAbs(expected, 2 * estimate.error.value() + 1e-15 * std::abs(expected)));
}

}  // namespace

std::vector<std::string> make_calls_to_all_functions(const std::vector<std::string>& arguments) {
  std::vector<std::string> calls;
  // These take an integer, or more than three arguments.
  const std::map<std::string, std::string> leading_arguments = {
      {"airy", "3"}, {"hermite", "15"}, {"hyp2f1", "0.3,-1.2,1.4"}};
  for (const std::string& name : get_function_names()) {
    if (const auto entry = leading_arguments.find(name); entry != leading_arguments.end()) {
      calls.push_back(fmt::format("{}({},{})", name, entry->second, arguments[0]));
      continue;
    }
    for (std::size_t argument_count = 1; argument_count <= arguments.size(); ++argument_count) {
      const std::string call = fmt::format("{}({})", name, fmt::join(std::span(arguments).first(argument_count), ","));
      try {
        validate_problem({call, {"x=0:1", "y=0:1"}});
      } catch (const InputError&) {
        continue;
      }
      calls.push_back(call);
      break;
    }
  }
  return calls;
}

// Integrates each function over many short intervals, so that `backend` evaluates it with its own implementation.
void check_special_functions(const std::string& backend) {
  namespace bm = boost::math;
  using ReferenceFunction = double (*)(double, double);
  struct SpecialFunctionCase {
    const char* call;
    ReferenceFunction reference;
    std::vector<double> orders;
    std::vector<double> arguments;
  };
  const std::vector<double> orders = {0, 1, 2, 7, 0.3, 2.5, 40};
  const std::vector<double> bessel_arguments = {0.01, 0.7, 1.9, 5.1, 27, 130};
  const std::vector<double> unit_interval_arguments = {1e-9, 0.02, 0.3, 0.6, 0.97};
  const std::vector<SpecialFunctionCase> function_cases = {
      {"besselj(n,x)", [](double n, double x) { return bm::cyl_bessel_j(n, x); }, orders, bessel_arguments},
      {"bessely(n,x)", [](double n, double x) { return bm::cyl_neumann(n, x); }, orders, bessel_arguments},
      {"besseli(n,x)", [](double n, double x) { return bm::cyl_bessel_i(n, x); }, orders, bessel_arguments},
      {"besselk(n,x)", [](double n, double x) { return bm::cyl_bessel_k(n, x); }, orders, bessel_arguments},
      {"gammainc(n,x)",
       [](double n, double x) { return bm::gamma_p(n, x); },
       {0.2, 1, 6.5, 120},
       {0.4, 1.9, 5.1, 27, 130}},
      {"betainc(n,2.5,x)",
       [](double n, double x) { return bm::ibeta(n, 2.5, x); },
       {0.2, 1, 25},
       unit_interval_arguments},
      {"ellipk(x)", [](double, double m) { return bm::ellint_rf(0.0, 1 - m, 1.0); }, {0}, {-30, 1e-9, 0.3, 0.99}},
      {"ellipe(x)", [](double, double m) { return bm::ellint_2(std::sqrt(m)); }, {0}, unit_interval_arguments},
      {"normpdf(x)", [](double, double x) { return bm::pdf(bm::normal(), x); }, {0}, {-9, 0.3, 4}},
      {"normcdf(x)", [](double, double x) { return bm::cdf(bm::normal(), x); }, {0}, {-19, -2, 0.3, 4}},
      {"norminv(x)",
       [](double, double p) { return bm::quantile(bm::normal(), p); },
       {0},
       {1e-40, 1e-9, 0.02, 0.3, 0.6, 0.97}},
      {"sinc(x)", [](double, double x) { return bm::sinc_pi(x); }, {0}, {1e-9, -2, 40}},
      {"clamp(x,0,1)", [](double, double x) { return std::clamp(x, 0.0, 1.0); }, {0}, {0.3, 4}},
      {"logsumexp(x,x+1)", [](double, double x) { return x + std::log1p(M_E); }, {0}, {-2000, 0.3, 4000}},
      // Boost has no dilogarithm, so the reference integrates its definition with Boost's Gauss quadrature.
      {"li2(x)",
       [](double, double x) {
         return bm::quadrature::gauss<double, 150>::integrate([](double t) { return -std::log1p(-t) / t; },
                                                              std::min(x, 0.0), std::max(x, 0.0)) *
                (x < 0 ? -1 : 1);
       },
       {0},
       {-20, -0.8, 0.02, 0.6, 0.9}}};
  for (const SpecialFunctionCase& function_case : function_cases) {
    for (const double n : function_case.orders) {
      for (const double x : function_case.arguments) {
        const double upper_limit = x + 1e-3 * std::abs(x);
        const Result result = integrate({function_case.call,
                                         {"x=a:b"},
                                         {},
                                         {{"n", n}, {"a", x}, {"b", upper_limit}},
                                         {.method = "cubature", .backend = backend, .rel = 1e-9}});
        const double expected = bm::quadrature::gauss<double, 15>::integrate(
            [&](double argument) { return function_case.reference(n, argument); }, x, upper_limit);
        CAPTURE(function_case.call, n, x);
        CHECK_THAT(result.value.value_or(NAN), WithinRel(expected, 2e-11));
      }
    }
  }
}

void check_tables_and_loops(const std::string& backend) {
  const std::filesystem::path directory = make_temporary_directory();
  constexpr int kRowCount = 3000;
  std::string observations_csv = "k,obs\n";
  std::string plane_csv = "x,y,v\n";
  std::vector<double> observations;
  for (int k = 0; k < kRowCount; ++k)
    observations_csv += fmt::format("{},{}\n", k, observations.emplace_back(std::sin(k * k)));
  for (const double x : {0.0, 0.3, 1.0}) {
    for (const double y : {0.0, 0.5, 0.7, 2.0}) plane_csv += fmt::format("{},{},{}\n", x, y, x * y + 1);
  }
  write_file(directory / "data.csv", observations_csv);
  write_file(directory / "plane.csv", plane_csv);
  write_file(directory / "power.csv", "e,s\n1,1\n10,0.01\n100,0.0001\n");
  const Settings settings = generate_method_settings(backend, 1e-4);
  CAPTURE(settings.method, settings.rule);
  const auto integrate_with_tables = [&](std::string integrand, std::vector<std::string> over) {
    return integrate({.integrand = std::move(integrand),
                      .over = std::move(over),
                      .settings = settings,
                      .tables = {"t=data.csv", "p=plane.csv", "w=power.csv"},
                      .base_directory = directory});
  };
  check_estimate(integrate_with_tables("p.v(x,y)*w.s.loglog(e1)", {"x=0:1", "y=0:2", "e1=1:100"}), 3 * 0.99);
  check_estimate(integrate_with_tables("p.v.cubic(x,y)", {"x=0:1", "y=0:2"}), 3);

  // This Gaussian likelihood is far below the smallest positive double.
  const double mean = std::reduce(observations.begin(), observations.end()) / kRowCount;
  double squared_deviation_sum = 0;
  for (const double value : observations) squared_deviation_sum += (value - mean) * (value - mean);
  const Result evidence = integrate_with_tables("prod(i,1,t.rows,normpdf(t.obs[i],m,1))", {"m=-1:1"});
  CHECK(evidence.status == Status::kConverged);
  CHECK_THAT(
      evidence.log_abs_value.value(),
      WithinAbs(-squared_deviation_sum / 2 - (kRowCount - 1) / 2.0 * std::log(2 * M_PI) - std::log(kRowCount) / 2,
                2e-4));

  const Result out_of_range_result = integrate_with_tables("w.s(x)", {"x=1:100.001"});
  CHECK(out_of_range_result.status == Status::kUndefined);
  CHECK_THAT(out_of_range_result.warnings.at(0), ORTHANT_CONTAINS("w.s"));
}

void check_multiple_integrands(const std::string& backend) {
  const Settings settings = generate_method_settings(backend, 1e-4);
  CAPTURE(settings.method, settings.rule);
  const std::vector<std::string> unit_cube = {"x=0:1", "y=0:1", "z=0:1"};
  const Result list_result =
      integrate({"[f, 1e-30*x*f, 0, 1e20*(y-0.5)*x, f*(z<0.25)]", unit_cube, {"f=exp(x+y)"}, {}, settings});
  const double axis_integral = M_E - 1;
  const std::array expected_values = {axis_integral * axis_integral, 1e-30 * axis_integral, 0.0, 0.0,
                                      axis_integral * axis_integral / 4};
  REQUIRE(list_result.status == Status::kConverged);
  for (std::size_t k = 0; k < expected_values.size(); ++k) {
    CAPTURE(k);
    check_estimate(list_result.components.at(k), expected_values.at(k));
    CHECK(list_result.components[k].error <= 1e-4 * (k == 3 ? 1.3e19 : 1.001 * expected_values.at(k)));
  }
  CHECK_THAT(list_result.components[1].ratio.value(),
             WithinAbs(1e-30 / axis_integral, 2 * list_result.components[1].ratio_error.value()));
  if (list_result.method != "cubature")
    CHECK_THAT(list_result.covariance.at(0).at(0), WithinRel(std::pow(list_result.standard_error.value(), 2), 1e-12));

  // The second integrand has a narrow peak that the first does not have.
  const Result narrow_peak_result =
      integrate({"[1, exp(-1e6*((x-0.3)^2+(y-0.8)^2))]", {"x=0:1", "y=0:1"}, {}, {}, settings});
  check_estimate(narrow_peak_result.components.at(0), 1);
  check_estimate(narrow_peak_result.components.at(1), M_PI * 1e-6);

  const Result complex_result = integrate({"exp(I*(x+2*y+3*z))", unit_cube, {}, {}, settings});
  std::complex<double> expected = 1;
  for (const double k : {1, 2, 3}) expected *= (std::polar(1.0, k) - 1.0) / std::complex(0.0, k);
  CHECK(std::abs(std::complex(complex_result.value.value(), complex_result.imag.value()) - expected) <=
        2 * complex_result.error.value());
  CHECK(complex_result.error <= 1.001e-4 * std::abs(expected));

  // There are more outputs than the GPU's cubature kernel processes at once, and an intermediate value overflows.
  std::vector<std::string> powers;
  for (int k = 0; k < 40; ++k) powers.push_back(fmt::format("x^{}*exp(800*y)/exp(800*y)", k / 4.0 + 2));
  Settings loose_settings = settings;
  loose_settings.rel = 1e-2;
  const Result many_outputs_result =
      integrate({fmt::format("[{}]", fmt::join(powers, ",")), unit_cube, {}, {}, loose_settings});
  for (int k = 0; k < 40; ++k) check_estimate(many_outputs_result.components.at(k), 1 / (k / 4.0 + 3));
}

void check_histograms_and_events(const std::string& backend) {
  const bool is_weighted = GENERATE(false, true);
  const Result result = integrate({.integrand = "3",
                                   .over = {"x~normal(1,2)", "y=0:1"},
                                   .settings = {.backend = backend, .events = 20'000, .weighted = is_weighted},
                                   .histograms = {"(x-1)/2=-2:2:16"}});
  REQUIRE(result.status == Status::kConverged);
  const Histogram& histogram = result.histograms.at(0);
  for (std::size_t k = 0; k < 16; ++k) {
    const double expected =
        1.5 * (std::erf(histogram.get_edge(k + 1) * M_SQRT1_2) - std::erf(histogram.get_edge(k) * M_SQRT1_2));
    CHECK_THAT(histogram.values.at(k), WithinAbs(expected, 1.5 * histogram.errors.at(k)));
    CHECK(histogram.errors[k] < 0.01 * expected);
  }
  CHECK_THAT(std::reduce(histogram.values.begin(), histogram.values.end(), histogram.outside),
             WithinRel(result.value.value(), 1e-9));

  const Events& events = *result.events;
  REQUIRE(events.weights.size() == 20'000);
  CHECK((std::ranges::min(events.weights) == std::ranges::max(events.weights)) != is_weighted);
  std::array<double, 3> moments{};
  for (std::size_t k = 0; k < events.weights.size(); ++k) {
    for (int power = 0; power < 3; ++power)
      moments.at(power) += events.weights[k] * std::pow(events.coordinates[2 * k] - 1, power) / 3;
  }
  CHECK_THAT(moments[0], WithinAbs(1, 1e-5));
  CHECK_THAT(moments[1], WithinAbs(0, 0.06));
  CHECK_THAT(moments[2], WithinAbs(4, 0.17));
}

// Cancels the run every few steps and resumes it from the checkpoint. The result must equal an uninterrupted run's.
void check_checkpoint_resume(const std::string& backend) {
  Problem problem = GENERATE(Problem{"[x*w, 1/(1+x*y+z*w+30*(x-w)^2)]", {"x=0:1", "y=0:1", "z=0:1", "w=0:1"}},
                             Problem{"exp(-40*(x-y)^2-x^2-z^2)*abs(sin(x*z))", {"x=-inf:inf", "y=-inf:inf", "z=0:2"}},
                             Problem{"sin(x)/x", {"x=0:inf"}});
  problem.settings = generate_method_settings(backend, 1e-9);
  problem.settings.max_evals = is_real_gpu(backend) ? 100'000'000 : 3'000'000;
  CAPTURE(problem.integrand, problem.settings.method, problem.settings.rule);
  const Result uninterrupted = integrate(problem);
  problem.settings.checkpoint = make_temporary_directory() / "run";
  for (int resume_count = 0;; ++resume_count) {
    Run run(problem);
    for (int step = 0; step < 2 + resume_count / 2 && run.is_running(); ++step) run.advance();
    if (run.is_running()) {
      run.cancel();
      continue;
    }
    const Result resumed = run.get_result();
    CHECK(resumed.resumed_evaluations.has_value() == (resume_count > 0));
    CHECK(std::tie(resumed.status, resumed.value, resumed.error, resumed.evaluations) ==
          std::tie(uninterrupted.status, uninterrupted.value, uninterrupted.error, uninterrupted.evaluations));
    break;
  }
}

}  // namespace orthant::test
