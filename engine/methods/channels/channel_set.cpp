#include "methods/channels/channel_set.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/joint_mode_search.hpp"
#include "analysis/structure/local_graph.hpp"
#include "expression/exponential_factors.hpp"
#include "expression/predicates.hpp"
#include "methods/proposal_sampler.hpp"
#include "primitives/point_sets.hpp"
#include "transforms/mode_samples.hpp"

namespace orthant {
namespace {

constexpr std::size_t kPlanningPointCount = 16;
constexpr double kFlatChannelWeight = 0.3;  // Relative to one resonant channel.
constexpr u32 kPlanningStream = 43;

}  // namespace

ChannelSet::ChannelSet(const TransformSet& transforms) : transforms_(transforms) {
  const Model& model = transforms.get_analysis().get_model();
  NodeSubstitution copy(*graph_);
  for (const Expr integrand : model.integrands) integrands_.push_back(copy.apply(integrand));
  const TransformedIntegrand& product = transforms.get_product_transform();
  typical_points_ = HostFunction(product.integrand->coordinate_program)(product.pilot.points);
  sets_ = find_resonances(integrands_, typical_points_, bound_variables(model.lower_limits, model.upper_limits));
}

bool ChannelSet::has_oblique_resonance() const {
  return std::ranges::any_of(sets_, [](const ResonanceSet& set) {
    return std::ranges::any_of(set, [](const Resonance& resonance) { return count_variables(resonance.offset) > 1; });
  });
}

void ChannelSet::build_coordinates() {
  const IntegrandAnalysis& analysis = transforms_.get_analysis();
  const Model& model = analysis.get_model();
  NodeSubstitution copy(*graph_);
  NodeSubstitution substitution(*graph_);
  Expr jacobian = graph_->make_constant(1);
  for (int i = 0; i < model.get_dimension(); ++i) {
    const Expr a = copy.apply(model.lower_limits[i]);
    const Expr b = copy.apply(model.upper_limits[i]);
    // x = origin + scale * v.
    Expr origin = is_infinite_constant(a) ? b : a;
    Expr scale = b - a;
    if (is_infinite_constant(a) && is_infinite_constant(b))
      origin = graph_->make_constant(find_median_offset(typical_points_, i, graph_->make_constant(0), false));
    if (is_infinite_constant(a) || is_infinite_constant(b)) {
      const double distance = find_median_offset(typical_points_, i, origin, true);
      scale = graph_->make_constant(std::copysign(distance, (is_infinite_constant(b) ? b : a).get_value()));
      jacobian = jacobian * std::copysign(distance, is_infinite_constant(b) ? b.get_value() : -a.get_value());
    } else {
      jacobian = jacobian * substitution.apply(scale);
    }
    ranges_.push_back({is_infinite_constant(a) && is_infinite_constant(b) ? -infinity() : 0,
                       is_infinite_constant(a) || is_infinite_constant(b) ? infinity() : 1});
    v_.push_back((graph_->make_input(i) - origin) / scale);
    x_.push_back(substitution.apply(origin) + substitution.apply(scale) * graph_->make_input(i));
    substitution.add_replacement(graph_->make_input(i), x_.back());
  }
  for (std::size_t k = 0; k < integrands_.size(); ++k)
    integrands_[k] = substitution.apply(scale_to_unit(integrands_[k], analysis.get_log2_unit(k))) * jacobian;
  for (ResonanceSet& set : sets_) {
    for (Resonance& resonance : set) resonance.offset = substitution.apply(resonance.offset);
  }
}

void ChannelSet::plan() {
  build_coordinates();
  Random random(0, kPlanningStream);
  Matrix points(kPlanningPointCount, ranges_.size());
  for (std::size_t i = 0; i < ranges_.size(); ++i) {
    for (std::size_t row = 0; row < kPlanningPointCount; ++row)
      points[row][i] = (0.02 + 0.96 * random.draw_uniform()) * (ranges_[i].is_bounded() ? 1 : 2) *
                       (ranges_[i].low == 0 ? 1 : random.draw_sign());
  }
  plans_ = plan_channels(sets_, points, ranges_);
  const auto is_cusp = [](const ChannelLevel& level) { return level.resonance.width == 0; };
  // A cusp is broad, but a peak leaves the background to a channel without levels.
  if (std::ranges::none_of(plans_, [&](const ChannelPlan& plan) { return std::ranges::all_of(plan, is_cusp); }))
    plans_.emplace_back();
  total_density_ = graph_->make_constant(0);
  for (const ChannelPlan& plan : plans_) {
    densities_.push_back(plan.empty() ? graph_->make_constant(kFlatChannelWeight)
                                      : make_relative_density(plan, ranges_, *graph_));
    total_density_ = total_density_ + densities_.back();
  }
}

TransformedIntegrand ChannelSet::make_channel_integrand(std::size_t index) const {
  const ChannelMap map = make_channel_map(plans_[index], ranges_, *graph_);
  NodeSubstitution substitution(*graph_);
  for (int i = 0; i < std::ssize(map.v); ++i) substitution.add_replacement(graph_->make_input(i), map.v[i]);
  const Expr factor =
      plans_.size() == 1 ? map.jacobian : map.jacobian * substitution.apply(densities_[index] / total_density_);
  std::vector<Expr> weights;
  std::vector<Expr> x;
  for (const Expr integrand : integrands_) weights.push_back(substitution.apply(integrand) * factor);
  for (const Expr coordinate : x_) x.push_back(substitution.apply(coordinate));
  return compile_proposal_integrand(std::move(weights), std::move(x), static_cast<int>(ranges_.size()));
}

std::vector<double> ChannelSet::estimate_weights(const Matrix& points) const {
  const int dimension = static_cast<int>(ranges_.size());
  Expr sum = graph_->make_constant(0);
  for (const Expr integrand : integrands_) sum = sum + call(Op::abs, integrand);
  return copy_column(
      HostFunction(compile(sum / total_density_, dimension))(HostFunction(compile(v_, dimension))(points)), 0);
}

}  // namespace orthant
