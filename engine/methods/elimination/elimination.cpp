#include "methods/elimination/elimination.hpp"

#include <cmath>

#include "core/archive.hpp"
#include "methods/elimination/log_arithmetic.hpp"
#include "methods/elimination/plan_description.hpp"
#include "methods/structure_sampler.hpp"
#include "primitives/point_sets.hpp"

namespace orthant {
namespace {

constexpr int kConfirmationPointCount = 8;
constexpr double kConfirmationTolerance = 1e-9;
// Few problems converge on a smaller grid, so a contraction that is too costly at this size is not started.
constexpr int kMinUsefulNodeCount = 12;

// A product of estimates. The other members are in units of exp(log_scale).
struct TermEstimate {
  double log_scale = 0;
  std::complex<double> value = 1;
  double error = 0;
  double abs_integral = 1;
};

class EliminationIntegrator final : public StructuredIntegrator {
 public:
  EliminationIntegrator(const StructureContext& context, StructurePlan plan)
      : context_(context), plan_(std::move(plan)) {
    for (const std::vector<ProductTerm>& terms : plan_.terms) {
      std::vector<PolarForm>& coefficients = coefficients_.emplace_back();
      for (const ProductTerm& term : terms) {
        const PolarForm& form = coefficients.emplace_back(context_.formulas.make_polar_form(term.coefficients));
        if (!(form.log_modulus.get_value() < infinity()) || !is_finite(form.angle.get_value()))
          throw UnusableStructure("a constant factor is infinite or undefined");
        if (displayed_indices_.empty()) displayed_indices_ = term.component_indices;
        for (const std::size_t index : term.component_indices) {
          components_[index];
          width_ = std::max(width_, plan_.components[index].order.width);
        }
      }
    }
    if (components_.empty()) throw UnusableStructure("the integrand is zero");
    if (!context_.is_requested && 2 * (width_ + 1) > context_.model.get_dimension())
      throw UnusableStructure("a contraction would cost almost as much as a product rule");
  }

  [[nodiscard]] std::string get_description() const override {
    return "variable elimination on " + name_plan_shape(plan_, displayed_indices_);
  }
  [[nodiscard]] Diagnostics list_findings() const override {
    return list_plan_findings(context_.model, plan_, displayed_indices_);
  }
  [[nodiscard]] Structure get_structure() const override {
    return describe_plan(context_.model, plan_, displayed_indices_, collect_marginals(displayed_indices_));
  }

  StepStatus step(const StructureCriteria& criteria) override try {
    prepare_components();
    const std::set<std::size_t> indices = choose_components(criteria);
    if (indices.empty()) return StepStatus::kPrecisionLimit;
    const double tolerance =
        std::clamp(criteria.relative_tolerance, kEpsilon, 1e-4) / static_cast<double>(displayed_indices_.size());
    for (const std::size_t index : indices) components_[index]->refine_estimate(tolerance, criteria.max_memory);
    ScaledEstimate estimate = combine_components();
    if (estimate.estimate.has_finite_error() && !is_confirmed_) confirm_plan();
    estimate_ = std::move(estimate);
    return estimate_.estimate.has_finite_error() ? StepStatus::kNewEstimate : StepStatus::kInProgress;
  } catch (const ContractionTooLarge& error) {
    memory_issue_ = {DiagnosticCode::kContractionTooLarge,
                     {static_cast<double>(width_), error.byte_count, static_cast<double>(criteria.max_memory)}};
    return StepStatus::kOutOfMemory;
  }

