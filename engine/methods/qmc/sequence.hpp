// One extensible lattice sequence or digital net for a fixed variable transform and periodization. Its size doubles on
// demand.
#pragma once

#include "methods/sampling.hpp"
#include "methods/vegas/grid.hpp"

namespace orthant {

class LatticeSequence {
 public:
  static constexpr int kShiftBits = 4;

  // sequence_index selects a random stream for the shifts that no other sequence uses. The estimate is unreliable with
  // fewer than min_sample_count samples.
  LatticeSequence(const IntegratorContext& context, const TransformedIntegrand& transformed,
                  Periodization periodization, u32 sequence_index, double min_sample_count);

  // Ranks the axes and builds the net, once. It must precede the plans.
  void prepare();
  [[nodiscard]] SamplePlan make_plan(u32 stream, Periodization periodization) const;
  // Returns the next round: a training pass, an initial lattice with 2^initial_bits points, a doubling, or additional
  // shifts. Those are enough to fill a step of the back end, if `max_sample_count` allows.
  [[nodiscard]] SampleBatch plan_round(int initial_bits, double max_sample_count) const;
  // Throws CorruptRecord unless `batch` can be the next round.
  void validate_round(const SampleBatch& batch) const;
  // Accumulates the sums of a completed `batch`. Returns whether the estimate changed.
  bool accumulate_round(const SampleBatch& batch);

  // Returns to the state before the first lattice, and keeps the grid.
  void discard_samples();

  void serialize(Archive& archive);

  [[nodiscard]] const TransformedIntegrand& get_transformed_integrand() const { return transformed_; }
  [[nodiscard]] Periodization get_periodization() const { return periodization_; }
  [[nodiscard]] const std::optional<VegasGrid>& get_grid() const { return grid_; }
  [[nodiscard]] const Estimate& get_estimate() const { return estimate_; }
  [[nodiscard]] double get_cost() const { return cost_; }
  [[nodiscard]] double get_sample_count() const {
    return std::ldexp(static_cast<double>(get_completed_shift_count()), log2_point_count_);
  }
  // These return the cumulative work at the end of the next round, and when the error reaches `tolerance`.
  [[nodiscard]] double predict_work_after_next_round(int initial_bits) const;
  [[nodiscard]] double predict_total_work(double tolerance) const;
  // Like the overload above, but assumes that the error will follow that of `reference`, a sequence with more points.
  // Convergence rates measured at small sizes are too low.
  [[nodiscard]] double predict_total_work(double tolerance, const LatticeSequence& reference) const;
  // Returns the exponent p of the asymptotic error decay n^-p in the sample count n, for a smooth integrand.
  [[nodiscard]] double get_asymptotic_order() const;
  // Returns the observed exponent of the error decay.
  [[nodiscard]] double estimate_convergence_rate() const;

 private:
  struct OutputState {
    std::vector<double> sums;  // One sum per shift.
    double abs_sum = 0;
    TailIndexEstimator tail_estimator;
    double last_error = 0;  // The error after the last doubling.

    void serialize(auto& archive) {
      archive("sums", sums)("abs_sum", abs_sum)("tail_estimator", tail_estimator)("last_error", last_error);
    }
  };

  [[nodiscard]] bool is_training() const { return grid_ && completed_training_rounds_ < kTrainingRoundCount; }
  [[nodiscard]] std::size_t get_completed_shift_count() const { return outputs_[0].sums.size(); }
  void update_estimate();

  static constexpr int kTrainingRoundCount = 3;

  IntegratorContext context_;
  const TransformedIntegrand& transformed_;
  Periodization periodization_;
  u32 stream_;
  double min_sample_count_;
  double cost_;
  std::vector<int> axis_ranks_;  // The component of the generator, or the dimension of the net, of each axis.
  std::vector<NetAxis> net_;
  std::optional<VegasGrid> grid_;
  int completed_training_rounds_ = 0;
  double sample_scale_;
  int log2_point_count_ = 0;
  std::size_t shifts_per_round_ = 1 << kShiftBits;
  std::vector<OutputState> outputs_;
  std::vector<double> error_history_;  // The error after each doubling.
  Estimate estimate_;
};

}  // namespace orthant
