// The combination of the iterations of VEGAS into one estimate.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/statistics.hpp"
#include "methods/estimate.hpp"

namespace orthant {

// The weighted average of the iterations of VEGAS. The weights depend only on the sample counts, because
// inverse-variance weights would favour iterations that missed a peak.
class IterationAverage {
 public:
  struct Entry {
    double value;
    double variance;
    double abs_integral;
    double degrees_of_freedom;
    double sample_count;

    void serialize(auto& archive) {
      archive("value", value)("variance", variance)("abs_integral", abs_integral)(
          "degrees_of_freedom", degrees_of_freedom)("sample_count", sample_count);
    }
  };

  void add(const Entry& entry) { entries_.push_back(entry); }
  // Discards the oldest iterations while at least `min_sample_count` samples remain. Merges pairs of iterations if
  // there are many, which bounds the cost of an estimate.
  void retain_latest(double min_sample_count) {
    constexpr std::size_t kMaxEntryCount = 64;
    while (get_sample_count() - entries_.front().sample_count >= min_sample_count) entries_.erase(entries_.begin());
    if (entries_.size() <= kMaxEntryCount) return;
    const auto pair = std::ranges::min_element(entries_.begin(), entries_.end() - 1, {}, [](const Entry& entry) {
      return entry.sample_count + (&entry)[1].sample_count;
    });
    const Entry& a = pair[0];
    const Entry& b = pair[1];
    const double weight = b.sample_count / (a.sample_count + b.sample_count);
    *pair = {std::lerp(a.value, b.value, weight), op::square(1 - weight) * a.variance + op::square(weight) * b.variance,
             std::lerp(a.abs_integral, b.abs_integral, weight), std::max(a.degrees_of_freedom, b.degrees_of_freedom),
             a.sample_count + b.sample_count};
    entries_.erase(pair + 1);
  }
  [[nodiscard]] double get_sample_count() const {
    return std::accumulate(entries_.begin(), entries_.end(), 0.0,
                           [](double sum, const Entry& entry) { return sum + entry.sample_count; });
  }
  void serialize(auto& archive) { archive("entries", entries_); }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] double get_last_weight_fraction() const { return get_weight(entries_.back()) / get_total_weight(); }

  // Also updates combined.chi2_per_dof and combined.p_value, which keep the worst values over all outputs.
  [[nodiscard]] ComponentEstimate estimate_component(Estimate& combined) const {
    ComponentEstimate result;
    const double total = get_total_weight();
    double variance = 0;
    double satterthwaite_sum = 0;
    for (const Entry& entry : entries_) {
      const double weight = get_weight(entry) / total;
      result.value += weight * entry.value;
      result.abs_integral += weight * entry.abs_integral;
      variance += weight * weight * entry.variance;
      satterthwaite_sum += op::square(weight * weight * entry.variance) / entry.degrees_of_freedom;
    }
    const double rounding_error = kRoundingFactor * result.abs_integral;
    result.standard_error = std::sqrt(variance);
    result.error = compute_coverage_factor(satterthwaite_sum > 0 ? variance * variance / satterthwaite_sum : 1) *
                   std::sqrt(variance);
    if (const int degrees_of_freedom = static_cast<int>(size()) - 1; degrees_of_freedom > 0) {
      const double chi2 = compute_chi_squared(rounding_error);
      const double p_value = compute_chi_squared_tail(chi2, degrees_of_freedom);
      if (!combined.p_value || p_value < *combined.p_value)
        std::tie(combined.chi2_per_dof, combined.p_value) = std::pair(chi2 / degrees_of_freedom, p_value);
      if (p_value < 0.01) result.error *= std::sqrt(chi2 / degrees_of_freedom);
    }
    result.error = std::max(result.error, rounding_error);
    return result;
  }

  // Lattices within the strata make the variance decrease faster than 1 / sample_count.
  static double get_weight(const Entry& entry) { return entry.sample_count * std::sqrt(entry.sample_count); }

 private:
  [[nodiscard]] double get_total_weight() const {
    return std::accumulate(entries_.begin(), entries_.end(), 0.0,
                           [](double sum, const Entry& entry) { return sum + get_weight(entry); });
  }

  [[nodiscard]] double compute_chi_squared(double rounding_error) const {
    const auto get_precision = [&](const Entry& entry) {
      return 1 / (entry.variance + rounding_error * rounding_error + 1e-300);
    };
    double mean = 0;
    double total = 0;
    for (const Entry& entry : entries_) total += get_precision(entry);
    for (const Entry& entry : entries_) mean += get_precision(entry) / total * entry.value;
    double chi2 = 0;
    for (const Entry& entry : entries_) chi2 += op::square(entry.value - mean) * get_precision(entry);
    return chi2;
  }

  std::vector<Entry> entries_;
};

}  // namespace orthant