  // Terms can cancel, so the distribution of one says nothing of their sum.
  [[nodiscard]] bool has_proposal() const override {
    return plan_.terms.front().size() == 1 && std::ranges::all_of(displayed_indices_, [&](std::size_t index) {
             return components_.at(index) && is_finite(components_.at(index)->get_estimate().relative_error);
           });
  }
  std::unique_ptr<StructureProposal> make_proposal(WorkMeter& meter) override {
    const ProductTerm& term = plan_.terms.front().front();
    PolarForm integrand = coefficients_.front().front();
    std::vector<std::function<double(Random&, std::span<double>)>> samplers;
    for (const std::size_t index : term.component_indices) {
      const PolarForm form = multiply_component_factors(context_.formulas, plan_.components[index]);
      integrand = {integrand.log_modulus + form.log_modulus, integrand.angle + form.angle};
      samplers.push_back(components_.at(index)->make_sampler(meter));
    }
    const auto draw_components = [samplers](Random& random, std::span<double> point) {
      double log_density = 0;
      for (const auto& sampler : samplers) log_density += sampler(random, point);
      return log_density;
    };
    return std::make_unique<StructureProposal>(StructureProposal{draw_components, integrand, list_coordinates(term)});
  }

 private:
  void serialize_state(Archive& archive) override {
    archive.serialize_version(1);
    archive("is_confirmed", is_confirmed_);
    const Archive list = archive.get_field("components");
    if (list.serialize_size(components_.size()) != components_.size())
      throw ObsoleteRecord("the plan has other components");
    for (std::size_t k = 0; auto& [index, component] : components_) {
      Archive item = list.get_item(k++);
      if (!item.exchange("has_started", component != nullptr)) continue;
      if (!component) component = std::make_unique<ComponentIntegrator>(context_, plan_.components[index]);
      item("state", *component);
    }
  }

  // Returns the original variables as functions of those that the components of `term` integrate.
  [[nodiscard]] std::vector<Expr> list_coordinates(const ProductTerm& term) const {
    std::vector<Expr> coordinates;
    for (int variable = 0; variable < context_.model.get_dimension(); ++variable)
      coordinates.push_back(context_.formulas.get_graph().make_input(variable));
    for (const std::size_t index : term.component_indices) {
      for (const auto& [variable, value] : plan_.components[index].rewrite.replaced_variables)
        coordinates[variable] = value;
    }
    return coordinates;
  }

  void prepare_components() {
    if (width_ > kMaxTrackedWidth) throw ContractionTooLarge(sizeof(double) * std::pow(kMinUsefulNodeCount, width_));
    for (auto& [index, component] : components_) {
      if (component) continue;
      const ComponentPlan& plan = plan_.components[index];
      context_.meter.add_work(5e4 * static_cast<double>(plan.order.variables.size() + plan.leaves.size() + 1));
      auto integrator = std::make_unique<ComponentIntegrator>(context_, plan);
      if (plan.order.width > 1)
        integrator->reserve_contraction(2 * integrator->estimate_cost(kMinUsefulNodeCount).work);
      component = std::move(integrator);
    }
  }

  [[nodiscard]] TermEstimate multiply_components(std::size_t output, std::size_t term_index) const {
    const PolarForm& coefficient = coefficients_[output][term_index];
    long double log_scale = coefficient.log_modulus.get_value();
    TermEstimate term{0, std::polar(1.0, coefficient.angle.get_value())};
    double log_magnitude =
        is_finite(coefficient.log_modulus.get_value()) ? std::abs(coefficient.log_modulus.get_value()) : 0;
    for (const std::size_t index : plan_.terms[output][term_index].component_indices) {
      const auto& [log_abs_integral, ratio, error] = components_.at(index)->get_estimate();
      if (!is_finite(error)) return {.error = infinity()};
      // Dividing by the upper bound keeps a long product of cancelling integrals from underflowing.
      const double bound = std::abs(ratio) + error;
      term.error = (term.error * bound + std::abs(term.value) * error) / bound;
      term.value *= ratio / bound;
      term.abs_integral = std::min(term.abs_integral / bound, 1e200);
      log_scale += log_abs_integral + std::log(bound);
      log_magnitude += std::abs(log_abs_integral) + 2;
    }
    term.log_scale = static_cast<double>(log_scale);
    term.error += 4 * kEpsilon * log_magnitude * std::abs(term.value);
    return term;
  }

