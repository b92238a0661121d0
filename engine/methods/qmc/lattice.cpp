#include "methods/qmc/lattice.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/archive.hpp"
#include "core/cancellation.hpp"
#include "methods/precision_selector.hpp"
#include "methods/qmc/sequence.hpp"

namespace orthant {
namespace {

// Polynomial periodizations add variance on every axis, which their higher order offsets only in low dimensions.
constexpr int kMaxKorobov2Dimension = 10;
constexpr int kMaxKorobov3Dimension = 8;
// A mixture clusters points at singular corners, but like those periodizations it adds variance on every axis.
constexpr int kMaxPoleMixtureDimension = 5;
constexpr double kInitialSizeFraction = 1.0 / 64;  // A challenger's first lattice, relative to the incumbent's size.

// Returns the sample count that resolves the narrowest mode.
double get_min_sample_count(const IntegrandAnalysis& analysis, const CandidateSpec& spec) {
  const bool is_adapted = spec.transform == TransformKind::kMixture ||
                          spec.transform == TransformKind::kInflatedMixture ||
                          (has_grid(static_cast<Periodization>(spec.variant)) &&
                           spec.transform == TransformKind::kProduct && is_grid_sufficient(analysis));
  return is_adapted ? 0 : compute_min_sample_count(analysis);
}

// CandidateSpec::variant is the Periodization.
class LatticeIntegrator final : public Integrator {
 public:
  LatticeIntegrator(const IntegratorContext& context, const CandidateSpec& spec,
                    const TransformedIntegrand& transformed, std::size_t index)
      : Integrator(context),
        sequence_(context, transformed, static_cast<Periodization>(spec.variant), static_cast<u32>(index),
                  get_min_sample_count(get_analysis(), spec)),
        precision_(context, transformed) {}

  [[nodiscard]] bool has_single_precision_samples() const override { return precision_.has_single_precision_samples(); }
  [[nodiscard]] const TransformedIntegrand* get_transformed_integrand() const override {
    return &sequence_.get_transformed_integrand();
  }
  [[nodiscard]] std::string get_description() const override {
    constexpr std::array kPointSets = {
        "shifted lattices with no periodising transform",  "shifted lattices with the tent transform",
        "shifted lattices with an adapted grid",           "shifted lattices with Korobov's second transform",
        "shifted lattices with Korobov's third transform", "scrambled Sobol points",
        "scrambled Sobol points with an adapted grid"};
    const TransformedIntegrand& transformed = *get_transformed_integrand();
    return fmt::format(
        "{}{}{}", kPointSets.at(static_cast<std::size_t>(sequence_.get_periodization())),
        transformed.is_mixture() ? ", and a mixture transform fitted to the peaks" : "",
        transformed.kind == TransformKind::kPreintegrated ? ", after preintegration along one variable" : "");
  }

  StepStatus step(const StoppingCriteria& criteria) override {
    if (!batch_) {
      if (precision_.needs_restart(get_estimate(), criteria)) sequence_.discard_samples();
      sequence_.prepare();
      SampleBatch batch = sequence_.plan_round(choose_initial_bits(criteria), limit_round_size(criteria));
      if (batch.get_evaluation_count() > criteria.remaining_evaluations) return StepStatus::kEvaluationLimit;
      batch_ = std::move(batch);
    }
    if (batch_->get_remaining_evaluations() > criteria.remaining_evaluations) return StepStatus::kEvaluationLimit;
    std::unique_ptr<SamplingKernel>& kernel = (*get_context().sampling_kernels)[get_transformed_integrand()];
    if (!kernel)
      kernel =
          get_backend().make_sampling_kernel(get_transformed_integrand()->integrand, sequence_.get_periodization());
    record_work(precision_.advance(*batch_, *kernel, sequence_.get_cost(), get_estimate(), criteria),
                sequence_.get_cost());
    if (!batch_->is_done()) return StepStatus::kInProgress;
    const auto batch_size = static_cast<double>(batch_->get_evaluation_count());
    const double weight_fraction = batch_size / (batch_size + sequence_.get_sample_count());
    const bool has_new_estimate = sequence_.accumulate_round(*batch_);
    batch_.reset();
    const Estimate estimate = precision_.finish_batch(sequence_.get_estimate(), weight_fraction);
    if (!has_new_estimate) return StepStatus::kInProgress;
    const StepStatus status = set_estimate(estimate);
    return precision_.is_limiting(get_estimate(), criteria) ? StepStatus::kPrecisionLimit : status;
  }

