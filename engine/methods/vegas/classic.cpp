#include "methods/vegas/classic.hpp"

#include "core/archive.hpp"
#include "methods/sampling.hpp"
#include "methods/vegas/classic_sampler.hpp"
#include "methods/vegas/iteration_average.hpp"
#include "methods/vegas/vegas.hpp"

namespace orthant {
namespace {

constexpr int kDefaultBinCount = 50;
constexpr double kDefaultAlpha = 0.5;
// Without Settings::vegas_points, the point count doubles with each iteration after those of the initial size.
constexpr u64 kInitialPointsPerAxis = 1000;
constexpr u64 kInitialSizeIterationCount = 10;
constexpr u64 kMaxAutomaticPointCount = 1 << 22;
constexpr u64 kMinIterationCount = 4;  // Before the run may stop.
constexpr u64 kMaxClassicBatchValueCount = 1 << 18;
constexpr double kHostCostPerAxis = 100;  // In units of Program::get_cost().

// The running mean of the samples of one output in one stratum (Welford, 1962).
struct StratumMoments {
  double mean = 0;
  double squared_deviation_sum = 0;
  double abs_sum = 0;
};

class ClassicVegas final : public Integrator {
 public:
  explicit ClassicVegas(const IntegratorContext& context)
      : Integrator(context),
        settings_(context.settings),
        transformed_(choose_vegas_transform(get_transforms())),
        sampler_(get_analysis().get_dimension(), settings_.vegas_bins > 0 ? settings_.vegas_bins : kDefaultBinCount),
        averages_(get_analysis().get_output_count()) {}

  [[nodiscard]] std::string get_description() const override {
    return transformed_.is_product() ? "classic VEGAS" : "classic VEGAS with a mixture transform fitted to the peaks";
  }
  [[nodiscard]] const TransformedIntegrand* get_transformed_integrand() const override { return &transformed_; }

  StepStatus step(const StoppingCriteria& criteria) override {
    if (sampled_count_ == sampler_.get_point_count()) {
      const u64 point_count = choose_point_count(criteria);
      if (point_count > criteria.remaining_evaluations) return StepStatus::kEvaluationLimit;
      start_iteration(point_count);
    }
    if (sampler_.get_point_count() - sampled_count_ > criteria.remaining_evaluations)
      return StepStatus::kEvaluationLimit;
    sample_batch();
    return sampled_count_ < sampler_.get_point_count() ? StepStatus::kInProgress : set_estimate(finish_iteration());
  }

  // The grid is the one that generated the latest points, since it is refined only when the next iteration starts.
  IntegratorSnapshot get_snapshot(const RegionFilter& /*filter*/, std::size_t /*max_region_count*/) override {
    IntegratorSnapshot snapshot{.transformed_integrand = &transformed_, .lines = sampler_.get_edges()};
    if (sampler_.get_point_count() == 0) return snapshot;
    snapshot.make_points = [sampler = sampler_, seed = get_seed(),
                            first_index = get_evaluation_count() - sampled_count_](std::size_t count) {
      const u64 point_count = sampler.get_point_count();
      UnitCubeSamples samples{Matrix(count, sampler.get_dimension()), {}};
      std::vector<int> bins(sampler.get_dimension());
      for (std::size_t k = 0; k < count; ++k) {
        const std::size_t stratum = sampler.find_stratum(k * point_count / count);
        samples.weights.push_back(sampler.generate_point(seed, first_index + k, stratum, samples.points[k], bins) /
                                  static_cast<double>(sampler.get_point_count(stratum)));
      }
      return samples;
    };
    return snapshot;
  }

 private:
  void serialize_state(Archive& archive) override {
    archive.serialize_version(1);
    archive("sampler", sampler_)("sampled_count", sampled_count_)("iteration_count", iteration_count_);
    archive("averages", averages_)("squared_sums", squared_sums_)("tail_estimators", tail_estimators_);
    archive("stratum_weights", stratum_weights_)("scaled_covariance", scaled_covariance_);
    archive.serialize_table("moments", moments_, "mean", &StratumMoments::mean, "squared_deviation_sum",
                            &StratumMoments::squared_deviation_sum, "abs_sum", &StratumMoments::abs_sum);
    const std::size_t output_count = get_analysis().get_output_count();
    const bool is_started = sampler_.get_point_count() > 0;
    validate_record(averages_.size() == output_count && sampled_count_ <= sampler_.get_point_count() &&
                        moments_.size() == sampler_.get_stratum_count() * output_count &&
                        tail_estimators_.size() == (is_started ? output_count : 0) &&
                        squared_sums_.size() == (is_started ? get_total_bin_count() : 0) &&
                        (scaled_covariance_.empty() || scaled_covariance_.size() == output_count * output_count),
                    "moments");
  }

