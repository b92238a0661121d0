// Compares Orthant on one CPU thread with hcubature and, if available, Cuba's Cuhre and Vegas, on compiled integrands.
//   orthant-peers [EVALUATIONS]   the peers' evaluation budget for each run
#include <cubature.h>
#include <fmt/core.h>
#ifdef ORTHANT_WITH_CUBA
#include <cuba.h>
#endif

#include <algorithm>
#include <cmath>
#include <map>

#include "bench/compiled.hpp"
#include "core/run_statistics.hpp"
#include "orthant/orthant.hpp"
#include "support/suite.hpp"

namespace {

using namespace orthant;
using IntegrandPointer = double (*)(const double*);

std::map<std::string, IntegrandPointer> get_compiled_integrands() {
  std::map<std::string, IntegrandPointer> functions;
  test::for_each_compiled_integrand(
      [&]<int>(const char* name, IntegrandPointer function) { functions[name] = function; });
  return functions;
}

struct PeerRun {
  IntegrandPointer function;
  int dimension;
  double relative_tolerance;
  int max_evaluations;
  int evaluation_count = 0;
  double value = 0;
  double error = INFINITY;
  double seconds = 0;
};

void run_hcubature(PeerRun& peer_run) {
  const auto callback = [](unsigned, const double* x, void* data, unsigned, double* value) {
    PeerRun& state = *static_cast<PeerRun*>(data);
    ++state.evaluation_count;
    *value = state.function(x);
    return 0;
  };
  const std::vector<double> lower_bounds(peer_run.dimension, 0);
  const std::vector<double> upper_bounds(peer_run.dimension, 1);
  hcubature(1, callback, &peer_run, peer_run.dimension, lower_bounds.data(), upper_bounds.data(),
            peer_run.max_evaluations, 0, peer_run.relative_tolerance, ERROR_INDIVIDUAL, &peer_run.value,
            &peer_run.error);
}

#ifdef ORTHANT_WITH_CUBA
int evaluate_for_cuba(const int* /*dimension*/, const double* x, const int* /*output_count*/, double* value,
                      void* data) {
  *value = static_cast<PeerRun*>(data)->function(x);
  return 0;
}

void run_cuhre(PeerRun& a) {
  int region_count = 0;
  int status = 0;
  double probability = 0;
  Cuhre(a.dimension, 1, evaluate_for_cuba, &a, 1, a.relative_tolerance, 0, 0, 0, a.max_evaluations, 0, nullptr, nullptr,
        &region_count, &a.evaluation_count, &status, &a.value, &a.error, &probability);
}

void run_vegas(PeerRun& a) {
  int status = 0;
  double probability = 0;
  Vegas(a.dimension, 1, evaluate_for_cuba, &a, 1, a.relative_tolerance / 2.58, 0, 0, 0, 0, a.max_evaluations, 1000, 500,
        1000, 0, nullptr, nullptr, &a.evaluation_count, &status, &a.value, &a.error, &probability);
  a.error *= 2.58;
}
#endif

std::vector<std::pair<const char*, void (*)(PeerRun&)>> list_peers() {
#ifdef ORTHANT_WITH_CUBA
  setenv("CUBACORES", "0", 1);
  return {{"hcubature", run_hcubature}, {"Cuhre", run_cuhre}, {"Vegas", run_vegas}};
#else
  return {{"hcubature", run_hcubature}};
#endif
}

PeerRun time_peer(void (*run)(PeerRun&), const test::ReferenceIntegral& reference, double relative_tolerance,
                  double max_evaluations) {
  PeerRun peer_run{get_compiled_integrands().at(reference.name), static_cast<int>(reference.problem.over.size()),
                   relative_tolerance, static_cast<int>(max_evaluations)};
  const Stopwatch stopwatch;
  run(peer_run);
  peer_run.seconds = stopwatch.get_elapsed_seconds();
  return peer_run;
}

Result run_orthant(test::ReferenceIntegral reference, Settings settings) {
  settings.backend = "cpu";
  settings.threads = 1;
  settings.structure = "off";  // The peers sample the whole integrand.
  reference.problem.settings = std::move(settings);
  return integrate(reference.problem);
}

void compare_rates() {
  constexpr double kEvaluationCount = 1e7;
  double mean_log_ratio = 0;
  const std::vector<test::ReferenceIntegral> cases = test::load_benchmarks();
  for (const test::ReferenceIntegral& reference : cases) {
    const PeerRun peer = time_peer(run_hcubature, reference, 1e-15, kEvaluationCount);
    const Result orthant_result =
        run_orthant(reference, {.method = "cubature",
                                .rule = "adaptive",
                                .rel = 1e-15,
                                .max_evals = 3 * static_cast<std::uint64_t>(kEvaluationCount)});
    const double peer_rate = static_cast<double>(peer.evaluation_count) / peer.seconds;
    const double orthant_rate = static_cast<double>(orthant_result.evaluations) / orthant_result.seconds.integrate;
    mean_log_ratio += std::log(orthant_rate / peer_rate) / static_cast<double>(cases.size());
    fmt::print("{:17} adaptive cubature {:.2e}/s   hcubature {:.2e}/s {:5.1f}x\n", reference.name, orthant_rate,
               peer_rate, orthant_rate / peer_rate);
  }
  fmt::print("Evaluations per second: {:.1f}x in the geometric mean\n\n", std::exp(mean_log_ratio));
}

// A peer's run is included only if its estimated and true errors are both within the tolerance.
void compare_times(double max_evaluations) {
  std::vector<double> ratios;
  for (const test::ReferenceIntegral& reference : test::load_benchmarks()) {
    for (const double relative_tolerance : {1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8}) {
      std::pair<double, const char*> fastest_peer = {INFINITY, ""};
      for (const auto& [name, run] : list_peers()) {
        const PeerRun peer =
            time_peer(run, reference, relative_tolerance, std::min(max_evaluations, 1e8 * fastest_peer.first));
        if (std::max(peer.error, std::abs(peer.value - reference.value)) <=
                relative_tolerance * std::abs(reference.value) &&
            peer.seconds < fastest_peer.first)
          fastest_peer = {peer.seconds, name};
      }
      if (std::isinf(fastest_peer.first) && relative_tolerance < 1e-4) break;
      if (std::isinf(fastest_peer.first) || fastest_peer.first < 0.005) continue;
      const Result orthant_result = run_orthant(reference, {.rel = relative_tolerance});
      ratios.push_back(test::classify_result(reference, orthant_result) == test::Outcome::kSolved
                           ? fastest_peer.first / orthant_result.seconds.total
                           : 0);
      fmt::print("{:17} {:.0e} {:9} {:8.2f} ms   {:9} {:8.1f} ms {:7.1f}x\n", reference.name, relative_tolerance,
                 orthant_result.method, 1e3 * orthant_result.seconds.total, fastest_peer.second,
                 1e3 * fastest_peer.first, ratios.back());
    }
  }
  double mean_log_ratio = 0;
  for (const double ratio : ratios) mean_log_ratio += std::log(ratio) / static_cast<double>(ratios.size());
  fmt::print("Time to a tolerance, over {} rows: {:.1f}x in the geometric mean, {:.1f}x at worst\n", ratios.size(),
             std::exp(mean_log_ratio), std::ranges::min(ratios));
}

}  // namespace

int main(int argc, char** argv) try {
  compare_rates();
  compare_times(argc > 1 ? std::stod(argv[1]) : 3e7);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