  [[nodiscard]] double estimate_remaining_work(const StoppingCriteria& criteria) const override {
    return std::max(sequence_.predict_total_work(criteria.get_tolerance(get_estimate())) - get_productive_work(), 0.0);
  }
  [[nodiscard]] double estimate_remaining_work_along(const StoppingCriteria& criteria,
                                                     const Integrator& reference) const override {
    return sequence_.predict_total_work(criteria.get_tolerance(get_estimate()), get_sequence(reference)) -
           get_productive_work();
  }
  [[nodiscard]] double get_productive_work() const override {
    return sequence_.get_sample_count() * sequence_.get_cost();
  }
  [[nodiscard]] double predict_work_at_next_estimate(const StoppingCriteria& criteria) const override {
    return sequence_.predict_work_after_next_round(choose_initial_bits(criteria));
  }
  [[nodiscard]] double get_asymptotic_order() const override { return sequence_.get_asymptotic_order(); }
  [[nodiscard]] bool has_pending_batch() const override { return batch_.has_value(); }
  void match_initial_size(const Integrator& incumbent) override {
    initial_sample_count_ = kInitialSizeFraction * get_sequence(incumbent).get_sample_count();
  }

  IntegratorSnapshot get_snapshot(const RegionFilter& /*filter*/, std::size_t /*max_box_count*/) override {
    const CancellationScope uncancellable(nullptr);
    sequence_.prepare();
    const std::optional<VegasGrid>& grid = sequence_.get_grid();
    IntegratorSnapshot snapshot =
        make_sampling_snapshot(*get_transformed_integrand(), sequence_.make_plan(0, sequence_.get_periodization()));
    if (grid) snapshot.lines = grid->get_edges();
    return snapshot;
  }

 private:
  static const LatticeSequence& get_sequence(const Integrator& candidate) {
    return static_cast<const LatticeIntegrator&>(candidate).sequence_;
  }

  void serialize_state(Archive& archive) override {
    if (archive.serialize_version(2) >= 2) archive("precision", precision_);
    archive("sequence", sequence_)("batch", batch_);
    if (!batch_) return;
    batch_->validate_shape(get_analysis().get_dimension(), get_analysis().get_output_count());
    sequence_.validate_round(*batch_);
  }

  // Returns the most samples that are of use in the next round.
  [[nodiscard]] double limit_round_size(const StoppingCriteria& criteria) const {
    return std::min(estimate_remaining_work(criteria) / sequence_.get_cost(),
                    static_cast<double>(criteria.remaining_evaluations));
  }

  // Returns log2 of the initial lattice size.
  [[nodiscard]] int choose_initial_bits(const StoppingCriteria& criteria) const {
    const double low_cost_sample_count = std::max(
        16 * get_backend().get_granularity().launch_overhead_cost / sequence_.get_cost(), initial_sample_count_);
    const double sample_count =
        std::min(std::max(low_cost_sample_count, 2048.0), static_cast<double>(criteria.remaining_evaluations) / 2);
    return std::clamp(static_cast<int>(std::log2(std::max(sample_count, 1.0))) - LatticeSequence::kShiftBits,
                      kMinPointBits, std::min(20, get_max_lattice_bits(get_analysis().get_dimension()) - 1));
  }

