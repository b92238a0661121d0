// Checks a rewritten domain on samples of the original formula.
#pragma once

#include "analysis/domain.hpp"
#include "primitives/cpu/host_function.hpp"

namespace orthant {

// Returns the domain of `model` with its limits as they are.
Domain make_unanalyzed_domain(const Model& model);

// Returns `count` random points in the range of `model`, from the random stream `stream`.
Matrix sample_domain_points(const Model& model, int count, u32 stream);

// Returns false if, at a sample of the range of `model`, an integrand of `domain` differs in absolute value from the
// original one (counting it as zero outside the limits of `domain`), or an interior breakpoint is not finite.
bool verify_domain(const Model& model, const Domain& domain);

}  // namespace orthant
