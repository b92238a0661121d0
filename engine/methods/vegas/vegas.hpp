// VEGAS+ (Lepage, 2021): an adaptive importance-sampling grid combined with adaptive stratification.
#pragma once

#include "methods/method_descriptor.hpp"

namespace orthant {

extern const MethodDescriptor kVegasMethod;

// The rest is shared with the classic algorithm.
constexpr double kStratumDamping = 0.75;  // Lepage's beta.

// Returns whether `settings` select the classic algorithm instead of kVegasMethod.
bool uses_classic_vegas(const Settings& settings);
std::optional<Suitability> assess_vegas(const IntegratorContext& context);
const TransformedIntegrand& choose_vegas_transform(TransformSet& transforms);
// Marks `estimate` as unreliable if `sample_count` uniform samples may miss the narrowest mode of `analysis`.
void require_min_sample_count(const IntegrandAnalysis& analysis, double sample_count, Estimate& estimate);

}  // namespace orthant
