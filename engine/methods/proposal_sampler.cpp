#include "methods/proposal_sampler.hpp"

#include <cmath>

#include "core/archive.hpp"

namespace orthant {

TransformedIntegrand compile_proposal_integrand(std::vector<Expr> weights, std::vector<Expr> x, int input_count) {
  auto integrand = std::make_shared<Integrand>(Integrand{compile(weights, input_count), compile(x, input_count)});
  // The rare regions of the product transform say nothing about these samples, as with wide kinks.
  return {std::move(weights), std::move(x), std::move(integrand), {}, TransformKind::kNone, true};
}

Population sample_population(const Integrand& integrand, std::size_t count, std::span<const GridBin> grid) {
  constexpr u32 kPopulationStream = 42;
  Random random(0, kPopulationStream);
  Matrix unit_points(count, integrand.get_dimension());
  std::vector<double> weights(count, 1);
  for (std::size_t row = 0; row < count; ++row) {
    if (grid.empty()) {
      for (double& u : unit_points[row]) u = random.draw_uniform();
    } else {
      weights[row] = generate_independent_point(0, row, integrand.get_dimension(), grid.data(),
                                                [&](int axis, double u) { unit_points[row][axis] = u; });
    }
  }
  const Matrix values = HostFunction(integrand.program)(unit_points);
  for (std::size_t row = 0; row < count; ++row)
    weights[row] *= is_finite(values[row][0]) ? std::abs(values[row][0]) : 0;
  return {HostFunction(integrand.coordinate_program)(unit_points), std::move(weights)};
}

double estimate_unresolved_fraction(const IntegrandAnalysis& analysis) {
  double fraction = 0;
  for (const AxisTransformParameters& axis : analysis.get_boundary_asymptotics().transform_parameters) {
    // The analysis chooses a power that makes the singularity bounded.
    if (axis.needs_exact_offset) fraction += std::pow(kEpsilon, 1.0 / std::max(axis.lower_power, axis.upper_power));
  }
  return fraction;
}

ProposalSampler::ProposalSampler(const IntegratorContext& context, std::shared_ptr<Graph> graph,
                                 TransformedIntegrand transformed, Periodization periodization, u32 sequence_index)
    : backend_(context.backend),
      graph_(std::move(graph)),
      transformed_(std::move(transformed)),
      sequence_(context, transformed_, periodization, sequence_index, 0) {}

ProposalSampler::Progress ProposalSampler::advance(int initial_bits, u64 max_evaluation_count) {
  sequence_.prepare();
  if (!batch_) batch_ = sequence_.plan_round(initial_bits, static_cast<double>(max_evaluation_count));
  if (batch_->get_remaining_evaluations() > max_evaluation_count) return {StepStatus::kEvaluationLimit};
  if (!kernel_) kernel_ = backend_.make_sampling_kernel(transformed_.integrand, sequence_.get_periodization());
  const u64 evaluation_count = batch_->advance(*kernel_, sequence_.get_cost(), backend_.get_granularity());
  if (!batch_->is_done()) return {StepStatus::kInProgress, evaluation_count};
  const bool has_new_estimate = sequence_.accumulate_round(*batch_);
  batch_.reset();
  return {has_new_estimate ? StepStatus::kNewEstimate : StepStatus::kInProgress, evaluation_count};
}

void ProposalSampler::serialize(Archive& archive) {
  archive("sequence", sequence_)("batch", batch_);
  if (!batch_) return;
  batch_->validate_shape(transformed_.integrand->get_dimension(), transformed_.integrand->get_output_count());
  sequence_.validate_round(*batch_);
}

}  // namespace orthant
