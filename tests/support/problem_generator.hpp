// Random problems with known values, composed from one-dimensional integrals by products, changes of variable, shears
// and mixtures. Unlike the families, they are built to hide features from samples and to mislead rewrites.
#pragma once

#include "orthant/result.hpp"

namespace orthant::test {

struct GeneratedProblem {
  Problem problem;  // Its settings have the relative tolerance.
  double value;
};

GeneratedProblem generate_problem(unsigned seed);

struct GeneratedOutcome {
  bool is_solved;
  bool is_false_claim;  // A wrong status, or an error bar that is more than 3 times too small.
  bool misses_error_bar;
};

GeneratedOutcome classify_outcome(const GeneratedProblem& generated, const Result& result);

}  // namespace orthant::test
