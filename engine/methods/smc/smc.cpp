#include "methods/smc/smc.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/archive.hpp"
#include "core/cancellation.hpp"
#include "methods/proposal_sampler.hpp"
#include "methods/smc/population_snapshot.hpp"
#include "methods/smc/proposal_selection.hpp"
#include "methods/smc/tempering.hpp"

namespace orthant {
namespace {

constexpr int kMinAutomaticSmcDimension = 3;
constexpr int kMaxSmcDimension = 256;
constexpr double kMaxConcentratedEfficiency = 0.1;  // Of the product transform's pilot sample.
constexpr double kMaxConcentratedVolume = 1e-3;

constexpr double kInitialSweepCost = 4e6;
constexpr double kMinInitialParticleCount = 512;
constexpr double kMaxInitialParticleCount = 2048;
constexpr double kMinBranchParticleCount = 64;
constexpr double kMaxCoordinateCount = 1 << 19;  // Of one population. It bounds the memory.
constexpr double kMaxParticleCount = 1 << 15;
constexpr int kMaxRoundCount = 8;
constexpr int kMaxEmptyRoundCount = 3;
constexpr double kTypicalSweepCount = 80;  // Of one round.
constexpr int kInitialLatticeBits = 9;
constexpr u32 kFirstSmcSequence = 64;

// A region whose weights exceed the integral by the sample count over this has too few hits for the variance to show
// it.
constexpr double kMinRegionHitRatio = 300;
constexpr double kMaxUnsampledFraction = 0.03;
constexpr double kMinRefinedDivergence = 0.8;

// The rounding errors in the neck of a funnel vanish in non-centred coordinates.
bool needs_adaptive_precision(const TransformSet& transforms) {
  return transforms.uses_adaptive_precision() && !has_hierarchy(transforms);
}

// A round carries a new population to the target. The earlier rounds' particles place the proposal, and the new ones
// measure how much mass it misses. CandidateSpec::variant is the Centering.
class SmcIntegrator final : public Integrator {
 public:
  SmcIntegrator(const IntegratorContext& context, Centering centering) : Integrator(context), centering_(centering) {}

  [[nodiscard]] const TransformedIntegrand* get_transformed_integrand() const override { return nullptr; }
  [[nodiscard]] const TransformedIntegrand* get_event_proposal() const override {
    return sampler_ ? &sampler_->get_transformed_integrand() : nullptr;
  }
  [[nodiscard]] std::string get_description() const override {
    if (!selected_) return "sequential Monte Carlo";
    return fmt::format("importance sampling from {} Student-t components{}, placed by sequential Monte Carlo{}",
                       selected_->proposal.count_components(),
                       selected_->proposal.symmetries.empty() ? "" : " and their permutations",
                       target_->get_non_centered_count() > 0 ? " in non-centred coordinates" : "");
  }

  StepStatus step(const StoppingCriteria& criteria) override {
    if (get_work() == 0) {  // The scheduler can now compare the predicted work, before any is spent.
      record_work(0, 0);
      return StepStatus::kInProgress;
    }
    if (!target_) target_.emplace(get_transforms(), centering_);
    if (!is_exploring_ && needs_refinement(criteria)) start_round();
    if (!is_exploring_) return sample(criteria);
    return fresh_.size() < target_->get_branch_count() ? explore(criteria) : finish_round();
  }

  [[nodiscard]] double estimate_remaining_work(const StoppingCriteria& criteria) const override {
    if (get_estimate().has_finite_error()) {
      const double ratio = criteria.get_error_ratio(get_estimate());
      const double sampling_work =
          estimate_work_ * std::max(ratio * ratio - 1, get_estimate().is_reliable() ? 0.0 : 4.0);
      // A refinement is expected to halve the error.
      return std::min(sampling_work, 4 * get_work() + sampling_work / 4);
    }
    const double sample_count = std::min(op::square(3 / std::max(criteria.relative_tolerance, 1e-12)), 1e18);
    const double planned_work = 2 * kTypicalSweepCount * count_particles() * get_particle_cost();
    return std::max(planned_work - get_work(), get_work() / 4) + sample_count * get_particle_cost();
  }
  [[nodiscard]] double predict_work_at_next_estimate(const StoppingCriteria& /*criteria*/) const override {
    return get_estimate().has_finite_error() ? 2 * get_work()
                                             : kTypicalSweepCount * count_particles() * get_particle_cost();
  }
  [[nodiscard]] bool has_pending_batch() const override {
    return get_work() > 0 && (!get_estimate().has_finite_error() || is_exploring_ || sampler_->has_pending_batch()) &&
           (round_ <= kMaxEmptyRoundCount || sampler_);
  }

