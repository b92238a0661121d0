// The statistics that the sampling methods need of a range of tasks. Adjacent ranges merge, so a rank exchanges, and a
// checkpoint stores, an amount of data that does not grow with the number of tasks.
#pragma once

#include <span>

#include "primitives/sample_plan.hpp"

namespace orthant {

class Archive;

// Keeps the largest of the positive values that it is given.
class LargestValues {
 public:
  static constexpr std::size_t kCapacity = 24;

  void add(double value) {
    if (value > threshold_) insert(value);
  }
  // Returns them in descending order.
  [[nodiscard]] const std::vector<double>& get_values() const { return values_; }
  void serialize(auto& archive) { archive("largest_samples", values_)("threshold", threshold_); }

 private:
  void insert(double value);

  std::vector<double> values_;
  double threshold_ = 0;
};

// Over the tasks of one group of a SamplePlan, for one output.
struct GroupSums {
  double task_count = 0;
  double sum = 0;
  double sum_correction = 0;  // The rounding error of `sum`.
  double abs_sum = 0;
  double squared_deviation_sum = 0;  // Of the tasks' sums from their mean. It is kept only for strata.

  [[nodiscard]] double get_sum() const { return sum + sum_correction; }
};

class SampleSummary {
 public:
  explicit SampleSummary(std::size_t output_count = 1) : largest_samples_(output_count) {}
  // `sums` has the entries of each task's outputs, from `first_task` on.
  SampleSummary(const SamplePlan& plan, std::size_t first_task, std::span<const TaskSums> sums,
                std::size_t output_count);

  // `next` must cover the tasks that directly follow.
  void append(const SamplePlan& plan, const SampleSummary& next);

  [[nodiscard]] std::size_t get_output_count() const { return largest_samples_.size(); }
  [[nodiscard]] std::size_t get_group_count() const { return groups_.size() / get_output_count(); }
  [[nodiscard]] const GroupSums& get_group(std::size_t group, std::size_t output) const {
    return groups_[(group - first_group_) * get_output_count() + output];
  }
  // Returns the largest of the tasks' maxima of |sample|, each divided by the size of its group.
  [[nodiscard]] const std::vector<double>& get_largest_samples(std::size_t output) const {
    return largest_samples_[output].get_values();
  }
  // Returns the covariance matrix of the sum of the strata's mean task sums. It is empty for one output.
  [[nodiscard]] const std::vector<double>& get_covariance() const { return covariance_; }
  [[nodiscard]] bool is_finite() const;

  [[nodiscard]] std::vector<double> encode() const;
  // Reads one result of encode() from the start of `numbers`, and removes it.
  static SampleSummary decode(std::span<const double>& numbers, std::size_t output_count);
  // Requires that the range starts at task 0.
  void serialize(Archive& archive);

 private:
  void add_covariance(const SamplePlan& plan, std::size_t group, std::span<const double> deviations, double weight);

  std::size_t first_group_ = 0;
  std::vector<GroupSums> groups_;
  std::vector<LargestValues> largest_samples_;
  std::vector<double> covariance_;
};

}  // namespace orthant
