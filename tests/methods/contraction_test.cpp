// Compares the contractions on the host and on an executor with a plain sum over all indices.
#include "methods/elimination/contraction.hpp"

#include "orthant/integrate.hpp"
#include "support/executors.hpp"

using namespace orthant;

namespace {

// Some entries are 0, and the logarithms span `log_range`.
std::vector<LogTable> make_random_tables(const std::vector<TableScope>& scopes, const TableSizes& sizes,
                                         double log_range, bool has_angles) {
  Random random(1, 0);
  std::vector<LogTable> tables;
  for (const TableScope& scope : scopes) {
    LogTable& table = tables.emplace_back(LogTable{scope});
    for (int k = 0; k < count_entries(scope, sizes); ++k) {
      table.log_moduli.push_back(k == 1 ? -infinity() : log_range * random.draw_uniform());
      if (has_angles) table.angles.push_back(random.draw_uniform());
      if (scope.size() == 1) table.relative_errors.push_back(1e-3);
    }
  }
  return tables;
}

Contraction sum_all_products(const std::vector<LogTable>& tables, const TableSizes& sizes) {
  TableScope all_variables;
  std::vector<std::vector<long double>> marginals;
  for (const std::size_t size : sizes) {
    all_variables.insert(all_variables.begin(), static_cast<int>(marginals.size()));
    marginals.emplace_back(size);
  }
  std::complex<long double> sum = 0;
  long double abs_sum = 0;
  std::vector<std::size_t> indices(sizes.size());
  for (std::size_t entry = 0; entry < static_cast<std::size_t>(count_entries(all_variables, sizes)); ++entry) {
    for (std::size_t variable = 0, rest = entry; variable < sizes.size(); rest /= sizes[variable++])
      indices[variable] = rest % sizes[variable];
    long double modulus = 1;
    long double angle = 0;
    for (const LogTable& table : tables) {
      std::size_t offset = 0;
      for (const int variable : table.scope) offset = offset * sizes[variable] + indices[variable];
      modulus *= std::exp(static_cast<long double>(table.log_moduli[offset]));
      angle += table.angles.empty() ? 0 : table.angles[offset];
    }
    sum += std::polar(modulus, angle);
    abs_sum += modulus;
    for (std::size_t variable = 0; variable < sizes.size(); ++variable)
      marginals[variable][indices[variable]] += modulus;
  }
  Contraction result{static_cast<double>(std::log(abs_sum)), std::complex<double>(sum / abs_sum), 0, {}};
  for (const std::vector<long double>& marginal : marginals) {
    result.log_marginals.emplace_back();
    for (const long double mass : marginal)
      result.log_marginals.back().push_back(static_cast<double>(std::log(mass / abs_sum)));
  }
  return result;
}

}  // namespace

TEST_CASE("every contraction equals the plain sum", "[structure][contraction]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  const TableSizes sizes = {3, 5, 4, 6, 3};
  const std::vector<TableScope> tree = {{0}, {1}, {3}, {2, 0}, {2, 1}, {3, 2}, {4}};
  const std::vector<TableScope> graph = {{0}, {2}, {4}, {1, 0}, {4, 0}, {3, 2, 1}, {4, 3}, {4, 2}};
  const std::vector<TableScope>& scopes = GENERATE(true, false) ? tree : graph;
  const std::vector<LogTable> tables = make_random_tables(scopes, sizes, GENERATE(3.0, 1200.0), GENERATE(false, true));
  RunStatistics statistics;
  Executor executor(test::get_executor_kind(), 1, statistics);
  WorkMeter meter;
  const Contraction actual = contract_tables(tables, sizes, meter, GENERATE(false, true) ? &executor : nullptr);
  const Contraction expected = sum_all_products(tables, sizes);
  CHECK_THAT(actual.log_abs_sum, WithinAbs(expected.log_abs_sum, 1e-10));
  CHECK(std::abs(actual.sum_ratio - expected.sum_ratio) < 1e-10);
  CHECK_THAT(actual.relative_error,
             WithinAbs(1e-3 * static_cast<double>(std::ranges::count(scopes, 1, &TableScope::size)), 1e-10));
  for (std::size_t variable = 0; variable < sizes.size(); ++variable) {
    for (std::size_t k = 0; k < sizes[variable]; ++k)
      CHECK_THAT(std::max(actual.log_marginals[variable][k], -1e9),
                 WithinAbs(std::max(expected.log_marginals[variable][k], -1e9), 1e-9));
  }
}

TEST_CASE("large factors and contractions run on the GPU", "[gpu]") {
  if (!devices().at(1).is_available) ORTHANT_SKIP("no GPU is available");
  // Each factor has four variables, and a sum that makes it costly.
  Problem problem{"prod(i,4,7,1+sum(k,1,60,cos(k+16*(x[i]*x[i-1]+x[i-2]*x[i-3]/k))/k)/8)",
                  {"x[1..7]=0:1"},
                  {},
                  {},
                  {.method = "elimination", .backend = "cpu", .rel = 1e-12, .max_time = 1e6}};
  const Result expected = integrate(problem);
  problem.settings.backend = "cuda";
  const Result actual = integrate(problem);
  REQUIRE(actual.status == Status::kConverged);
  CHECK_THAT(actual.value.value(), WithinAbs(expected.value.value(), expected.error.value()));
  CHECK(std::ranges::count(actual.kernels, "contraction", &KernelTiming::name) == 1);
  CHECK(std::ranges::any_of(actual.kernels, [](const KernelTiming& kernel) {
    return kernel.name.starts_with("evaluate batch") && kernel.backend == "cuda";  // It may be interpreted.
  }));
}
