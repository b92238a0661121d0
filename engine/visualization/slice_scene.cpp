#include "visualization/slice_scene.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "analysis/domain_verification.hpp"
#include "analysis/joint_mode_search.hpp"
#include "expression/predicates.hpp"
#include "visualization/heat_map.hpp"
#include "visualization/mode_markers.hpp"

namespace orthant {
namespace {

// Compiles the transform from the unit cube to the limits as the user gave them, without shifts or breakpoints.
Program compile_default_transform(const Model& model) {
  const Domain domain = make_unanalyzed_domain(model);
  return compile(make_unit_cube_transform(domain, TransformParameters(model.variable_names.size())).x,
                 model.get_dimension());
}

std::vector<std::array<bool, 2>> find_unbounded_ends(const IntegrandAnalysis* analysis) {
  std::vector<std::array<bool, 2>> unbounded_ends;
  for (int i = 0; analysis != nullptr && i < analysis->get_dimension(); ++i)
    unbounded_ends.push_back(
        {analysis->get_domain().axes[i].is_unbounded_below(), analysis->get_domain().axes[i].is_unbounded_above()});
  return unbounded_ends;
}

bool is_axis_aligned(const IntegrandAnalysis& analysis) {
  return std::ranges::all_of(analysis.get_domain().axes, [](const DomainAxis& axis) {
    return std::ranges::all_of(axis.breakpoints, &Expr::is_uniform) && !axis.origin;
  });
}

// Under a mixture of several components, a unit coordinate has a different meaning for each. SliceSpec::position then
// refers to the product transform, so that the slice can reach every mode.
bool is_positioned_by_product(const TransformSet* transforms, const TransformedIntegrand* transformed,
                              bool uses_unit_cube) {
  return transformed != nullptr &&
         (transformed->is_product() || (transformed->is_mixture() && !uses_unit_cube &&
                                        transforms->get_mixture(transformed->kind).components.size() > 1));
}

SliceSpec resolve_slice_spec(SliceSpec slice_spec, int dimension, const TransformSet* transforms,
                             const TransformedIntegrand* transformed_integrand) {
  slice_spec.uses_unit_cube = slice_spec.uses_unit_cube && transformed_integrand != nullptr;
  slice_spec.is_projected = slice_spec.is_projected && transformed_integrand != nullptr && dimension > 2;
  slice_spec.axes = resolve_slice_axes(slice_spec.axes, dimension);
  slice_spec.history_position.reset();
  if (std::ssize(slice_spec.position) != dimension) {
    slice_spec.position.assign(dimension, 0.5);
    if (is_positioned_by_product(transforms, transformed_integrand, slice_spec.uses_unit_cube)) {
      const std::vector<UnitCubeMode>& modes = transforms->get_analysis().get_unit_cube_modes();
      if (!modes.empty()) slice_spec.position = modes.front().center;
    } else if (transformed_integrand != nullptr && transformed_integrand->is_mixture()) {
      // A mixture partitions the first axis among its components, and the mode with the largest weight comes first.
      slice_spec.position[0] = transforms->get_mixture(transformed_integrand->kind).components.front().weight / 2;
    }
  }
  for (double& u : slice_spec.position) u = std::clamp(u, kInteriorOffset, 1 - kInteriorOffset);
  return slice_spec;
}

class SceneBuilder {
 public:
  SceneBuilder(const Model& model, const TransformSet* transforms, const TransformedIntegrand* transformed,
               const SliceSpec& slice_spec)
      : model_(model),
        transforms_(transforms),
        analysis_(transforms != nullptr ? &transforms->get_analysis() : nullptr),
        dimension_(model.get_dimension()),
        transformed_integrand_(transformed == nullptr && analysis_ != nullptr &&
                                       !analysis_->is_resolved_without_integration()
                                   ? &transforms->get_product_transform()
                                   : transformed),
        slice_spec_(resolve_slice_spec(slice_spec, dimension_, transforms, transformed_integrand_)),
        projector_(
            transformed_integrand_ != nullptr ? transformed_integrand_->integrand->coordinate_program
                                              : compile_default_transform(model),
            slice_spec_,
            !slice_spec_.uses_unit_cube && dimension_ > 1 && !(has_product_transform() && is_axis_aligned(*analysis_)),
            find_unbounded_ends(analysis_)) {}