  [[nodiscard]] std::size_t get_total_bin_count() const {
    return static_cast<std::size_t>(sampler_.get_dimension()) * sampler_.get_bin_count();
  }

  [[nodiscard]] u64 choose_point_count(const StoppingCriteria& criteria) const {
    if (settings_.vegas_points > 0) return settings_.vegas_points;
    if (iteration_count_ == 0)
      return std::clamp<u64>(criteria.remaining_evaluations / kInitialSizeIterationCount, 2,
                             kInitialPointsPerAxis * sampler_.get_dimension());
    const u64 previous_count = sampler_.get_point_count();
    const bool should_double = iteration_count_ >= kInitialSizeIterationCount &&
                               2 * previous_count <= std::min(kMaxAutomaticPointCount, criteria.remaining_evaluations);
    return should_double ? 2 * previous_count : previous_count;
  }

  void start_iteration(u64 point_count) {
    if (iteration_count_ > 0) sampler_.refine_grid(squared_sums_, settings_.vegas_alpha.value_or(kDefaultAlpha));
    sampler_.allocate_points(point_count, stratum_weights_);
    sampled_count_ = 0;
    squared_sums_.assign(get_total_bin_count(), 0);
    moments_.assign(sampler_.get_stratum_count() * averages_.size(), {});
    tail_estimators_.assign(averages_.size(), {});
    scaled_covariance_.clear();
  }

  void sample_batch() {
    const std::size_t dimension = sampler_.get_dimension();
    const std::size_t output_count = averages_.size();
    const double cost = transformed_.integrand->get_cost() + kHostCostPerAxis * sampler_.get_dimension();
    const std::size_t count = std::min<u64>(
        {sampler_.get_point_count() - sampled_count_, kMaxClassicBatchValueCount / (dimension + output_count),
         static_cast<u64>(1 + get_backend().get_granularity().max_step_cost / cost)});
    std::vector<double> points(dimension * count);
    std::vector<int> bins(dimension * count);
    std::vector<double> jacobians(count);
    std::vector<double> point(dimension);
    for_each_point(count, [&](std::size_t k, std::size_t stratum, u64 /*index_in_stratum*/) {
      jacobians[k] = sampler_.generate_point(get_seed(), get_evaluation_count() + k, stratum, point,
                                             std::span(bins).subspan(k * dimension, dimension));
      for (std::size_t axis = 0; axis < dimension; ++axis) points[axis * count + k] = point[axis];
    });
    if (!evaluator_) evaluator_ = get_backend().make_batch_evaluator(transformed_.integrand);
    std::vector<double> values(output_count * count);
    evaluator_->evaluate(points, values);

    std::vector<double> deviations(output_count);
    for_each_point(count, [&](std::size_t k, std::size_t stratum, u64 index_in_stratum) {
      const double weight = 1 / static_cast<double>(sampler_.get_point_count(stratum) * sampler_.get_stratum_count());
      const double inverse_count = 1 / static_cast<double>(index_in_stratum + 1);
      double squared_sum = 0;
      for (std::size_t output = 0; output < output_count; ++output) {
        const double sample = values[output * count + k] * jacobians[k];
        StratumMoments& moments = moments_[stratum * output_count + output];
        deviations[output] = sample - moments.mean;
        moments.mean += deviations[output] * inverse_count;
        moments.squared_deviation_sum += deviations[output] * (sample - moments.mean);
        moments.abs_sum += std::abs(sample);
        tail_estimators_[output].add(std::abs(sample) * weight);
        squared_sum += sample * sample * weight;
      }
      add_outer_product(scaled_covariance_, deviations, (1 - inverse_count) * weight * weight);
      for (std::size_t axis = 0; axis < dimension; ++axis)
        squared_sums_[axis * sampler_.get_bin_count() + bins[k * dimension + axis]] += squared_sum;
    });
    sampled_count_ += count;
    record_work(count, cost);
  }

