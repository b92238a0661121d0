#include "methods/channels/channels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/archive.hpp"
#include "methods/channels/channel_set.hpp"
#include "methods/proposal_sampler.hpp"
#include "transforms/mode_samples.hpp"

namespace orthant {
namespace {

constexpr int kMinAutomaticChannelDimension = 3;
constexpr int kMaxAutomaticChannelDimension = 32;
constexpr double kMaxAutomaticChannelCost = 2e4;
constexpr double kMaxStartupWork = 1e9;
constexpr double kChannelConvergenceRate = 0.65;
constexpr u32 kFirstChannelSequence = 128;
// A channel that is far from the tolerance starts again, with a grid that is trained on more points.
constexpr std::array kInitialBitsByGeneration = {8, 12};
constexpr double kRetrainingSampleCount = 1 << 16;
constexpr double kMinRetrainingErrorRatio = 4;
// A channel with less of the integral may have heavy tails, if its error is multiplied by the factor.
constexpr double kMaxMinorChannelFraction = 0.05;
constexpr double kMinorChannelErrorFactor = 2;
constexpr double kMinModeHitCount = 30;
constexpr int kModeProbeCount = 8;

class ChannelIntegrator final : public Integrator {
 public:
  using Integrator::Integrator;

  [[nodiscard]] const TransformedIntegrand* get_transformed_integrand() const override { return nullptr; }
  [[nodiscard]] std::string get_description() const override {
    return fmt::format("scrambled Sobol points in {} channel{} along the formula's resonances", channels_.size(),
                       channels_.size() == 1 ? "" : "s");
  }

  StepStatus step(const StoppingCriteria& criteria) override {
    prepare();
    if (!channels_[active_index_].sampler->has_pending_batch()) choose_channel(criteria);
    Channel& channel = channels_[active_index_];
    ProposalSampler::Progress progress{};
    try {
      progress = channel.sampler->advance(kInitialBitsByGeneration[channel.generation], criteria.remaining_evaluations);
    } catch (const UndefinedSample&) {
      // An offset can be undefined where the formula is not. The other methods report an undefined formula.
      if (get_context().settings.method != "auto") throw;
      set_estimate({});
      return StepStatus::kNotApplicable;
    }
    const LatticeSequence& sequence = channel.sampler->get_sequence();
    if (progress.evaluation_count > 0) record_work(progress.evaluation_count, sequence.get_cost());
    if (progress.status != StepStatus::kNewEstimate) return progress.status;
    if (sequence.get_estimate().is_warm_up) return StepStatus::kInProgress;
    channel.estimate = sequence.get_estimate();
    const auto has_estimate = [](const Channel& other) { return !other.estimate.components.empty(); };
    return std::ranges::all_of(channels_, has_estimate) ? set_estimate(combine_channels()) : StepStatus::kInProgress;
  }

  // The first estimate is cheap, and the other methods cannot follow the resonances.
  [[nodiscard]] double estimate_remaining_work(const StoppingCriteria& criteria) const override {
    if (!get_estimate().has_finite_error()) return get_work() < kMaxStartupWork ? get_work() / 2 : infinity();
    const double ratio = criteria.get_error_ratio(get_estimate());
    return get_work() *
           std::max(std::pow(ratio, 1 / kChannelConvergenceRate) - 1, get_estimate().is_reliable() ? 0.0 : 2.0);
  }

  IntegratorSnapshot get_snapshot(const RegionFilter& /*filter*/, std::size_t /*max_box_count*/) override {
    std::vector<std::pair<std::shared_ptr<const Integrand>, std::vector<GridBin>>> maps;
    for (const Channel& channel : channels_)
      maps.emplace_back(channel.sampler->get_transformed_integrand().integrand,
                        channel.sampler->get_sequence().get_grid()->get_bins());
    IntegratorSnapshot snapshot{.transformed_integrand =
                                    maps.empty() ? nullptr : &get_transforms().get_product_transform()};
    snapshot.population_summary = fmt::format("samples of {} channel{}", maps.size(), maps.size() == 1 ? "" : "s");
    snapshot.make_population = [maps = std::move(maps)](std::size_t count) {
      Population all;
      for (const auto& [integrand, grid] : maps) {
        const Population part = sample_population(*integrand, count / maps.size() + 1, grid);
        for (std::size_t row = 0; row < part.weights.size(); ++row) all.points.append(part.points[row]);
        all.weights.insert(all.weights.end(), part.weights.begin(), part.weights.end());
      }
      return all;
    };
    return snapshot;
  }

