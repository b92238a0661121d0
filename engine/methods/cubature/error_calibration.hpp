// Scales the error estimate of subdivision by how well its earlier estimates predicted the change of the value since.
// The null rules of a sparse rule understate the error of coarse regions, and overstate that of fine ones. Any rule
// understates it while regions keep finding a feature that their parents missed.
#pragma once

#include "methods/estimate.hpp"

namespace orthant {

// Bounds on the factor that scales the error.
struct CalibrationLimits {
  double min_initial_factor;  // It applies while there are too few earlier estimates.
  double min_factor;
  double max_factor;
};

class ErrorCalibration {
 public:
  // Scales the errors of `estimate`, apart from `irreducible_errors`, within `limits`. It also records the
  // estimate if `evaluation_count` has doubled since the last record.
  void apply(Estimate& estimate, std::span<const double> irreducible_errors, u64 evaluation_count,
             const CalibrationLimits& limits);
  void serialize(auto& archive) { archive("records", records_); }
  [[nodiscard]] bool has_output_count(std::size_t output_count) const;

 private:
  struct Record {
    u64 evaluation_count;
    std::vector<ComponentEstimate> components;

    void serialize(auto& archive) { archive("evaluation_count", evaluation_count)("components", components); }
  };

  std::vector<Record> records_;
};

}  // namespace orthant