  IntegratorSnapshot get_snapshot(const RegionFilter& /*filter*/, std::size_t /*max_box_count*/) override {
    const CancellationScope uncancellable(nullptr);
    if (!target_) target_.emplace(get_transforms(), centering_);
    IntegratorSnapshot snapshot =
        !is_exploring_ ? make_proposal_snapshot(*target_, selected_->proposal, sampler_->get_transformed_integrand())
                       : make_particle_snapshot(*target_, population_, fresh_);
    snapshot.transformed_integrand = &get_transforms().get_product_transform();
    return snapshot;
  }

 private:
  void serialize_state(Archive& archive) override {
    archive.serialize_version(1);
    archive("round", round_)("is_exploring", is_exploring_)("population", population_)("fresh", fresh_)("pool", pool_);
    archive("selected", selected_)("sampler_round", sampler_round_)("estimate_work", estimate_work_);
    archive("round_start_work", round_start_work_)("round_work", round_work_);
    if (archive.is_reading() && get_work() > 0) {
      target_.emplace(get_transforms(), centering_);
      validate_state();
      if (selected_) sampler_ = make_sampler(selected_->proposal, sampler_round_);
    }
    validate_record(sampler_ || (is_exploring_ && !selected_), "selected");
    if (sampler_) archive("sampler", *sampler_);
  }

  void validate_state() const {
    const int dimension = target_->get_dimension();
    const auto is_valid = [&](const ParticleSet& set) {
      return !is_finite(set.log_mass) ||
             (set.points.get_row_count() > 0 && std::cmp_equal(set.points.get_column_count(), dimension));
    };
    validate_record(
        round_ >= 0 && round_ <= kMaxRoundCount && (!population_ || population_->has_dimension(dimension)) &&
            fresh_.size() <= target_->get_branch_count() && std::ranges::all_of(fresh_, is_valid) &&
            (pool_.empty() || pool_.size() == target_->get_branch_count()) && std::ranges::all_of(pool_, is_valid),
        "population");
    validate_record(!selected_ || (selected_->proposal.is_valid(dimension) &&
                                   selected_->held_out.masses.size() == selected_->held_out.log_weights.size()),
                    "selected");
  }

  // The cost of a value, a gradient and a move. It is known before the target is built.
  [[nodiscard]] double get_particle_cost() const {
    const int dimension = get_analysis().get_dimension();
    return 3 * get_transforms().get_product_transform().integrand->program.get_cost() + 200 +
           dimension * (60 + 2 * std::min(dimension, 40));
  }

  // The first two rounds have the same size, and then it doubles.
  [[nodiscard]] double count_particles() const {
    const double initial_count =
        std::clamp(kInitialSweepCost / get_particle_cost(), kMinInitialParticleCount, kMaxInitialParticleCount);
    return std::min({std::ldexp(initial_count, std::max(round_ - 1, 0)), kMaxParticleCount,
                     kMaxCoordinateCount / get_analysis().get_dimension()});
  }

  [[nodiscard]] TemperedPopulation make_population() const {
    const std::size_t branch = fresh_.size();
    const auto branch_count = static_cast<double>(target_->get_branch_count());
    const double fraction =
        pool_.empty() ? 1 / branch_count : (compute_mass_fractions(pool_)[branch] + 1 / branch_count) / 2;
    const double count =
        std::max(count_particles() * fraction, std::min(kMinBranchParticleCount * (1 + round_ / 2), count_particles()));
    const u64 stream = (branch * (kMaxRoundCount + 1) + round_) * 2 + static_cast<u64>(centering_);
    return {target_->get_dimension(), branch,
            static_cast<std::size_t>(round_up_to_lanes(static_cast<std::size_t>(count))),
            1.5 + 0.75 * std::max(round_ - 1, 0), get_seed() * 0x9e3779b97f4a7c15 + stream};
  }

