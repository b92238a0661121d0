#include "methods/cubature/drift_check.hpp"

#include <algorithm>
#include <cmath>

namespace orthant {
namespace {

constexpr double kMinRecordSpacing = 1.05;           // The ratio of the region counts of consecutive records.
constexpr double kMaxReferenceRegionFraction = 0.7;  // Of the current region count.
constexpr double kMinStalledErrorRatio = 0.95;
constexpr double kDriftSafetyFactor = 2;

}  // namespace

void DriftCheck::adjust_errors(double region_count, Estimate& estimate) {
  if (records_.empty() || region_count >= kMinRecordSpacing * records_.back().region_count)
    records_.push_back({region_count, estimate.components});
  while (records_.size() > 1 && records_[1].region_count <= kMaxReferenceRegionFraction * region_count)
    records_.erase(records_.begin());
  const std::vector<ComponentEstimate>& references = records_.front().components;
  for (std::size_t k = 0; k < std::min(references.size(), estimate.components.size()); ++k) {
    ComponentEstimate& component = estimate.components[k];
    const double change = std::abs(component.value - references[k].value);
    if (change <= kRoundingFactor * component.abs_integral) continue;
    if (component.error < kMinStalledErrorRatio * references[k].error) {
      // If each true error is c times its estimate, the value changes by c times the decrease of the estimate.
      component.error *= std::max(1.0, kDriftSafetyFactor * change / (references[k].error - component.error));
    } else if (change > references[k].error + component.error || component.error > component.abs_integral) {
      estimate.reliability_issue = {DiagnosticCode::kUnstableEstimate};
    } else {
      component.error += kDriftSafetyFactor * change;
    }
  }
}

}  // namespace orthant
