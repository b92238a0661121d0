// The analysis of a problem that precedes integration. Every method starts from its results.
#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "analysis/boundary_asymptotics.hpp"
#include "analysis/mode_search.hpp"

namespace orthant {

// A mode, in the unit-cube coordinates of the product transform.
struct UnitCubeMode {
  std::vector<double> center;
  std::vector<double> width;              // One standard deviation on each axis.
  std::vector<double> conditional_width;  // The same, with the other coordinates fixed.
  double volume = 1;                      // The fraction of the unit cube that the mode occupies.

  void serialize(auto& archive) {
    archive("center", center)("width", width)("conditional_width", conditional_width)("volume", volume);
  }
};

class Archive;

constexpr std::size_t kMaxComponentCount = 32;  // Of a mixture transform.

class IntegrandAnalysis {
 public:
  // Unless `is_enabled` is set, the domain is that of `model`, with no modes, and the integrand may have jumps.
  IntegrandAnalysis(const Model& model, Random& random, bool is_enabled = true);

  [[nodiscard]] bool is_enabled() const { return is_enabled_; }
  [[nodiscard]] int get_dimension() const { return domain_.get_dimension(); }
  [[nodiscard]] const Model& get_model() const { return model_; }
  [[nodiscard]] const Domain& get_domain() const { return domain_; }
  [[nodiscard]] const BoundaryAsymptotics& get_boundary_asymptotics() const { return asymptotics_; }
  [[nodiscard]] bool is_proven_zero() const {
    return domain_.is_empty || std::ranges::count(domain_.is_zero_where_defined, false) == 0;
  }
  [[nodiscard]] std::size_t get_output_count() const { return model_.integrands.size(); }
  // Returns whether the analysis alone determines the outcome. If so, the accessors below return empty results.
  [[nodiscard]] bool is_resolved_without_integration() const {
    return is_proven_zero() || asymptotics_.divergence || asymptotics_.reliability_issue;
  }

  // Methods work in units of 2^get_log2_unit(), so that squared values stay within the range of doubles.
  [[nodiscard]] double get_log2_unit(std::size_t output = 0) const { return log2_units_[output]; }
  [[nodiscard]] const std::vector<Mode>& get_modes() const { return mode_search_.modes; }
  // Returns the prominent modes, in descending order of mass.
  [[nodiscard]] const std::vector<UnitCubeMode>& get_unit_cube_modes() const { return unit_cube_modes_; }
  // Returns whether cube_mode is significant enough to report to the user.
  [[nodiscard]] bool is_reportable(const UnitCubeMode& cube_mode) const;
  // Returns whether there are more narrow modes than the search found, or than a mixture can hold.
  [[nodiscard]] bool exceeds_mode_limit() const;
  // Returns whether the mode limit is exceeded by modes of similar volume, such as the points of a spherical shell.
  // Samples that resolve their total then resolve all of them.
  [[nodiscard]] bool has_many_similar_modes() const { return has_many_similar_modes_; }
  // If has_many_similar_modes(), an estimate of the integral of |f| below this value has not yet sampled the modes.
  // Otherwise returns 0.
  [[nodiscard]] double get_min_abs_integral() const;
  [[nodiscard]] bool is_mode_search_incomplete() const { return mode_search_.is_incomplete; }
  [[nodiscard]] bool is_smooth() const { return !domain_.has_interior_discontinuity && !domain_.may_have_point_pole; }
  // Returns the fraction of the unit cube that the narrowest mode occupies.
  [[nodiscard]] double get_min_mode_volume() const;
  // Returns the coordinates on `axis`, under the product transform, that a rule should not straddle, in ascending
  // order.
  [[nodiscard]] std::vector<double> get_split_points(int axis) const;
  // Returns the u-quantile on `axis` of the mode with the largest mass, as a coordinate of the product transform.
  [[nodiscard]] double compute_mode_quantile(int axis, double u) const;

  [[nodiscard]] const TransformParameters& get_transform_parameters() const { return transform_parameters_; }
  [[nodiscard]] Diagnostics list_findings() const;
  [[nodiscard]] u64 get_evaluation_count() const {
    return asymptotics_.evaluation_count + mode_search_.evaluation_count;
  }

  // Saves or loads the decisions of the analysis. They are restored rather than recomputed, because another processor
  // may round differently.
  void serialize(Archive& archive);

 private:
  void center_transform_parameters();
  void map_modes_to_unit_cube();
  [[nodiscard]] double map_to_unit(int axis, double y) const {
    return map_unconstrained_to_unit(domain_.axes[axis], transform_parameters_[axis], y);
  }

  Model model_;
  bool is_enabled_;
  Domain domain_;
  BoundaryAsymptotics asymptotics_;
  TransformParameters transform_parameters_;
  ModeSearchResult mode_search_;
  std::vector<UnitCubeMode> unit_cube_modes_;
  bool has_many_similar_modes_ = false;
  std::vector<double> log2_units_;
};

}  // namespace orthant