  StepStatus explore(const StoppingCriteria& criteria) {
    if (!population_) population_ = make_population();
    if (population_->get_particle_count() > criteria.remaining_evaluations) return StepStatus::kEvaluationLimit;
    if (!evaluator_) evaluator_ = get_backend().make_batch_evaluator(target_->get_branch_integrand());
    double other_log_mass = -infinity();
    for (const std::vector<ParticleSet>* sets : {&fresh_, &pool_}) {
      for (const ParticleSet& set : *sets) other_log_mass = std::max(other_log_mass, set.log_mass);
    }
    const bool has_new_stage = population_->step(*evaluator_, other_log_mass);
    record_work(population_->get_particle_count(), get_particle_cost());
    if (population_->is_done()) {
      fresh_.push_back(population_->get_result());
      population_.reset();
    }
    return has_new_stage && !get_estimate().has_finite_error() ? StepStatus::kNewEstimate : StepStatus::kInProgress;
  }

  static bool has_mass(std::span<const ParticleSet> sets) {
    return std::ranges::any_of(sets, [](const ParticleSet& set) { return is_finite(set.log_mass); });
  }

  [[nodiscard]] std::unique_ptr<ProposalSampler> make_sampler(const Proposal& proposal, int round) const {
    const auto graph = std::make_shared<Graph>();
    return std::make_unique<ProposalSampler>(get_context(), graph, target_->make_weighted_integrand(proposal, *graph),
                                             Periodization::kTent,
                                             kFirstSmcSequence + 2 * round + static_cast<u32>(centering_));
  }

  StepStatus finish_round() {
    const bool can_fit = has_mass(pool_) && has_mass(fresh_);
    if (!can_fit && !sampler_ && round_ >= kMaxEmptyRoundCount) {
      set_estimate({.reliability_issue = Diagnostic{DiagnosticCode::kAllSamplesZero}});
      return StepStatus::kNotApplicable;
    }
    if (can_fit) {
      SelectedProposal selected = select_proposal(*target_, pool_, fresh_);
      sampler_ = make_sampler(selected.proposal, round_);
      selected_ = std::move(selected);
      sampler_round_ = round_;
    }
    pool_.resize(fresh_.size());
    for (std::size_t k = 0; k < fresh_.size(); ++k) add_to_pool(std::move(fresh_[k]), pool_[k]);
    fresh_.clear();
    round_work_ = get_work() - std::exchange(round_start_work_, get_work());
    is_exploring_ = false;
    if (!sampler_) start_round();
    return StepStatus::kInProgress;
  }

  // Keeps at most as many old particles as new ones, so that the pool does not grow without bound.
  static void add_to_pool(ParticleSet fresh, ParticleSet& pool) {
    if (!is_finite(fresh.log_mass)) return;
    const std::size_t old_count =
        is_finite(pool.log_mass) ? std::min(pool.points.get_row_count(), fresh.points.get_row_count()) : 0;
    for (std::size_t k = 0; k < old_count; ++k)
      fresh.points.append(pool.points[k * pool.points.get_row_count() / old_count]);
    if (old_count > 0) fresh.log_mass = std::max(fresh.log_mass, pool.log_mass);
    pool = std::move(fresh);
  }

  void start_round() {
    ++round_;
    is_exploring_ = true;
    round_start_work_ = get_work();
  }

  // Returns whether the next round is likely to save more work than it costs.
  [[nodiscard]] bool needs_refinement(const StoppingCriteria& criteria) const {
    const LatticeSequence& sequence = sampler_->get_sequence();
    const double sampling_work = get_work() - round_start_work_;
    if (round_ == kMaxRoundCount || sampler_->has_pending_batch() || !sequence.get_estimate().has_finite_error() ||
        sampling_work < round_work_ / 2)
      return false;
    const Estimate estimate = make_checked_estimate();
    if (!estimate.is_reliable()) return sampling_work > round_work_;
    const double divergence = selected_->held_out.compute_mean() - std::log(estimate.get_total_abs_integral());
    const double ratio = criteria.get_error_ratio(estimate);
    return sampling_work * ratio * ratio > 8 * round_work_ &&
           (divergence > kMinRefinedDivergence ||
            estimate.get_max_error() > 1.3 * sequence.get_estimate().get_max_error() ||
            sampling_work > 16 * round_work_);
  }

  // Adds to the error the mass that the held-out particles have where the samples hardly reach.
  [[nodiscard]] Estimate make_checked_estimate() const {
    const LatticeSequence& sequence = sampler_->get_sequence();
    Estimate estimate = sequence.get_estimate();
    const double unsampled_fraction = selected_->held_out.compute_fraction_above(
        estimate.get_total_abs_integral() * sequence.get_sample_count() / kMinRegionHitRatio);
    for (ComponentEstimate& component : estimate.components)
      component.error += (unsampled_fraction + estimate_unresolved_fraction(get_analysis())) * component.abs_integral;
    if (unsampled_fraction > kMaxUnsampledFraction)
      estimate.reliability_issue = {DiagnosticCode::kUnsampledMass, {100 * unsampled_fraction}};
    return estimate;
  }

