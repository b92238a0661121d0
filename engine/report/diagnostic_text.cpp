#include "report/diagnostic_text.hpp"

#include <fmt/args.h>
#include <fmt/format.h>

#include "core/diagnostics.hpp"

namespace orthant {
namespace {

// Returns the format string for the arguments of a diagnostic.
std::string_view get_message_format(DiagnosticCode code) {
  using enum DiagnosticCode;
  switch (code) {
    case kFinding: return "{}";
    case kWarning: return "{}";
    case kConditionBecameLimit: return "the condition {} became a limit of {}";
    case kUnresolvedJump: return "{} may jump inside the range";
    case kUnresolvedKink: return "{} may have a kink inside the range";
    case kUnresolvedSingularity: return "{} may be singular inside the range";
    case kSteepStep: return "a steep step at {} = {}";
    case kRidge: return "a ridge at {} = {}";
    case kFeatureEdge: return "the edge of a narrow feature at {} = {}";
    case kKink: return "a kink at {} = {}";
    case kJump: return "a jump at {} = {}";
    case kBranchPoint: return "a branch point at {} = {}";
    case kVanishingDenominator: return "a vanishing denominator at {} = {}";
    case kLogarithmicSingularity: return "a singularity at {} = {}";
    case kMoreBreakpoints: return "{} more break points";
    case kSlowTail: return "a slowly decaying tail toward {}, like |{}|^{:.3g}";
    case kBoundarySingularity: return "a singularity at {}, like distance^{:.3g}";
    case kSingularCorner: return "a singular corner at {}";
    case kChangeOfVariable: return "{} is integrated through the variable {}";
    case kHiddenFeature: return "a narrow feature near {}, found by interval enclosures";
    case kAdaptivePrecision:
      return "terms that cancel in doubles, so samples are evaluated in higher precision where they need it";
    case kProvenZero: return "the formula and the limits prove the integral zero";
    case kExtendedRange: return "values beyond the range of doubles, so extended-exponent arithmetic is used";
    case kMode: return "a peak with its mass at {}";
    case kMoreModes: return "{} more peaks";
    case kAtLeastMoreModes: return "at least {} more peaks";
    case kIndependentFactors: return "a product of {:.0f} independent integrals";
    case kFactorGraph: return "a factor graph of {:.0f} variables and width {:.0f}";
    case kRecurrence: return "a recurrence of {:.0f} steps, whose states became the variables";
    case kRunningSum: return "a function of a sum of {:.0f} independent terms";
    case kSharedVariables: return "{:.0f} variables that are independent given {}";
    case kTensorTrain: return "a tensor train of rank {:.0f}";
    case kRotation: return "normal variables whose leading direction has {:.0f}% of the gradient's mean square";
    case kOscillatoryFactors: return "oscillating factors with the phases {}";
    case kStationaryPoint: return "a stationary phase at {} = {:.6g}";
    case kExtrapolatedTail: return "an oscillating tail toward {} = {:g}, which is summed to its limit";
    case kContourDetour: return "a singularity {:.2g} from the real axis at {} = {:.6g}, which the contour avoids";
    case kContourDeformation: return "{}, so the contour is deformed into complex values of {}";
    case kPrincipalValue: return "a simple pole at {} = {:.6g}, where the principal value is taken";
    case kSimplePole:
      return "the integrand changes sign across that pole; for Cauchy's principal value, set principal-value";
    case kUnconfirmedContour: return "no complex contour has passed the checks and been confirmed at a second size";
    case kUnconfirmedStructure: return "the method {} has no confirmed estimate: {}";
    case kContractionTooLarge:
      return "the factor graph has width {:.0f}, so the next contraction needs {:.3g} bytes, and max-memory is {:.3g}";
    case kPerturbedSamples:
      return "{:.0f} samples fell on an isolated 0/0 or pole, and were evaluated at a perturbed point";
    case kEarlierEstimate:
      return "the checkpoint holds {:.0f} evaluations under another transform, so they are kept as an earlier, "
             "separate estimate";
    case kNotIntegrable: return "{} is not integrable toward {}";
    case kUndefinedValue: return "{} has no finite value at {}";
    case kOutsideTableRange: return "{} has no finite value at {}; {}";
    case kCancellationAtBoundary:
      return "toward {} the integrand's terms cancel beyond the precision of doubles, before it has decayed enough to "
             "be integrable";
    case kOscillatingTail:
      return "the integrand oscillates toward {} and its absolute value is not integrable there, so the integral "
             "exists only as a limit, if at all";
    case kInconsistentDecay:
      return "toward {} the integrand decays fast enough at first but not asymptotically: it diverges, or its terms "
             "cancel beyond the precision of doubles";
    case kPossibleDivergence:
      return "the integrand grows too fast toward {} over the range that doubles can resolve, and may diverge";
    case kNonDecayingDirection:
      return "the integrand does not decay along some direction, so the integral probably diverges";
    case kAllSamplesZero:
      return "every sample was zero, and the formula does not prove the integrand zero, so a small region may have "
             "been missed";
    case kModesNotSampled:
      return "the samples are not yet known to have hit all the narrow peaks that the analysis found";
    case kTransformOverflow:
      return "the transformed integrand has no finite value near {}, although the formula has one";
    case kUnconfirmedBySubdivision:
      return "the integrand has a narrow feature that samples can miss, and subdivision has not confirmed their "
             "estimate";
    case kUnresolvedFeature: return "the formula allows a feature near {} that is too narrow for doubles to resolve";
    case kSinglePrecisionLimit:
      return "the samples are in single precision, which limits the accuracy; set precision to auto";
    case kSinglePrecisionUnused:
      return "the result is in double precision: only vegas and qmc on the back ends cpu and cuda have single "
             "precision, and only for integrands within its range and resolution";
    case kTermsBelowRounding:
      return "the integral cancels to within rounding, and smaller terms of the integrand lie below that; integrate "
             "them separately, or set abs";
    case kUnconvergedInnerIntegral:
      return "an inner integral does not converge, or has no value, at {}; it must converge absolutely, or be written "
             "as one more variable";
    case kSampleOverflow: return "the samples overflow";
    case kHeavyTailedWeights:
      return "one sample contributes {:.2g}% of the integral of |f|; the limit is {:.2g}% at tail index {:.2f}, so "
             "larger samples have probably been missed";
    case kTooFewSamples:
      return "the integrand has narrower peaks than {:.3g} samples can resolve; about {:.1e} are needed";
    case kPartitionTooCoarse:
      return "the integrand has narrow peaks or ridges that cubature's initial regions cannot all cover; try the "
             "method qmc or vegas";
    case kMethodsDisagree: return "{} and {} disagree by more than their errors";
    case kUnconfirmedBySampling:
      return "the integrand's mass has a shape that cubature can miss, and sampling has not confirmed its answer";
    case kUnsampledMass:
      return "an independent population of particles has {:.2g}% of its mass where the samples do not reach";
    case kAnalysisTimeout: return "the time limit was reached during the analysis of the integrand; increase max-time";
    case kAnalysisOff: return "the analysis was off, so the error bar covers only what the samples have found";
    case kUnstableEstimate:
      return "the estimate keeps moving as regions split, and its error does not decrease, so the integral may diverge";
    case kNoEstimate: return "the run stopped before its first estimate";
    case kFallbackTolerance:
      return "the default relative tolerance 1e-6 was not attainable, so the run fell back to 1e-3; set rel to disable "
             "the fallback";
    case kIndistinguishableFromZero:
      return "{} is indistinguishable from zero, so its tolerance is relative to the integral of its absolute value";
    case kSamplingImpossible:
      return "there are no histograms or events, since sampling needs a reliable, nonzero estimate of the integral of "
             "|f|";
    case kSamplingNotStarted: return "the run stopped before it sampled histograms or events";
    case kSamplingUnreliable: return "histograms and events may be inaccurate by more than their errors";
    case kTooFewEvents: return "the run stopped with {:.0f} events, and their weights are unequal";
    case kUnconvergedSweepValues: return "{:.0f} of the {:.0f} values did not converge";
    case kCheckpointWriteFailed: return "{}; the file still holds an earlier state";
    case kMigrationFailed: return "migration to the GPU failed, so the run stayed on the CPU: {}";
    case kReturnedToCpu: return "the GPU failed, so the run continued on the CPU: {}";
    case kDeviceFailed: return "the device failed, so the run ended early: {}";
  }
  return {};
}

}  // namespace

std::string format_diagnostic(const Diagnostic& diagnostic) {
  fmt::dynamic_format_arg_store<fmt::format_context> arguments;
  for (const Diagnostic::Argument& argument : diagnostic.arguments)
    std::visit([&](const auto& value) { arguments.push_back(value); }, argument);
  return fmt::vformat(get_message_format(diagnostic.code), arguments);
}

Result add_diagnostic_text(Result result) {
  for (const Diagnostic& diagnostic : result.diagnostics) {
    if (diagnostic.get_severity() == Severity::kInfo) {
      result.findings.push_back((result.sweep.empty() ? "" : "at the first value, ") + format_diagnostic(diagnostic));
    } else {
      result.warnings.push_back(format_diagnostic(diagnostic));
    }
  }
  for (Result& run : result.sweep) run = add_diagnostic_text(std::move(run));
  return result;
}

}  // namespace orthant