  [[nodiscard]] ScaledEstimate combine_components() const {
    std::vector<std::vector<TermEstimate>> terms(plan_.terms.size());
    std::vector<double> log_scales(terms.size(), -infinity());
    for (std::size_t output = 0; output < terms.size(); ++output) {
      for (std::size_t k = 0; k < plan_.terms[output].size(); ++k) {
        if (!is_finite(terms[output].emplace_back(multiply_components(output, k)).error)) return {};
        log_scales[output] = std::max(log_scales[output], terms[output].back().log_scale);
      }
    }
    ScaledEstimate scaled;
    for (std::size_t output = 0; output < terms.size(); ++output) {
      const double log_scale =
          std::max(log_scales[output], log_scales[context_.model.is_complex ? output ^ 1 : output]);
      const double log2_unit = scaled.log2_units.emplace_back(is_finite(log_scale) ? std::round(log_scale / kLn2) : 0);
      ComponentEstimate& sum = scaled.estimate.components.emplace_back(ComponentEstimate{0, 0, 0});
      for (const TermEstimate& term : terms[output]) {
        const double scale = std::exp(term.log_scale - log2_unit * kLn2);
        sum = {sum.value + scale * term.value.real(), sum.error + scale * term.error,
               sum.abs_integral + scale * term.abs_integral};
      }
    }
    return scaled;
  }

  // Returns the components that have no estimate yet, or else those whose errors keep an output from its tolerance.
  [[nodiscard]] std::set<std::size_t> choose_components(const StructureCriteria& criteria) const {
    std::set<std::size_t> indices;
    for (const auto& [index, component] : components_) {
      if (is_finite(component->get_estimate().relative_error)) continue;
      if (!component->can_improve()) throw UnusableStructure("the estimates of successive grids do not converge");
      indices.insert(index);
    }
    if (!indices.empty()) return indices;
    const ScaledEstimate scaled = combine_components();
    if (scaled.estimate.components.empty()) throw UnusableStructure("the product of the components is undefined");
    for (std::size_t output = 0; output < plan_.terms.size(); ++output) {
      const double tolerance = criteria.get_tolerance(scaled, output);
      if (scaled.estimate.components[output].error <= tolerance) continue;
      std::map<std::size_t, double> contributions;
      for (std::size_t k = 0; k < plan_.terms[output].size(); ++k) {
        const double bound = std::exp(multiply_components(output, k).log_scale - scaled.log2_units[output] * kLn2);
        for (const std::size_t index : plan_.terms[output][k].component_indices) {
          const InnerIntegral& estimate = components_.at(index)->get_estimate();
          contributions[index] +=
              bound * estimate.relative_error / (std::abs(estimate.ratio) + estimate.relative_error);
        }
      }
      for (const auto& [index, contribution] : contributions) {
        if (components_.at(index)->can_improve() &&
            2 * contribution * static_cast<double>(contributions.size()) > tolerance)
          indices.insert(index);
      }
    }
    return indices;
  }

  [[nodiscard]] std::map<int, Marginal> collect_marginals(const std::vector<std::size_t>& indices) const {
    std::map<int, Marginal> marginals;
    for (const std::size_t index : indices) {
      if (const auto& component = components_.at(index))
        marginals.insert(component->get_marginals().begin(), component->get_marginals().end());
    }
    return marginals;
  }