 private:
  struct Channel {
    std::size_t generation = 0;
    std::unique_ptr<ProposalSampler> sampler = {};
    Estimate estimate = {};  // It may be that of the previous generation.
  };

  void serialize_state(Archive& archive) override {
    archive.serialize_version(1);
    const Archive records = archive.get_field("channels");
    const std::size_t count = records.serialize_size(channels_.size());
    if (count == 0) return;
    prepare();
    if (count != channels_.size()) throw ObsoleteRecord("the stored estimate has other channels");
    for (std::size_t index = 0; index < count; ++index) {
      Channel& channel = channels_[index];
      Archive record = records.get_item(index);
      record("generation", channel.generation)("estimate", channel.estimate);
      validate_record(channel.generation < kInitialBitsByGeneration.size(), "generation");
      validate_estimate(channel.estimate, get_analysis().get_output_count());
      if (archive.is_reading())
        channel.sampler = make_sampler(channel.sampler->get_transformed_integrand(), index, channel.generation);
      record("sampler", *channel.sampler);
    }
    archive("active_index", active_index_);
    validate_record(active_index_ < count, "active_index");
  }

  [[nodiscard]] std::unique_ptr<ProposalSampler> make_sampler(TransformedIntegrand transformed, std::size_t index,
                                                              std::size_t generation) const {
    return std::make_unique<ProposalSampler>(get_context(), graph_, std::move(transformed), Periodization::kNetGrid,
                                             static_cast<u32>(kFirstChannelSequence + 2 * index + generation));
  }

  void prepare() {
    if (!channels_.empty()) return;
    ChannelSet set(get_transforms());
    set.plan();
    graph_ = set.get_graph();
    std::vector<Channel> channels;
    for (std::size_t index = 0; index < set.get_channel_count(); ++index) {
      TransformedIntegrand transformed = set.make_channel_integrand(index);
      // The grid's training needs the scale of the samples.
      const std::vector<double> weights = sample_population(*transformed.integrand, 4 * kPilotSampleCount).weights;
      for (const double weight : weights)
        transformed.pilot.abs_integral += weight / static_cast<double>(weights.size());
      channels.push_back({0, make_sampler(std::move(transformed), index, 0)});
    }
    mode_weights_.clear();
    for (const ModeSamples& mode : sample_modes(get_transforms(), kModeProbeCount)) {
      std::vector<double> weights = set.estimate_weights(mode.points);
      std::erase_if(weights, [](double weight) { return !is_finite(weight); });
      std::ranges::sort(weights);
      if (!weights.empty()) mode_weights_.emplace_back(weights[weights.size() / 2], std::exp(mode.log_mass));
    }
    channels_ = std::move(channels);
  }

  // Chooses the channel in which more work reduces the squared error most.
  void choose_channel(const StoppingCriteria& criteria) {
    const auto get_priority = [](const Channel& channel) {
      const LatticeSequence& sequence = channel.sampler->get_sequence();
      if (!sequence.get_estimate().has_finite_error() || sequence.get_estimate().is_warm_up) return infinity();
      return op::square(channel.estimate.get_max_error()) * (channel.estimate.is_reliable() ? 1 : 8) /
             (sequence.get_sample_count() * sequence.get_cost());
    };
    active_index_ = std::ranges::max_element(channels_, {}, get_priority) - channels_.begin();
    Channel& channel = channels_[active_index_];
    if (channel.generation == 0 && channel.sampler->get_sequence().get_sample_count() >= kRetrainingSampleCount &&
        criteria.remaining_evaluations > 64 * kRetrainingSampleCount && get_estimate().has_finite_error() &&
        get_estimate().get_max_error() > kMinRetrainingErrorRatio * criteria.get_tolerance(get_estimate())) {
      channel.sampler = make_sampler(channel.sampler->get_transformed_integrand(), active_index_, 1);
      channel.generation = 1;
    }
  }

