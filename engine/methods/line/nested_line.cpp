#include "methods/line/nested_line.hpp"

#include "core/archive.hpp"
#include "expression/continuation.hpp"
#include "expression/exponential_factors.hpp"
#include "expression/expression_printer.hpp"
#include "expression/predicates.hpp"
#include "methods/line/adaptive_line.hpp"

namespace orthant {
namespace {

constexpr double kMinInnerPhaseRange = 1e4;
// The inner integral oscillates with the phases at its limits. Beyond these ranges it needs too many samples. Sines and
// cosines have the alternative of a deformed contour.
constexpr double kMaxOuterPhaseRange = 200;
constexpr double kMaxOuterBesselPhaseRange = 2e4;
constexpr double kInnerToleranceFraction = 1e-3;
constexpr double kMinInnerTolerance = 1e-13;
constexpr std::size_t kMaxNestedNodeCount = 1000;
constexpr std::size_t kMaxOuterPanelCount = 4000;

double get_width(const Interval& interval) { return interval.high - interval.low; }

// Returns a formula of the outer variable that has the breakpoints and the narrow features of the inner integral.
Model make_outer_model(const Model& model) {
  Graph& graph = *model.graph;
  Model outer{model.graph, {model.variable_names[0]}, {model.lower_limits[0]}, {model.upper_limits[0]}};
  // A frequency or a length that vanishes makes the inner integral singular.
  Expr formula = call(Op::log, call(Op::abs, graph.make_input(0)));
  std::vector<Expr> roots = model.integrands;
  roots.insert(roots.end(), {model.lower_limits[1], model.upper_limits[1]});
  for (const Expr node : find_reachable(roots)) {
    if (node.get_last_input() != 0 || node.get_op() == Op::pack) continue;
    // A feature of both variables is centred where a sum in the outer one vanishes.
    const bool is_sum = node.get_op() == Op::add || node.get_op() == Op::subtract;
    formula = formula + (is_sum ? call(Op::sign, node) : call(Op::hypot, node, 1));
  }
  // The constants of the inner integral set scales for the outer variable too.
  for (const Expr node : find_reachable(roots)) {
    if (node.is_uniform() && std::isnormal(node.get_value())) formula = formula + node * graph.make_input(0);
  }
  outer.integrands.assign(model.integrands.size(), formula);
  return outer;
}

class NestedLineIntegrator final : public StructuredIntegrator {
 public:
  explicit NestedLineIntegrator(const StructureContext& context)
      : model_(context.model), meter_(context.meter), outer_model_(make_outer_model(context.model)) {
    std::vector<Expr> outputs = model_.integrands;
    outputs.insert(outputs.end(), {model_.lower_limits[1], model_.upper_limits[1]});
    program_ = compile(outputs, 2);
    validate_outer_oscillation();
    const auto [low, high] = std::minmax({model_.lower_limits[0].get_value(), model_.upper_limits[0].get_value()});
    for (const double fraction : {0.23, 0.81})
      integrate_inner(is_finite(high - low)
                          ? std::lerp(low, high, fraction)
                          : (is_finite(high) ? high - fraction : (is_finite(low) ? low : 0) + fraction));
    if (!defeats_subdivision_) throw UnusableStructure("the inner variable has few significant periods");
    outer_.emplace(outer_model_, false, outer_meter_, [this](double x) { return integrate_inner(x); });
  }

  [[nodiscard]] std::string get_description() const override {
    return "adaptive Levin rules in " + model_.variable_names[1] + ", inside adaptive Gauss rules";
  }
  [[nodiscard]] Structure get_structure() const override { return {}; }
  [[nodiscard]] Diagnostics list_findings() const override {
    const OscillatoryFactors factors(model_.integrands, 2);
    return {{DiagnosticCode::kOscillatoryFactors,
             {format_expression(factors.get_phases().front(), model_.variable_names)}}};
  }
  void describe_path(Result& result) const override {
    result.reason = "Used " + get_description() + ", because the formula oscillates.";
  }