  SliceScene build(const std::vector<Parameter>& failure_point) {
    visualization_.variable_names = model_.variable_names;
    visualization_.slice_spec = slice_spec_;
    visualization_.heat_map_id = allocate_heat_map_id();
    std::vector<ComponentSlice> component_slices = locate_slice();
    add_slice(failure_point);
    if (transformed_integrand_ != nullptr) add_annotations();
    return {std::move(visualization_), projector_, std::move(user_integrand_),
            transformed_integrand_ != nullptr ? transformed_integrand_->integrand : nullptr,
            std::move(component_slices)};
  }

 private:
  [[nodiscard]] const std::array<int, 2>& get_axes() const { return slice_spec_.axes; }
  [[nodiscard]] bool has_product_transform() const {
    return transformed_integrand_ != nullptr && transformed_integrand_->is_product();
  }

  // Returns the part of the unit interval to omit at an infinite limit. Without the analysis the transform does not
  // follow the integrand, so a curve is continued until it has decayed.
  [[nodiscard]] double compute_infinite_margin() const {
    constexpr double kDefaultMargin = 0.13;
    if (dimension_ > 1 || transformed_integrand_ == nullptr || analysis_->is_enabled()) return kDefaultMargin;
    const std::array margins = {0.5, 0.3, kDefaultMargin, 0.1, 0.07, 0.05, 0.035, 0.02};
    Matrix unit_points;
    for (const double margin : margins) {
      for (const double u : {margin, 1 - margin}) unit_points.append(std::array{u});
    }
    const Matrix values = HostFunction(user_integrand_.program)(projector_.map_points(unit_points));
    double max_value = 0;
    for (std::size_t k = 0; k < margins.size(); ++k) {
      const double value =
          std::max(model_.lower_limits[0].get_value() == -infinity() ? std::abs(values[2 * k][0]) : 0,
                   model_.upper_limits[0].get_value() == infinity() ? std::abs(values[2 * k + 1][0]) : 0);
      max_value = std::max(max_value, value);
      if (margins[k] <= kDefaultMargin && value <= 0.01 * max_value) return margins[k];
    }
    return margins.back();
  }

  // Returns the range of axis `slice_axis` of the plane: its limits if they are finite constants, otherwise the range
  // that the transform covers.
  [[nodiscard]] std::pair<double, double> compute_extent(int slice_axis) const {
    const int axis = get_axes()[slice_axis];
    const auto is_finite_constant = [](Expr limit) { return limit.is_uniform() && is_finite(limit.get_value()); };
    const bool has_infinite_limit = std::ranges::any_of(get_axes(), [&](int i) {
      return is_infinite_constant(model_.lower_limits[i]) || is_infinite_constant(model_.upper_limits[i]);
    });
    const bool is_mixture = transformed_integrand_ != nullptr && transformed_integrand_->is_mixture();
    const double margin = is_mixture ? 0.015 : (has_infinite_limit ? compute_infinite_margin() : kInteriorOffset);
    std::vector<double> values;
    const bool has_finite_limits =
        is_finite_constant(model_.lower_limits[axis]) && is_finite_constant(model_.upper_limits[axis]);
    if (!has_finite_limits || is_mixture) {
      std::vector<Point> unit_points;
      for (int k = 0; k < 33 * 33; ++k)
        unit_points.push_back(
            {std::lerp(margin, 1 - margin, k % 33 / 32.0), std::lerp(margin, 1 - margin, std::floor(k / 33.0) / 32)});
      for (const Point point : projector_.map_slice_points(unit_points))
        values.push_back(slice_axis == 0 ? point.x : point.y);
    }
    // A very narrow mode would be invisible if the range extended to the limits.
    const bool is_narrow =
        has_finite_limits && is_mixture &&
        std::ranges::max(values) - std::ranges::min(values) <
            0.05 * std::abs(model_.upper_limits[axis].get_value() - model_.lower_limits[axis].get_value());
    for (const Expr limit : {model_.lower_limits[axis], model_.upper_limits[axis]}) {
      if (is_finite_constant(limit) && !is_narrow) values.push_back(limit.get_value());
    }
    std::erase_if(values, [](double v) { return !is_finite(v); });
    if (values.empty()) return {0, 1};
    const auto [low, high] = std::ranges::minmax(values);
    return high > low ? std::pair(low, high) : std::pair(low - 1, low + 1);
  }