  // Returns a point in the original variables, drawn from the marginals of the components of `term`.
  [[nodiscard]] std::vector<double> draw_point(const ProductTerm& term, Random& random) const {
    std::vector<double> point(context_.model.get_dimension());
    for (const std::size_t index : term.component_indices) {
      for (const auto& [variable, marginal] : components_.at(index)->get_marginals()) {
        const double log_total = compute_log_sum(marginal.log_fractions);
        std::size_t k = 0;
        for (double rest = random.draw_uniform(); k + 1 < marginal.log_fractions.size(); ++k) {
          if ((rest -= std::exp(marginal.log_fractions[k] - log_total)) < 0) break;
        }
        if (variable < std::ssize(point)) point[variable] = marginal.node_set.nodes[k];
      }
    }
    const Program program = compile(list_coordinates(term), context_.model.get_dimension());
    ExtendedInterpreter interpreter(program);
    interpreter(point);
    for (std::size_t k = 0; k < point.size(); ++k) point[k] = to_double(interpreter.get_output(k));
    return point;
  }

  // Compares the factors that were integrated, after all rewrites, with the model's formula where the mass is.
  void confirm_plan() {
    const int dimension = context_.model.get_dimension();
    std::vector<Expr> forms;
    std::map<std::size_t, std::size_t> form_indices;
    for (const auto& entry : components_) {
      const PolarForm form = reconstruct_component(context_.formulas, plan_.components[entry.first]);
      form_indices[entry.first] = forms.size();
      forms.insert(forms.end(), {form.log_modulus, form.angle});
    }
    const Program factor_program = compile(forms, dimension);
    const Program original_program = compile(context_.model.integrands, dimension);
    ExtendedInterpreter factors(factor_program);
    ExtendedInterpreter original(original_program);
    Random random(context_.seed, 0);
    for (int k = 0; k < kConfirmationPointCount; ++k) {
      const std::vector<ProductTerm>& candidates = plan_.terms[k % plan_.terms.size()];
      if (candidates.empty()) continue;
      const std::vector<double> point = draw_point(candidates[draw_index(random, candidates.size())], random);
      factors(point);
      original(point);
      for (std::size_t output = 0; output < plan_.terms.size(); ++output) {
        const ExtendedFloat expected = original.get_output(output);
        std::vector<double> log_moduli = {log_abs(expected)};
        std::vector<double> angles = {expected.mantissa < 0 ? 0 : M_PI};  // The first term is minus the formula.
        double magnitude = 1;
        for (std::size_t term = 0; term < plan_.terms[output].size(); ++term) {
          log_moduli.push_back(coefficients_[output][term].log_modulus.get_value());
          angles.push_back(coefficients_[output][term].angle.get_value());
          for (const std::size_t index : plan_.terms[output][term].component_indices) {
            log_moduli.back() += to_double(factors.get_output(form_indices[index]));
            angles.back() += to_double(factors.get_output(form_indices[index] + 1));
          }
          if (is_finite(log_moduli.back())) magnitude = std::max(magnitude, std::abs(log_moduli.back()));
        }
        const double log_scale = std::max(compute_log_sum(log_moduli), -1e300);
        double residual = 0;
        for (std::size_t term = 0; term < angles.size(); ++term)
          residual += std::exp(log_moduli[term] - log_scale) * std::cos(angles[term]);
        if (!(std::abs(residual) <= kConfirmationTolerance * magnitude))
          throw UnusableStructure("the product of the factors differs from the formula at a sample");
      }
    }
    is_confirmed_ = true;
  }

  StructureContext context_;
  StructurePlan plan_;
  std::vector<std::vector<PolarForm>> coefficients_;  // Of each term of each output.
  // By their index in the plan. An entry is null until the first step.
  std::map<std::size_t, std::unique_ptr<ComponentIntegrator>> components_;
  std::vector<std::size_t> displayed_indices_;  // The components of the first term.
  int width_ = 0;
  bool is_confirmed_ = false;
};

}  // namespace

std::unique_ptr<StructuredIntegrator> make_elimination_integrator(const StructureContext& context) {
  std::optional<StructurePlan> plan = make_structure_plan(context.formulas);
  if (!plan)
    throw UnusableStructure("the formula is neither a product of factors of few variables nor a function of one sum");
  return std::make_unique<EliminationIntegrator>(context, std::move(*plan));
}

}  // namespace orthant