  LatticeSequence sequence_;
  PrecisionSelector precision_;
  std::optional<SampleBatch> batch_;
  double initial_sample_count_ = 0;
};

std::optional<Suitability> assess_lattice(const IntegratorContext& context) {
  const std::string& method = context.settings.method;
  if (method == "cubature") return Suitability{.rank = 30, .is_validation_only = true};
  if (method != "auto" && method != "qmc") return std::nullopt;
  return Suitability{30, context.transforms.get_analysis().is_smooth()
                             ? "quasi-random points are efficient in high dimensions"
                             : "quasi-random points tolerate non-smooth integrands in several dimensions"};
}

std::vector<CandidateSpec> propose_candidates(const IntegratorContext& context) {
  using enum TransformKind;
  const IntegrandAnalysis& analysis = context.transforms.get_analysis();
  const int dimension = analysis.get_dimension();
  const bool is_bounded = std::ranges::all_of(analysis.get_domain().axes, &DomainAxis::is_bounded);
  const bool is_peaked = analysis.get_min_mode_volume() < 0.01 || !is_bounded;
  const bool has_pole = analysis.get_domain().may_have_point_pole;
  const bool prefer_grid = dimension > kMaxKorobov2Dimension + 2 && is_bounded && is_grid_sufficient(analysis) &&
                           context.transforms.get_product_transform().pilot.relative_effective_sample_size < 0.3;
  const bool has_mixture = (is_peaked || (has_pole && dimension <= kMaxPoleMixtureDimension)) &&
                           context.transforms.get_mixture_transform() != nullptr;
  std::vector<CandidateSpec> candidates;
  const auto add_if = [&](bool condition, TransformKind transform, Periodization periodization) {
    if (condition && context.transforms.get_transformed_integrand(transform) != nullptr)
      candidates.push_back({transform, static_cast<int>(periodization)});
  };
  const auto add_mixtures_if = [&](bool condition) {
    add_if(condition, kMixture, Periodization::kNone);
    add_if(condition && dimension <= kMaxKorobov3Dimension, kInflatedMixture, Periodization::kNone);
    add_if(condition, kMixture, Periodization::kTentGrid);
  };
  // Without a rewrite, the two transforms differ only in what is known about the kinks.
  const TransformedIntegrand* as_written = context.transforms.get_transformed_integrand(kAsWritten);
  const bool is_rewritten = as_written != nullptr && as_written->weighted_integrands !=
                                                         context.transforms.get_product_transform().weighted_integrands;
  const TransformKind plain = as_written != nullptr && !is_rewritten ? kAsWritten : kProduct;
  const bool is_split_smooth = !analysis.get_domain().has_interior_discontinuity;
  add_if(prefer_grid, kProduct, Periodization::kTentGrid);
  add_mixtures_if(has_mixture && is_peaked);
  add_if(dimension <= 3 && analysis.is_smooth(), kProduct, Periodization::kKorobov3);
  add_if(true, kPreintegrated, Periodization::kTent);
  add_if(is_rewritten, kAsWritten, Periodization::kTent);
  add_if(true, plain, Periodization::kTent);
  add_if(true, kPreintegrated, Periodization::kNet);
  add_if(true, as_written != nullptr ? kAsWritten : kProduct, Periodization::kNet);
  add_if(!prefer_grid, is_rewritten && !is_split_smooth ? kAsWritten : plain, Periodization::kTentGrid);
  add_if(true, as_written != nullptr ? kAsWritten : kProduct, Periodization::kNetGrid);
  add_if(is_peaked, kProduct, Periodization::kNone);
  add_if(dimension <= kMaxKorobov2Dimension && (is_split_smooth || dimension <= 4), kProduct, Periodization::kKorobov2);
  add_if(dimension <= kMaxKorobov3Dimension, kPreintegrated, Periodization::kKorobov2);
  add_if(dimension > 3 && dimension <= kMaxKorobov3Dimension && analysis.is_smooth(), kProduct,
         Periodization::kKorobov3);
  add_mixtures_if(has_mixture && !is_peaked);
  return candidates;
}

std::unique_ptr<Integrator> create_integrator(const IntegratorContext& context, const CandidateSpec& spec,
                                              std::size_t index) {
  const TransformedIntegrand* transformed = context.transforms.get_transformed_integrand(spec.transform);
  validate_record(transformed != nullptr && static_cast<Periodization>(spec.variant) <= Periodization::kNetGrid,
                  "spec");
  return std::make_unique<LatticeIntegrator>(context, spec, *transformed, index);
}

}  // namespace

const MethodDescriptor kLatticeMethod = {
    "lattice", "qmc", ErrorModel::kRandomized, assess_lattice, propose_candidates, create_integrator};

}  // namespace orthant