  // Calls visit(k, stratum, index_in_stratum) for the next `count` points of the iteration.
  void for_each_point(std::size_t count, const auto& visit) const {
    std::size_t stratum = 0;
    u64 index_in_stratum = sampled_count_;
    for (std::size_t k = 0; k < count; ++k, ++index_in_stratum) {
      while (index_in_stratum >= sampler_.get_point_count(stratum))
        index_in_stratum -= sampler_.get_point_count(stratum++);
      visit(k, stratum, index_in_stratum);
    }
  }

  // Adds each stratum's variance to `stratum_weights_`.
  IterationAverage::Entry sum_strata(std::size_t output) {
    IterationAverage::Entry entry{0, 0, 0, 1, static_cast<double>(sampler_.get_point_count())};
    const double volume = 1 / static_cast<double>(sampler_.get_stratum_count());
    double satterthwaite_sum = 0;
    for (std::size_t stratum = 0; stratum < sampler_.get_stratum_count(); ++stratum) {
      const StratumMoments& moments = moments_[stratum * averages_.size() + output];
      const auto count = static_cast<double>(sampler_.get_point_count(stratum));
      const double variance = volume * volume * moments.squared_deviation_sum / (count - 1) / count;
      entry.value += volume * moments.mean;
      entry.abs_integral += volume * moments.abs_sum / count;
      entry.variance += variance;
      satterthwaite_sum += variance * variance / (count - 1);
      stratum_weights_[stratum] += variance * count;
    }
    if (satterthwaite_sum > 0) entry.degrees_of_freedom = entry.variance * entry.variance / satterthwaite_sum;
    return entry;
  }

  // Only the later half of the samples counts, since an iteration on a grid that has not adapted may underestimate
  // both the integral and its variance.
  Estimate finish_iteration() {
    Estimate result;
    stratum_weights_.assign(sampler_.get_stratum_count(), 0);
    for (std::size_t output = 0; output < averages_.size(); ++output) {
      IterationAverage& average = averages_[output];
      average.add(sum_strata(output));
      average.retain_latest(static_cast<double>(get_evaluation_count()) / 2);
      result.components.push_back(average.estimate_component(result));
      tail_estimators_[output].inflate_error(
          result.components.back(), result.reliability_issue,
          static_cast<double>(sampler_.get_point_count()) / average.get_sample_count(),
          may_sample_non_smooth_locus(get_analysis(), transformed_),
          get_unsampled_peak(get_transforms(), transformed_, average.get_sample_count()) /
              static_cast<double>(sampler_.get_point_count()));
    }
    for (double& weight : stratum_weights_)
      weight = std::pow(weight, settings_.vegas_beta.value_or(kStratumDamping) / 2);
    result.set_correlation(scaled_covariance_);
    result.is_warm_up = ++iteration_count_ < kMinIterationCount;
    if (transformed_.is_product())
      require_min_sample_count(get_analysis(), static_cast<double>(get_evaluation_count()), result);
    return result;
  }

  const Settings& settings_;
  const TransformedIntegrand& transformed_;
  ClassicSampler sampler_;
  std::unique_ptr<BatchEvaluator> evaluator_;
  std::vector<IterationAverage> averages_;  // One per output.
  std::vector<double> stratum_weights_;     // For each stratum, its standard deviation to the power beta.
  u64 iteration_count_ = 0;

  // The state of the current iteration.
  u64 sampled_count_ = 0;
  std::vector<double> squared_sums_;     // One row of bins per axis.
  std::vector<StratumMoments> moments_;  // One row of outputs per stratum.
  std::vector<TailIndexEstimator> tail_estimators_;
  std::vector<double> scaled_covariance_;  // Proportional to the covariance matrix of the outputs.
};

std::optional<Suitability> assess_classic_vegas(const IntegratorContext& context) {
  return uses_classic_vegas(context.settings) ? assess_vegas(context) : std::nullopt;
}

}  // namespace

const MethodDescriptor kClassicVegasMethod = {"classic-vegas",      "vegas", ErrorModel::kRandomized,
                                              assess_classic_vegas, nullptr, create_sole_integrator<ClassicVegas>};

}  // namespace orthant