  // Sets the slice point, and moves the projector to the mixture component that is nearest to it.
  std::vector<ComponentSlice> locate_slice() {
    const bool has_several_components =
        !has_product_transform() &&
        is_positioned_by_product(transforms_, transformed_integrand_, slice_spec_.uses_unit_cube);
    Matrix position;
    position.append(slice_spec_.position);
    const Matrix point =
        HostFunction(has_several_components ? transforms_->get_product_transform().integrand->coordinate_program
                                            : projector_.get_coordinate_program())(position);
    visualization_.slice_point.assign(point[0].begin(), point[0].end());
    if (!has_several_components) return {{.position = slice_spec_.position}};
    std::vector<ComponentSlice> slices =
        find_component_slices(transforms_->get_mixture(transformed_integrand_->kind), projector_, point[0]);
    projector_.set_position(slices.front().position);
    return slices;
  }

  void set_plotted_program(const Program& program, const std::vector<double>& base_point) {
    visualization_.evaluate_heat_map =
        make_slice_heat_map_function(program, base_point, get_axes(), user_integrand_.uses_extended_float);
    visualization_.evaluate_volume = make_volume_function(program, base_point, user_integrand_.uses_extended_float);
  }

  void add_slice(const std::vector<Parameter>& failure_point) {
    visualization_.bounds = {{0, 0}, {1, 1}};
    visualization_.heat_map_label = slice_spec_.uses_unit_cube ? "integrand × Jacobian" : "integrand";
    if (slice_spec_.uses_unit_cube) {
      return set_plotted_program(
          compile(std::array{transformed_integrand_->weighted_integrands.front(), model_.graph->make_constant(1)},
                  dimension_),
          slice_spec_.position);
    }
    Bounds2D& bounds = visualization_.bounds;
    std::tie(bounds.low.x, bounds.high.x) = compute_extent(0);
    if (dimension_ > 1) std::tie(bounds.low.y, bounds.high.y) = compute_extent(1);
    if (!failure_point.empty()) {
      // The slice passes through `failure_point`, unless the user has moved it.
      const bool is_default_position = std::ranges::count(slice_spec_.position, 0.5) == dimension_;
      for (int i = 0; is_default_position && i < dimension_; ++i)
        visualization_.slice_point[i] =
            is_finite(failure_point[i].value) ? failure_point[i].value : visualization_.slice_point[i];
      visualization_.annotations.push_back(
          {Annotation::Kind::kFailurePoint,
           {{failure_point[get_axes()[0]].value, dimension_ == 1 ? 0.5 : failure_point[get_axes()[1]].value}}});
    }
    set_plotted_program(user_integrand_.program, visualization_.slice_point);
  }

