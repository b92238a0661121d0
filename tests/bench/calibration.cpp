// Measures how often a method's error estimate covers the true error, on random members of every integrand family.
//   orthant-calibration METHOD TOLERANCE COUNT SECONDS [FIRST_SEED [FAMILY]]
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "orthant/orthant.hpp"
#include "support/suite.hpp"

namespace {

using namespace orthant;

// Measures the cost of a conservative error estimate. Returns the evaluation count of `result` divided by the smallest
// count with which a looser tolerance gave a true error within the original tolerance.
double compute_work_ratio(test::ReferenceIntegral reference, const Result& result) {
  const double tolerance = reference.problem.settings.rel.value() * std::abs(reference.value);
  std::uint64_t min_evaluation_count = result.evaluations;
  for (int decade = 0; decade < 4 && result.status == Status::kConverged; ++decade) {
    *reference.problem.settings.rel *= 10;
    const Result looser_result = integrate(reference.problem);
    if (test::get_absolute_error(reference, looser_result) > tolerance) break;
    min_evaluation_count = std::min(min_evaluation_count, looser_result.evaluations);
  }
  return static_cast<double>(result.evaluations) / static_cast<double>(min_evaluation_count);
}

double compute_median(std::vector<double> values) {
  std::ranges::sort(values);
  return values.empty() ? 0 : values[values.size() / 2];
}

struct CoverageStatistics {
  int run_count = 0;
  int solved_count = 0;
  int wrong_count = 0;
  int uncovered_count = 0;
  int error_estimate_count = 0;
  double seconds = 0;
  std::vector<double> error_ratios;  // Estimated error divided by true error, where the true error exceeds rounding.

  std::vector<double> work_ratios;

  void add(const test::ReferenceIntegral& reference, const Result& result, double work_ratio) {
    ++run_count;
    if (result.status == Status::kConverged) work_ratios.push_back(work_ratio);
    seconds += result.seconds.total;
    solved_count += test::classify_result(reference, result) == test::Outcome::kSolved ? 1 : 0;
    wrong_count += test::classify_result(reference, result) == test::Outcome::kWrong ? 1 : 0;
    if (!result.error) return;
    ++error_estimate_count;
    uncovered_count += test::get_absolute_error(reference, result) > *result.error ? 1 : 0;
    if (test::get_absolute_error(reference, result) > 0)
      error_ratios.push_back(*result.error / test::get_absolute_error(reference, result));
  }

  void print(std::string_view name) {
    fmt::print(
        "{:14} {:5} runs {:5} solved {:3} wrong {:3} of {:4} outside the error bar; medians: estimated/true {:7.1f}, "
        "work/minimum {:4.1f}; {:6.2f} s\n",
        name, run_count, solved_count, wrong_count, uncovered_count, error_estimate_count, compute_median(error_ratios),
        compute_median(work_ratios), seconds);
  }
};

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const int first_seed = arguments.size() > 4 ? std::stoi(arguments[4]) : 0;
  std::map<std::string, CoverageStatistics> family_statistics;
  CoverageStatistics genz_statistics;
  CoverageStatistics total_statistics;
  for (int seed = first_seed; seed < first_seed + std::stoi(arguments.at(2)); ++seed) {
    const int family = arguments.size() > 5 ? std::stoi(arguments[5]) : seed % test::kFamilyCount;
    test::ReferenceIntegral reference = test::make_random_integral(family, 2 + seed / test::kFamilyCount % 6, seed);
    Settings& settings = reference.problem.settings;
    settings.method = arguments[0];
    settings.rel = std::stod(arguments[1]);
    settings.max_time = std::stod(arguments.at(3));
    const Result result = integrate(reference.problem);
    const double work_ratio = compute_work_ratio(reference, result);
    for (CoverageStatistics* statistics : {&family_statistics[reference.name], &total_statistics})
      statistics->add(reference, result, work_ratio);
    if (family < test::kGenzFamilyCount) genz_statistics.add(reference, result, work_ratio);
    if (test::classify_result(reference, result) == test::Outcome::kWrong ||
        (result.error && test::get_absolute_error(reference, result) > *result.error)) {
      fmt::print(stderr, "seed {}, {}-D {}: {}, estimated {:.1e}, true {:.1e}. {}\n", seed,
                 reference.problem.over.size(), reference.name, to_string(result.status), result.error.value_or(0),
                 test::get_absolute_error(reference, result), result.reason);
      if (arguments[2] == "1") fmt::print(stderr, "{}{}\n", to_text(result), to_command(reference.problem));
    }
  }
  for (auto& [name, statistics] : family_statistics) statistics.print(name);
  genz_statistics.print("Genz families");
  total_statistics.print("all");
  return total_statistics.wrong_count == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\nusage: orthant-calibration METHOD TOLERANCE COUNT SECONDS [FIRST_SEED [FAMILY]]\n",
               error.what());
  return 2;
}
