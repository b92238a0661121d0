// The transforms from the unit cube that the methods can choose from, with the analysis that they derive from.
#pragma once

#include "analysis/enclosure_check.hpp"
#include "orthant/result.hpp"
#include "transforms/mixture.hpp"
#include "transforms/transformed_integrand.hpp"

namespace orthant {

// A member function that is cancelled leaves the set unchanged.
class TransformSet {
 public:
  // Analyzes `model`. Higher precision is used if rounding in doubles would exceed `relative_tolerance`. Throws
  // UndefinedSample.
  TransformSet(const Model& model, u64 seed, double relative_tolerance = 1e-6, bool uses_analysis = true);
  TransformSet(const TransformSet&) = delete;
  TransformSet& operator=(const TransformSet&) = delete;

  [[nodiscard]] const IntegrandAnalysis& get_analysis() const { return analysis_; }
  // Returns the integrand under the per-axis transform, which covers the whole domain evenly.
  [[nodiscard]] const TransformedIntegrand& get_product_transform() const { return product_transform_; }
  [[nodiscard]] bool has_exponential() const { return has_exponential_; }
  // Returns the integrand under a mixture fitted to the modes, built on first use. Returns null if there are no modes,
  // if there are too many and they are not similar, or if it would exclude too much of a singular corner.
  const TransformedIntegrand* get_mixture_transform();
  // Like get_mixture_transform(), with wider components. The sample weights are less uniform but smoother, which is
  // more efficient at tight tolerances.
  const TransformedIntegrand* get_inflated_mixture_transform();
  // Returns null if the problem has no transform of this kind.
  const TransformedIntegrand* get_transformed_integrand(TransformKind kind);
  // Returns the mixture of `kind`, which must have been built.
  [[nodiscard]] Mixture get_mixture(TransformKind kind) const;
  // Returns whether the modes are narrow and poorly approximated by a Gaussian mixture, as curved ridges and shells
  // are.
  bool has_poor_mixture_fit();
  // Returns the fraction of the integral of |f| that the arithmetic cannot resolve.
  [[nodiscard]] double get_relative_truncation_error() const { return relative_truncation_error_; }
  [[nodiscard]] const EnclosureCheck& get_enclosure_check() const { return enclosure_check_; }
  // Returns the largest value, under the product transform, in a region that the pilot sample has missed.
  [[nodiscard]] double get_rare_region_peak() const { return rare_region_peak_; }
  [[nodiscard]] Completeness get_completeness() const;
  // Returns why no error estimate can be given, if the completeness check has failed.
  [[nodiscard]] std::optional<Diagnostic> get_reliability_issue() const;
  [[nodiscard]] bool uses_adaptive_precision() const { return arithmetic_.relative_tolerance > 0; }
  // Returns whether a tighter tolerance would make the set use higher precision.
  [[nodiscard]] bool can_raise_precision() const { return can_raise_precision_ && !uses_adaptive_precision(); }
  // Returns typical points and the modes, in the user's variables.
  [[nodiscard]] Matrix list_representative_points() const;
  [[nodiscard]] Diagnostics list_findings() const;
  [[nodiscard]] u64 get_evaluation_count() const { return evaluation_count_; }

  // Saves or loads the analysis and the graph of each transform. Throws ObsoleteRecord if a stored transform cannot be
  // reproduced.
  void serialize(Archive& archive);
  // Saves or loads a pointer to one of the transforms, which may be null.
  void serialize_pointer(Archive& archive, const TransformedIntegrand*& transformed);

 private:
  struct KinkTransforms {
    std::optional<TransformedIntegrand> as_written;
    std::optional<TransformedIntegrand> preintegrated;
  };

  // Returns whether the limits are finite, and no pole, narrow feature or cancellation needs the product transform.
  [[nodiscard]] bool has_only_kinks_and_jumps() const;
  [[nodiscard]] KinkTransforms make_kink_transforms() const;
  const KinkTransforms& get_kink_transforms();
  void choose_precision(const VariableTransform& transform, double relative_tolerance);
  [[nodiscard]] Matrix make_probe_points();
  VariableTransform make_scaled_transform();
  void run_enclosure_check(const VariableTransform& transform);
  [[nodiscard]] std::string format_unit_cube_point(const std::vector<double>& u) const;
  [[nodiscard]] VariableTransform make_inflated_transform() const;
  [[nodiscard]] Mixture make_initial_mixture() const;
  [[nodiscard]] MixtureComponent make_enclosing_component() const;
  [[nodiscard]] MixtureComponent make_defensive_component() const;
  TransformedIntegrand fit_mixture(Mixture mixture, int max_round_count, Random& random);

  Random random_;
  IntegrandAnalysis analysis_;
  double relative_truncation_error_;
  bool allows_mixture_ = true;  // False if mixture transforms would exclude too much of a singular corner.
  bool can_raise_precision_ = false;
  SampleArithmetic arithmetic_;
  Domain scaled_domain_;
  TransformedIntegrand product_transform_;
  bool has_exponential_ = false;
  EnclosureCheck enclosure_check_;
  double rare_region_peak_ = 0;
  Mixture mixture_;
  std::optional<TransformedIntegrand> mixture_transform_;
  std::optional<TransformedIntegrand> inflated_mixture_transform_;
  std::optional<KinkTransforms> kink_transforms_;  // Built on first use.
  u64 evaluation_count_ = 0;
};

}  // namespace orthant