  StepStatus sample(const StoppingCriteria& criteria) {
    const LatticeSequence& sequence = sampler_->get_sequence();
    const auto [status, evaluation_count] = sampler_->advance(kInitialLatticeBits, criteria.remaining_evaluations);
    if (evaluation_count > 0) record_work(evaluation_count, sequence.get_cost());
    if (status != StepStatus::kNewEstimate) return status;
    Estimate estimate = make_checked_estimate();
    // An earlier proposal's estimate stays until this one is better, or contradicts it.
    const Estimate& earlier = get_estimate();
    if (earlier.is_reliable() && estimate.agrees_with(earlier, 1) &&
        estimate_work_ > sequence.get_sample_count() * sequence.get_cost() &&
        (!estimate.is_reliable() || estimate.get_max_error() > earlier.get_max_error()))
      return StepStatus::kInProgress;
    estimate_work_ = sequence.get_sample_count() * sequence.get_cost();
    return set_estimate(std::move(estimate));
  }

  Centering centering_;
  std::optional<SmcTarget> target_;
  std::unique_ptr<BatchEvaluator> evaluator_;
  int round_ = 0;
  bool is_exploring_ = true;
  std::optional<TemperedPopulation> population_;
  std::vector<ParticleSet> fresh_;  // The branches that this round has finished.
  std::vector<ParticleSet> pool_;   // One entry per branch, from the earlier rounds.
  std::optional<SelectedProposal> selected_;
  std::unique_ptr<ProposalSampler> sampler_;  // It samples `selected_`.
  int sampler_round_ = 0;
  double estimate_work_ = 0;     // The sampling work behind get_estimate().
  double round_start_work_ = 0;  // get_work() when the exploration or the sampling began.
  double round_work_ = 0;        // Of the last exploration.
};

std::optional<Suitability> assess_smc(const IntegratorContext& context) {
  constexpr int kRank = 80;
  const IntegrandAnalysis& analysis = context.transforms.get_analysis();
  const int dimension = analysis.get_dimension();
  if (context.settings.method == "smc") {
    if (needs_adaptive_precision(context.transforms))
      throw InputError("the formula needs higher precision than the method smc has; use the method auto");
    if (dimension > kMaxSmcDimension)
      throw InputError(fmt::format("the method smc takes at most {} variables, and the problem has {}",
                                   kMaxSmcDimension, dimension));
    return Suitability{kRank};
  }
  const bool is_concentrated =
      context.transforms.get_product_transform().pilot.relative_effective_sample_size < kMaxConcentratedEfficiency ||
      analysis.exceeds_mode_limit() || analysis.get_min_mode_volume() < kMaxConcentratedVolume;
  if (context.settings.method != "auto" || !analysis.is_enabled() || !is_concentrated ||
      dimension < kMinAutomaticSmcDimension || dimension > kMaxSmcDimension ||
      needs_adaptive_precision(context.transforms))
    return std::nullopt;
  return Suitability{.rank = kRank, .checks_missing_modes = dimension > kMaxDenseRuleDimension};
}

std::vector<CandidateSpec> propose_smc_candidates(const IntegratorContext& context) {
  std::vector<CandidateSpec> candidates;
  if (has_hierarchy(context.transforms)) candidates.push_back({.variant = static_cast<int>(Centering::kNonCentered)});
  if (!context.transforms.uses_adaptive_precision())
    candidates.push_back({.variant = static_cast<int>(Centering::kCentered)});
  return candidates;
}

std::unique_ptr<Integrator> create_smc_integrator(const IntegratorContext& context, const CandidateSpec& spec,
                                                  std::size_t /*index*/) {
  validate_record(spec.variant == 0 || spec.variant == 1, "spec");
  return std::make_unique<SmcIntegrator>(context, static_cast<Centering>(spec.variant));
}

}  // namespace

const MethodDescriptor kSmcMethod = {
    "smc", "smc", ErrorModel::kRandomized, assess_smc, propose_smc_candidates, create_smc_integrator};

}  // namespace orthant
