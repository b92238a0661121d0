#include "primitives/sample_summary.hpp"

#include <algorithm>
#include <utility>

#include "core/archive.hpp"

namespace orthant {
namespace {

// Knuth's two-sum.
void add_compensated(GroupSums& sums, double term) {
  const double sum = sums.sum + term;
  const double rounded_term = sum - sums.sum;
  sums.sum_correction += (sums.sum - (sum - rounded_term)) + (term - rounded_term);
  sums.sum = sum;
}

}  // namespace

void LargestValues::insert(double value) {
  values_.insert(std::ranges::upper_bound(values_, value, std::greater()), value);
  if (values_.size() < kCapacity) return;
  values_.resize(kCapacity);
  threshold_ = values_.back();
}

SampleSummary::SampleSummary(const SamplePlan& plan, std::size_t first_task, std::span<const TaskSums> sums,
                             std::size_t output_count)
    : first_group_(plan.find_group(first_task)), largest_samples_(output_count) {
  std::vector<double> deviations(output_count);
  for (std::size_t group = first_group_, task = first_task; !sums.empty(); ++group) {
    const std::size_t count = std::min(plan.get_first_task(group + 1) - task, sums.size() / output_count);
    const double inverse_size = 1 / static_cast<double>(plan.get_group_size(group));
    for (std::size_t k = 0; k < output_count; ++k) {
      GroupSums total{static_cast<double>(count)};
      for (std::size_t i = k; i < count * output_count; i += output_count) {
        add_compensated(total, sums[i].sum);
        total.abs_sum += sums[i].abs_sum;
        largest_samples_[k].add(sums[i].max_abs_value * inverse_size);
      }
      const double mean = total.get_sum() / total.task_count;
      for (std::size_t i = k; !plan.strata.empty() && i < count * output_count; i += output_count)
        total.squared_deviation_sum += (sums[i].sum - mean) * (sums[i].sum - mean);
      groups_.push_back(total);
    }
    for (std::size_t i = 0; output_count > 1 && !plan.strata.empty() && i < count; ++i) {
      for (std::size_t k = 0; k < output_count; ++k)
        deviations[k] = sums[i * output_count + k].sum - get_group(group, k).get_sum() / static_cast<double>(count);
      add_covariance(plan, group, deviations, 1);
    }
    sums = sums.subspan(count * output_count);
    task += count;
  }
}

void SampleSummary::add_covariance(const SamplePlan& plan, std::size_t group, std::span<const double> deviations,
                                   double weight) {
  const auto size = static_cast<double>(plan.get_group_size(group));
  const std::size_t n = deviations.size();
  covariance_.resize(n * n);
  for (std::size_t i = 0; i < n; ++i) {
    const double factor = weight / (size * (size - 1)) * deviations[i];
    for (std::size_t j = 0; j < n; ++j) covariance_[i * n + j] += factor * deviations[j];
  }
}

// The deviations of a group that both ranges share are merged as by Chan, Golub and LeVeque (1983).
void SampleSummary::append(const SamplePlan& plan, const SampleSummary& next) {
  const std::size_t output_count = get_output_count();
  if (next.groups_.empty()) return;
  if (groups_.empty()) first_group_ = next.first_group_;
  std::span<const GroupSums> new_groups = next.groups_;
  if (next.first_group_ < first_group_ + get_group_count()) {
    const std::span<GroupSums> shared = std::span(groups_).last(output_count);
    const double weight = 1 / (1 / shared[0].task_count + 1 / new_groups[0].task_count);
    std::vector<double> differences(output_count);
    for (std::size_t k = 0; k < output_count; ++k) {
      const GroupSums& other = new_groups[k];
      differences[k] = other.get_sum() / other.task_count - shared[k].get_sum() / shared[k].task_count;
      shared[k].squared_deviation_sum += other.squared_deviation_sum + weight * differences[k] * differences[k];
      add_compensated(shared[k], other.sum);
      shared[k].sum_correction += other.sum_correction;
      shared[k].abs_sum += other.abs_sum;
      shared[k].task_count += other.task_count;
    }
    if (output_count > 1 && !plan.strata.empty()) add_covariance(plan, next.first_group_, differences, weight);
    new_groups = new_groups.subspan(output_count);
  }
  groups_.insert(groups_.end(), new_groups.begin(), new_groups.end());
  covariance_.resize(std::max(covariance_.size(), next.covariance_.size()));
  for (std::size_t i = 0; i < next.covariance_.size(); ++i) covariance_[i] += next.covariance_[i];
  for (std::size_t k = 0; k < output_count; ++k) {
    for (const double value : next.get_largest_samples(k)) largest_samples_[k].add(value);
  }
}

bool SampleSummary::is_finite() const {
  return std::ranges::all_of(groups_, [](const GroupSums& sums) { return orthant::is_finite(sums.abs_sum); });
}

// Each list follows its length.
std::vector<double> SampleSummary::encode() const {
  std::vector numbers = {static_cast<double>(first_group_), static_cast<double>(groups_.size())};
  for (const GroupSums& sums : groups_)
    numbers.insert(numbers.end(),
                   {sums.task_count, sums.sum, sums.sum_correction, sums.abs_sum, sums.squared_deviation_sum});
  const auto append_list = [&](const std::vector<double>& list) {
    numbers.push_back(static_cast<double>(list.size()));
    numbers.insert(numbers.end(), list.begin(), list.end());
  };
  append_list(covariance_);
  for (const LargestValues& largest : largest_samples_) append_list(largest.get_values());
  return numbers;
}

SampleSummary SampleSummary::decode(std::span<const double>& numbers, std::size_t output_count) {
  const auto read_number = [&] { return std::exchange(numbers, numbers.subspan(1)).front(); };
  const auto read_count = [&] { return static_cast<std::size_t>(read_number()); };
  SampleSummary summary(output_count);
  summary.first_group_ = read_count();
  summary.groups_.resize(read_count());
  for (GroupSums& sums : summary.groups_)
    sums = {read_number(), read_number(), read_number(), read_number(), read_number()};
  summary.covariance_.resize(read_count());
  std::ranges::generate(summary.covariance_, read_number);
  for (LargestValues& largest : summary.largest_samples_) {
    for (std::size_t count = read_count(); count > 0; --count) largest.add(read_number());
  }
  return summary;
}

void SampleSummary::serialize(Archive& archive) {
  archive.serialize_table("groups", groups_, "task_count", &GroupSums::task_count, "sum", &GroupSums::sum,
                          "sum_correction", &GroupSums::sum_correction, "abs_sum", &GroupSums::abs_sum,
                          "squared_deviation_sum", &GroupSums::squared_deviation_sum);
  archive("largest_samples", largest_samples_)("covariance", covariance_);
  const std::size_t output_count = get_output_count();
  validate_record(output_count > 0 && groups_.size() % output_count == 0 &&
                      (covariance_.empty() || covariance_.size() == output_count * output_count),
                  "summary");
}

}  // namespace orthant