  [[nodiscard]] Estimate combine_channels() const {
    Estimate total{std::vector(get_analysis().get_output_count(), ComponentEstimate{.error = 0, .standard_error = 0})};
    const std::size_t output_count = total.components.size();
    double abs_integral = 0;
    double sample_count = 0;
    for (const Channel& channel : channels_) {
      abs_integral += channel.estimate.get_total_abs_integral();
      sample_count += channel.sampler->get_sequence().get_sample_count();
    }
    std::vector<double> covariance(output_count > 1 ? output_count * output_count : 0);
    for (const Channel& channel : channels_) {
      const Estimate& estimate = channel.estimate;
      if (estimate.reliability_issue &&
          estimate.get_total_abs_integral() + estimate.get_max_error() > kMaxMinorChannelFraction * abs_integral)
        total.reliability_issue = estimate.reliability_issue;
      for (std::size_t k = 0; k < output_count; ++k) {
        const ComponentEstimate& part = estimate.components[k];
        ComponentEstimate& sum = total.components[k];
        sum = {sum.value + part.value,
               std::hypot(sum.error, part.error * (estimate.reliability_issue ? kMinorChannelErrorFactor : 1)),
               sum.abs_integral + part.abs_integral,
               std::hypot(sum.standard_error.value_or(0), part.standard_error.value_or(0))};
      }
      for (std::size_t k = 0; k < estimate.correlation.size(); ++k)
        covariance[k] += estimate.correlation[k] * estimate.components[k / output_count].standard_error.value_or(0) *
                         estimate.components[k % output_count].standard_error.value_or(0);
    }
    total.set_correlation(covariance);
    // A mode of the analysis that no channel follows can hide between the samples.
    double unsampled_mass = 0;
    for (const auto& [weight, mass] : mode_weights_)
      unsampled_mass += weight * kMinModeHitCount > mass * sample_count && weight > 100 * abs_integral ? mass : 0;
    for (ComponentEstimate& component : total.components)
      component.error += 2 * unsampled_mass + estimate_unresolved_fraction(get_analysis()) * component.abs_integral;
    if (unsampled_mass > kMaxMinorChannelFraction * abs_integral)
      total.reliability_issue = {DiagnosticCode::kModesNotSampled};
    return total;
  }

  std::shared_ptr<Graph> graph_;
  std::vector<Channel> channels_;
  std::size_t active_index_ = 0;
  std::vector<std::pair<double, double>> mode_weights_;  // For each mode: a typical sample weight there, and its mass.
};

std::optional<Suitability> assess_channels(const IntegratorContext& context) {
  const TransformSet& transforms = context.transforms;
  if (context.settings.method == "channels") return Suitability{0};
  const int dimension = transforms.get_analysis().get_dimension();
  if (context.settings.method != "auto" || !transforms.get_analysis().is_enabled() ||
      transforms.uses_adaptive_precision() || dimension < kMinAutomaticChannelDimension ||
      dimension > kMaxAutomaticChannelDimension ||
      transforms.get_product_transform().integrand->get_cost() > kMaxAutomaticChannelCost ||
      !ChannelSet(transforms).has_oblique_resonance())
    return std::nullopt;
  return Suitability{dimension > kMaxDenseRuleDimension + 1 ? 2 : 75, "the formula is concentrated near a manifold"};
}

}  // namespace

const MethodDescriptor kChannelMethod = {"channels",      "channels", ErrorModel::kRandomized,
                                         assess_channels, nullptr,    create_sole_integrator<ChannelIntegrator>};

}  // namespace orthant
