// The diagnostic codes. Their messages are in the report layer.
#pragma once

#include <optional>

#include "orthant/diagnostics.hpp"

// X(enumerator, name, severity). Records and checkpoints store the name, so it must not change. kFinding and kWarning
// carry the text of checkpoints that have no codes.
// clang-format off
#define ORTHANT_DIAGNOSTIC_CODES(X) \
  X(kFinding, "finding", kInfo) \
  X(kWarning, "warning", kWarning) \
  X(kConditionBecameLimit, "condition_became_limit", kInfo) \
  X(kUnresolvedJump, "unresolved_jump", kInfo) \
  X(kUnresolvedKink, "unresolved_kink", kInfo) \
  X(kUnresolvedSingularity, "unresolved_singularity", kInfo) \
  X(kSteepStep, "steep_step", kInfo) \
  X(kRidge, "ridge", kInfo) \
  X(kFeatureEdge, "feature_edge", kInfo) \
  X(kKink, "kink", kInfo) \
  X(kJump, "jump", kInfo) \
  X(kBranchPoint, "branch_point", kInfo) \
  X(kVanishingDenominator, "vanishing_denominator", kInfo) \
  X(kLogarithmicSingularity, "logarithmic_singularity", kInfo) \
  X(kMoreBreakpoints, "more_breakpoints", kInfo) \
  X(kSlowTail, "slow_tail", kInfo) \
  X(kBoundarySingularity, "boundary_singularity", kInfo) \
  X(kSingularCorner, "singular_corner", kInfo) \
  X(kProvenZero, "proven_zero", kInfo) \
  X(kAdaptivePrecision, "adaptive_precision", kInfo) \
  X(kHiddenFeature, "hidden_feature", kInfo) \
  X(kChangeOfVariable, "change_of_variable", kInfo) \
  X(kExtendedRange, "extended_range", kInfo) \
  X(kMode, "mode", kInfo) \
  X(kMoreModes, "more_modes", kInfo) \
  X(kAtLeastMoreModes, "at_least_more_modes", kInfo) \
  X(kPerturbedSamples, "perturbed_samples", kInfo) \
  X(kEarlierEstimate, "earlier_estimate", kInfo) \
  X(kIndependentFactors, "independent_factors", kInfo) \
  X(kFactorGraph, "factor_graph", kInfo) \
  X(kRecurrence, "recurrence", kInfo) \
  X(kRunningSum, "running_sum", kInfo) \
  X(kSharedVariables, "shared_variables", kInfo) \
  X(kTensorTrain, "tensor_train", kInfo) \
  X(kRotation, "rotation", kInfo) \
  X(kOscillatoryFactors, "oscillatory_factors", kInfo) \
  X(kStationaryPoint, "stationary_point", kInfo) \
  X(kExtrapolatedTail, "extrapolated_tail", kInfo) \
  X(kContourDetour, "contour_detour", kInfo) \
  X(kContourDeformation, "contour_deformation", kInfo) \
  X(kPrincipalValue, "principal_value", kInfo) \
  X(kSimplePole, "simple_pole", kWarning) \
  X(kUnconfirmedContour, "unconfirmed_contour", kWarning) \
  X(kUnconfirmedStructure, "unconfirmed_structure", kWarning) \
  X(kContractionTooLarge, "contraction_too_large", kWarning) \
  X(kNotIntegrable, "not_integrable", kError) \
  X(kUndefinedValue, "undefined_value", kError) \
  X(kOutsideTableRange, "outside_table_range", kError) \
  X(kCancellationAtBoundary, "cancellation_at_boundary", kWarning) \
  X(kOscillatingTail, "oscillating_tail", kWarning) \
  X(kInconsistentDecay, "inconsistent_decay", kWarning) \
  X(kPossibleDivergence, "possible_divergence", kWarning) \
  X(kNonDecayingDirection, "non_decaying_direction", kWarning) \
  X(kAllSamplesZero, "all_samples_zero", kWarning) \
  X(kModesNotSampled, "modes_not_sampled", kWarning) \
  X(kSampleOverflow, "sample_overflow", kWarning) \
  X(kUnconvergedInnerIntegral, "unconverged_inner_integral", kWarning) \
  X(kTermsBelowRounding, "terms_below_rounding", kWarning) \
  X(kSinglePrecisionLimit, "single_precision_limit", kWarning) \
  X(kSinglePrecisionUnused, "single_precision_unused", kInfo) \
  X(kUnresolvedFeature, "unresolved_feature", kWarning) \
  X(kUnconfirmedBySubdivision, "unconfirmed_by_subdivision", kWarning) \
  X(kTransformOverflow, "transform_overflow", kWarning) \
  X(kHeavyTailedWeights, "heavy_tailed_weights", kWarning) \
  X(kTooFewSamples, "too_few_samples", kWarning) \
  X(kPartitionTooCoarse, "partition_too_coarse", kWarning) \
  X(kMethodsDisagree, "methods_disagree", kWarning) \
  X(kUnconfirmedBySampling, "unconfirmed_by_sampling", kWarning) \
  X(kUnsampledMass, "unsampled_mass", kWarning) \
  X(kAnalysisTimeout, "analysis_timeout", kWarning) \
  X(kAnalysisOff, "analysis_off", kWarning) \
  X(kUnstableEstimate, "unstable_estimate", kWarning) \
  X(kNoEstimate, "no_estimate", kWarning) \
  X(kFallbackTolerance, "fallback_tolerance", kWarning) \
  X(kIndistinguishableFromZero, "indistinguishable_from_zero", kWarning) \
  X(kSamplingImpossible, "sampling_impossible", kWarning) \
  X(kSamplingNotStarted, "sampling_not_started", kWarning) \
  X(kSamplingUnreliable, "sampling_unreliable", kWarning) \
  X(kTooFewEvents, "too_few_events", kWarning) \
  X(kUnconvergedSweepValues, "unconverged_sweep_values", kWarning) \
  X(kCheckpointWriteFailed, "checkpoint_write_failed", kWarning) \
  X(kMigrationFailed, "migration_failed", kWarning) \
  X(kReturnedToCpu, "returned_to_cpu", kWarning) \
  X(kDeviceFailed, "device_failed", kError)
// clang-format on

namespace orthant {

#define ORTHANT_DIAGNOSTIC_ENUMERATOR(enumerator, name, severity) enumerator,
enum class DiagnosticCode : int { ORTHANT_DIAGNOSTIC_CODES(ORTHANT_DIAGNOSTIC_ENUMERATOR) };
#undef ORTHANT_DIAGNOSTIC_ENUMERATOR

using Diagnostics = std::vector<Diagnostic>;

std::optional<DiagnosticCode> find_diagnostic_code(std::string_view name);

}  // namespace orthant
