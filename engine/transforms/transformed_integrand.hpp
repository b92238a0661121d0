// The integrand on the unit cube under one variable transform, with a pilot sample of it.
#pragma once

#include <memory>

#include "analysis/variable_transform.hpp"
#include "primitives/cpu/host_function.hpp"
#include "primitives/random.hpp"

namespace orthant {

class Archive;

constexpr int kPilotSampleCount = 128;

// Checkpoints store these values.
enum class TransformKind : std::uint8_t {
  kNone = 0,
  kProduct = 1,
  kMixture = 2,
  kInflatedMixture = 3,
  kAsWritten = 4,      // The product transform without the breakpoints at kinks and jumps.
  kPreintegrated = 5,  // The same, with one variable integrated piecewise inside each sample.
};

// How samples are evaluated.
struct SampleArithmetic {
  bool use_extended = false;
  // If positive, a sample whose rounding error exceeds both tolerances is evaluated again in higher precision.
  double relative_tolerance = 0;
  double absolute_tolerance = 0;
};

struct PilotSample {
  Matrix points;
  std::vector<double> values;                 // For each point, the sum of the outputs' absolute values.
  double abs_integral = 0;                    // The mean of `values`.
  double relative_effective_sample_size = 0;  // (mean |value|)^2 / mean(value^2), which is 1 for an ideal transform.

  void serialize(auto& archive) {
    archive("points", points)("values", values)("abs_integral", abs_integral)("relative_effective_sample_size",
                                                                              relative_effective_sample_size);
  }
};

struct TransformedIntegrand {
  std::vector<Expr>
      weighted_integrands;  // The integrands times the Jacobian, in the units of IntegrandAnalysis::get_log2_unit().
  std::vector<Expr> x;      // The user variables.
  std::shared_ptr<Integrand> integrand;
  PilotSample pilot;
  TransformKind kind = TransformKind::kProduct;
  bool has_only_wide_kinks = false;  // There is no jump, and the pilot has samples on both sides of every kink.

  [[nodiscard]] bool is_product() const { return kind == TransformKind::kProduct; }
  [[nodiscard]] bool is_mixture() const {
    return kind == TransformKind::kMixture || kind == TransformKind::kInflatedMixture;
  }
};

// Returns the weighted integrands after regroup_operands(), or unchanged if that alters their values at the pilot
// points by more than rounding.
std::vector<Expr> regroup_if_accurate(const TransformedIntegrand& transformed, int first_input, int last_input);

// Compiles the integrand under `transform` and leaves `pilot` empty.
TransformedIntegrand compile_transformed_integrand(const VariableTransform& transform,
                                                   const SampleArithmetic& arithmetic);
// Also evaluates the integrand at sample_count random points and at probe_points, and uses the values to decide whether
// doubles suffice. Throws UndefinedSample.
TransformedIntegrand make_transformed_integrand(const VariableTransform& transform, const SampleArithmetic& arithmetic,
                                                int sample_count, const Matrix& probe_points, Random& random);

// Saves or loads `transformed` with its graph. A record without a graph is rebuilt with `make_transform`, and throws
// ObsoleteRecord unless the result reproduces the stored pilot sample.
void serialize_transformed_integrand(Archive archive, TransformedIntegrand& transformed, const Model& model,
                                     SampleArithmetic arithmetic,
                                     const std::function<VariableTransform()>& make_transform);

}  // namespace orthant