  // The analysis stores its findings in the coordinates of the product transform.
  void add_annotations() {
    if (slice_spec_.uses_unit_cube && !has_product_transform()) return;
    const SliceProjector product_projector =
        has_product_transform() ? projector_
                                : SliceProjector(transforms_->get_product_transform().integrand->coordinate_program,
                                                 slice_spec_, !is_axis_aligned(*analysis_));
    add_mode_markers(*analysis_, product_projector, user_integrand_, visualization_);
    const bool is_same_slice = has_product_transform() || dimension_ <= 2 || is_axis_aligned(*analysis_);
    for (int slice_axis = 0; is_same_slice && slice_axis < std::min(dimension_, 2); ++slice_axis) {
      const auto add_line = [&](Annotation::Kind kind, double u) {
        visualization_.annotations.push_back({kind, product_projector.make_line(slice_axis, u)});
      };
      const DomainAxis& axis = analysis_->get_domain().axes[get_axes()[slice_axis]];
      const AxisTransformParameters& transform_parameters =
          analysis_->get_boundary_asymptotics().transform_parameters[get_axes()[slice_axis]];
      for (const double u : analysis_->get_split_points(get_axes()[slice_axis]))
        add_line(Annotation::Kind::kBreakpoint, u);
      if (axis.get_subinterval_count() > 1) continue;
      if (transform_parameters.lower_power > 1 && !axis.is_unbounded_below())
        add_line(Annotation::Kind::kSingularBoundary, kInteriorOffset);
      if (transform_parameters.upper_power > 1 && !axis.is_unbounded_above())
        add_line(Annotation::Kind::kSingularBoundary, 1 - kInteriorOffset);
    }
  }

  const Model& model_;
  const TransformSet* transforms_;
  const IntegrandAnalysis* analysis_;
  int dimension_;
  const TransformedIntegrand* transformed_integrand_;
  SliceSpec slice_spec_;
  SliceProjector projector_;
  UserIntegrand user_integrand_ =
      make_user_integrand(model_, analysis_ != nullptr ? analysis_->get_log2_unit() : 0,
                          transformed_integrand_ != nullptr && transformed_integrand_->integrand->needs_extended_range);
  VisualizationData visualization_;
};

}  // namespace

UserIntegrand make_user_integrand(const Model& model, double log2_unit, bool uses_extended_float) {
  Graph& graph = *model.graph;
  std::vector<Range> limits;
  Expr is_inside = graph.make_constant(1);
  for (int i = 0; i < model.get_dimension(); ++i) {
    const Expr sign_product = call(Op::sign, graph.make_input(i) - model.lower_limits[i]) *
                              call(Op::sign, model.upper_limits[i] - graph.make_input(i));
    is_inside = select(call(Op::less_equal, 0, sign_product), is_inside, graph.make_constant(0));
    const auto [low, high] = std::minmax({model.lower_limits[i].get_value(), model.upper_limits[i].get_value()});
    limits.push_back(model.lower_limits[i].is_uniform() && model.upper_limits[i].is_uniform() ? Range{low, high}
                                                                                              : Range{0, infinity()});
  }
  const auto compile_masked = [&](Expr integrand) {
    return compile(
        std::array{select(is_inside, scale_to_unit(integrand, log2_unit), graph.make_constant(0)), is_inside},
        model.get_dimension());
  };
  return {compile_masked(model.integrands.front()), compile_masked(model.first_integrand_without_density),
          uses_extended_float, std::move(limits)};
}

RegionFilter SliceScene::make_region_filter() const {
  const SliceSpec& slice_spec = projector.get_slice_spec();
  RegionFilter filter;
  for (int i = 0; i < std::min<int>(std::ssize(slice_spec.position), kMaxCubatureDimension); ++i) {
    if (i == slice_spec.axes[0] || i == slice_spec.axes[1]) continue;
    filter.point[i] = slice_spec.position[i];
    filter.sliced_axis_mask |= 1U << i;
  }
  return filter;
}

SliceScene make_slice_scene(const Model& model, const TransformSet* transforms, const TransformedIntegrand* transformed,
                            const SliceSpec& slice_spec, const std::vector<Parameter>& failure_point) {
  return SceneBuilder(model, transforms, transformed, slice_spec).build(failure_point);
}

std::uint64_t allocate_heat_map_id() {
  static std::atomic<std::uint64_t> last_id = 0;
  return ++last_id;
}

}  // namespace orthant
