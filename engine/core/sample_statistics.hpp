// Statistics of a sample that is held in memory.
#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

namespace orthant {

// Returns the upper median. `values` must be non-empty and free of NaN.
inline double find_median(std::vector<double> values) {
  std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2);
  return values[values.size() / 2];
}

// Returns the indices of `values` in descending order of value. Equal values keep their order.
inline std::vector<std::size_t> argsort_descending(std::span<const double> values) {
  std::vector<std::size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t index) { return values[index]; });
  return order;
}

// Returns Kish's effective sample size, or 0 if all `weights` are 0.
inline double compute_effective_sample_size(std::span<const double> weights) {
  double sum = 0;
  double sum_of_squares = 0;
  for (const double weight : weights) {
    sum += weight;
    sum_of_squares += weight * weight;
  }
  return sum_of_squares > 0 ? sum * sum / sum_of_squares : 0;
}

}  // namespace orthant