  StepStatus step(const StructureCriteria& criteria) override {
    inner_tolerance_ = std::max(kMinInnerTolerance, kInnerToleranceFraction * criteria.relative_tolerance);
    const StepStatus status = outer_->refine(criteria);
    if (status == StepStatus::kNotApplicable) throw UnusableStructure("its panels do not converge");
    if (status == StepStatus::kPrecisionLimit && estimate_.estimate.has_finite_error()) return status;
    if (outer_->get_panels().size() > kMaxOuterPanelCount) return StepStatus::kEvaluationLimit;
    if (!outer_->has_significant_digits()) {
      if (status == StepStatus::kPrecisionLimit) throw UnusableStructure("its inner integrals do not converge");
      if (status == StepStatus::kInProgress) return status;
    }
    estimate_ = outer_->get_estimate();
    return StepStatus::kNewEstimate;
  }

 private:
  void serialize_state(Archive& archive) override {
    if (archive.is_reading()) throw ObsoleteRecord("the panels are not stored, since they are quick to compute");
  }

  void validate_outer_oscillation() const {
    IntervalBounds bounds(bound_variables(model_.lower_limits, model_.upper_limits));
    const OscillatoryFactors factors(model_.integrands, 2);
    for (const OscillatoryFactor& factor : factors.get_factors()) {
      for (Expr limit : {model_.lower_limits[1], model_.upper_limits[1]}) {
        // On an infinite range, the origin stands for the stationary points.
        if (is_infinite_constant(limit)) limit = model_.graph->make_constant(0);
        const Expr phase =
            ComplexSubstitution({{model_.graph->make_input(0)}, {limit}})(factors.get_phases()[factor.phase_index]).re;
        if (!(get_width(bounds(phase)) < (factor.is_bessel() ? kMaxOuterBesselPhaseRange : kMaxOuterPhaseRange)))
          throw UnusableStructure("the inner integral oscillates");
      }
    }
  }

  std::vector<std::array<double, 2>> integrate_inner(double x) {
    Model inner{std::make_shared<Graph>(), {model_.variable_names[1]}};
    inner.integrands =
        inline_program(program_, *inner.graph, std::array{inner.graph->make_constant(x), inner.graph->make_input(0)});
    inner.lower_limits = {inner.integrands.end()[-2]};
    inner.upper_limits = {inner.integrands.end()[-1]};
    inner.integrands.resize(model_.integrands.size());
    std::vector<std::array<double, 2>> results(inner.integrands.size());
    if (inner.lower_limits[0] == inner.upper_limits[0]) return results;
    AdaptiveLine line(inner, false, meter_);
    while (line.refine({inner_tolerance_, 0, 0, model_.is_complex, false}) == StepStatus::kInProgress) {
    }
    defeats_subdivision_ = defeats_subdivision_ || line.defeats_subdivision();
    std::ranges::transform(line.get_estimate().estimate.components, results.begin(), [](const ComponentEstimate& part) {
      if (!is_finite(part.error)) throw UnusableStructure("an inner integral does not converge");
      return std::array{part.value, part.error};
    });
    return results;
  }

  const Model& model_;
  WorkMeter& meter_;
  WorkMeter outer_meter_;  // The outer samples are not evaluations of the formula.
  Model outer_model_;
  Program program_;  // The integrands, and the limits of the inner variable.
  double inner_tolerance_ = 1e-3;
  bool defeats_subdivision_ = false;
  std::optional<AdaptiveLine> outer_;
};

}  // namespace

bool is_nested_line_applicable(const Model& model) {
  if (model.get_dimension() != 2) return false;
  const OscillatoryFactors factors(model.integrands, 2);
  if (factors.get_phases().empty() || find_reachable(model.integrands).size() > kMaxNestedNodeCount) return false;
  IntervalBounds bounds(bound_variables(model.lower_limits, model.upper_limits));
  std::vector<Expr> amplitude_nodes = factors.get_slow_nodes();
  std::erase_if(amplitude_nodes, [&](Expr node) { return std::ranges::count(factors.get_phases(), node) > 0; });
  // A sum of both variables that changes sign can centre a feature between the outer samples.
  const auto may_hide_feature = [&](Expr node) {
    return node.get_first_input() < node.get_last_input() &&
           (node.get_op() == Op::add || node.get_op() == Op::subtract) && bounds(node).straddles_zero();
  };
  return std::ranges::none_of(find_reachable(amplitude_nodes), may_hide_feature) &&
         std::ranges::any_of(factors.get_phases(), [&](Expr phase) {
           return phase.get_last_input() == 1 && !(get_width(bounds(phase)) < kMinInnerPhaseRange);
         });
}

std::unique_ptr<StructuredIntegrator> make_nested_line_integrator(const StructureContext& context) {
  return std::make_unique<NestedLineIntegrator>(context);
}

}  // namespace orthant
