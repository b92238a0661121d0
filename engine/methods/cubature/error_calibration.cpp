#include "methods/cubature/error_calibration.hpp"

#include <algorithm>

namespace orthant {
namespace {

constexpr std::size_t kComparedRecordCount = 4;
constexpr double kCalibrationSafetyFactor = 4;

}  // namespace

bool ErrorCalibration::has_output_count(std::size_t output_count) const {
  return std::ranges::all_of(records_, [&](const Record& record) { return record.components.size() == output_count; });
}

void ErrorCalibration::apply(Estimate& estimate, std::span<const double> irreducible_errors, u64 evaluation_count,
                             const CalibrationLimits& limits) {
  const std::vector<ComponentEstimate> uncalibrated = estimate.components;
  const bool is_calibrated = records_.size() >= kComparedRecordCount;
  for (std::size_t k = 0; k < uncalibrated.size(); ++k) {
    ComponentEstimate& component = estimate.components[k];
    double factor = is_calibrated ? limits.min_factor : limits.min_initial_factor;
    for (const Record& record : records_) {
      const ComponentEstimate& earlier = record.components.at(k);
      factor = std::fmax(factor, kCalibrationSafetyFactor * std::abs(component.value - earlier.value) / earlier.error);
    }
    const double reducible_error = std::max(component.error - irreducible_errors[k], 0.0);
    if (reducible_error > 0) component.error += (std::min(factor, limits.max_factor) - 1) * reducible_error;
  }
  if (!records_.empty() && evaluation_count < 2 * records_.back().evaluation_count) return;
  if (is_calibrated) records_.erase(records_.begin());
  records_.push_back({evaluation_count, uncalibrated});
}

}  // namespace orthant
