// Runs generated problems with known values, and lists those that are not solved.
// Usage: orthant-soundness FIRST_SEED COUNT SECONDS [METHOD]
#include <fmt/format.h>

#include "orthant/orthant.hpp"
#include "support/problem_generator.hpp"

using namespace orthant;

int main(int argc, char** argv) {
  if (argc < 4) {
    fmt::print(stderr, "usage: orthant-soundness FIRST_SEED COUNT SECONDS [METHOD]\n");
    return 2;
  }
  const unsigned first_seed = std::stoul(argv[1]);
  const unsigned count = std::stoul(argv[2]);
  int solved_count = 0;
  int false_claim_count = 0;
  int error_bar_count = 0;
  int missed_count = 0;
  for (unsigned seed = first_seed; seed < first_seed + count; ++seed) {
    test::GeneratedProblem generated = test::generate_problem(seed);
    Settings& settings = generated.problem.settings;
    settings.max_time = std::stod(argv[3]);
    settings.method = argc > 4 ? argv[4] : "auto";
    settings.backend = "cpu";
    const Result result = integrate(generated.problem);
    const test::GeneratedOutcome outcome = test::classify_outcome(generated, result);
    solved_count += outcome.is_solved ? 1 : 0;
    false_claim_count += outcome.is_false_claim ? 1 : 0;
    error_bar_count += result.error ? 1 : 0;
    missed_count += outcome.misses_error_bar ? 1 : 0;
    if (outcome.is_solved) continue;
    fmt::print("{} {} {} {} claimed {:.1e} true {:.1e}: {}\n", seed, outcome.is_false_claim ? "FALSE" : "open",
               to_string(result.status), result.method, result.error.value_or(NAN) / generated.value,
               result.value.value_or(NAN) / generated.value - 1, to_command(generated.problem));
    std::fflush(stdout);
  }
  fmt::print("{} problems: {} solved, {} false claims, {} of {} error bars missed\n", count, solved_count,
             false_claim_count, missed_count, error_bar_count);
  return false_claim_count > 0 ? 1 : 0;
}
