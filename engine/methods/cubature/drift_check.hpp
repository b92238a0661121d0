// A check of subdivision's error estimates against the changes of its value. Without the analysis, a singularity
// stays in the integrand, and the rule underestimates its error by a nearly constant factor.
#pragma once

#include "methods/estimate.hpp"

namespace orthant {

class DriftCheck {
 public:
  // Records `estimate`, from `region_count` regions. Then inflates its errors if the value has moved by more than an
  // earlier error allowed, or marks it as unreliable if the error has not decreased and bounds nothing.
  void adjust_errors(double region_count, Estimate& estimate);
  void serialize(auto& archive) { archive("records", records_); }

 private:
  struct Record {
    double region_count = 0;
    std::vector<ComponentEstimate> components;

    void serialize(auto& archive) { archive("region_count", region_count)("components", components); }
  };

  std::vector<Record> records_;  // The first one is the reference.
};

}  // namespace orthant
