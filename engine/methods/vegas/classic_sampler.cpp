#include "methods/vegas/classic_sampler.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/archive.hpp"
#include "kernels/sampling.h"

namespace orthant {
namespace {

constexpr double kMaxClassicStratumCount = 1 << 14;
constexpr double kMinMeanPointsPerStratum = 8;
constexpr u32 kClassicStream = 3;
// Relative to the mean. A bin without samples keeps this weight, so that an unlucky iteration cannot abandon it.
constexpr double kMinClassicBinWeight = 0.02;

// Smooths and normalizes `sums`, then compresses their range (Lepage 2021, equations 18 and 19).
std::vector<double> compute_bin_weights(std::span<const double> sums, double alpha) {
  const double total = std::reduce(sums.begin(), sums.end());
  std::vector<double> weights;
  for (std::size_t bin = 0; bin < sums.size(); ++bin) {
    const double fraction =
        (sums[bin == 0 ? 0 : bin - 1] + 6 * sums[bin] + sums[std::min(bin + 1, sums.size() - 1)]) / (8 * total);
    weights.push_back(fraction > 0 ? std::pow((1 - fraction) / -std::log(fraction), alpha) : 0);
  }
  const double mean = std::reduce(weights.begin(), weights.end()) / static_cast<double>(weights.size());
  for (double& weight : weights) weight = std::max(weight, kMinClassicBinWeight * mean);
  return weights;
}

}  // namespace

ClassicSampler::ClassicSampler(int dimension, int bin_count) : edges_(dimension) {
  for (std::vector<double>& edges : edges_) {
    for (int edge = 0; edge <= bin_count; ++edge) edges.push_back(static_cast<double>(edge) / bin_count);
  }
}

std::size_t ClassicSampler::find_stratum(u64 point_index) const {
  return std::ranges::upper_bound(stratum_ends_, point_index) - stratum_ends_.begin();
}

void ClassicSampler::allocate_points(u64 point_count, std::span<const double> stratum_weights) {
  const double max_stratum_count =
      std::clamp(static_cast<double>(point_count) / kMinMeanPointsPerStratum, 1.0, kMaxClassicStratumCount);
  strata_per_axis_ = static_cast<u64>(std::pow(max_stratum_count, 1.0 / get_dimension()) + 1e-9);
  stratum_ends_.resize(std::lround(std::pow(strata_per_axis_, get_dimension())));
  const auto stratum_count = static_cast<double>(stratum_ends_.size());
  const double total = std::reduce(stratum_weights.begin(), stratum_weights.end());
  const bool is_adaptive = stratum_weights.size() == stratum_ends_.size() && total > 0 && is_finite(total);
  const double spare_count = static_cast<double>(point_count) - 2 * stratum_count;
  double fraction = 0;
  for (std::size_t stratum = 0; stratum < stratum_ends_.size(); ++stratum) {
    // A quarter of the spare points is spread evenly, since a stratum's variance may be underestimated.
    fraction += is_adaptive ? 0.75 * stratum_weights[stratum] / total + 0.25 / stratum_count : 1 / stratum_count;
    stratum_ends_[stratum] = 2 * (stratum + 1) + std::llround(std::min(fraction, 1.0) * spare_count);
  }
  stratum_ends_.back() = point_count;
}

void ClassicSampler::refine_grid(std::span<const double> squared_sums, double alpha) {
  const std::size_t bin_count = get_bin_count();
  for (std::size_t axis = 0; axis < edges_.size() && alpha > 0 && bin_count > 1; ++axis) {
    const std::vector<double> weights = compute_bin_weights(squared_sums.subspan(axis * bin_count, bin_count), alpha);
    const double weight_per_bin = std::reduce(weights.begin(), weights.end()) / static_cast<double>(bin_count);
    if (!(weight_per_bin > 0)) continue;
    const std::vector<double> old_edges = edges_[axis];
    std::size_t bin = 0;
    double cumulative_weight = 0;
    for (std::size_t edge = 1; edge < bin_count; ++edge) {
      const double target = static_cast<double>(edge) * weight_per_bin;
      for (; bin + 1 < bin_count && cumulative_weight + weights[bin] < target; ++bin) cumulative_weight += weights[bin];
      edges_[axis][edge] = std::lerp(old_edges[bin], old_edges[bin + 1], (target - cumulative_weight) / weights[bin]);
    }
  }
}

double ClassicSampler::generate_point(u64 seed, u64 index, std::size_t stratum, std::span<double> point,
                                      std::span<int> bins) const {
  const int bin_count = get_bin_count();
  const double bins_per_stratum = bin_count / static_cast<double>(strata_per_axis_);
  double jacobian = 1;
  std::array<u32, 4> words{};
  for (u32 axis = 0; axis < point.size(); ++axis, stratum /= strata_per_axis_) {
    if (axis % 4 == 0) {
      const auto [a, b, c, d] =
          philox({static_cast<u32>(index), static_cast<u32>(index >> 32), axis, kClassicStream}, seed);
      words = {a, b, c, d};
    }
    const double position =
        (static_cast<double>(stratum % strata_per_axis_) + to_unit_interval(words[axis % 4])) * bins_per_stratum;
    const int bin = bins[axis] = std::min(static_cast<int>(position), bin_count - 1);
    const double width = edges_[axis][bin + 1] - edges_[axis][bin];
    point[axis] = clamp_to_open_interval(edges_[axis][bin] + (position - bin) * width);
    jacobian *= bin_count * width;
  }
  return jacobian;
}

void ClassicSampler::serialize(Archive& archive) {
  const std::size_t dimension = edges_.size();
  const std::size_t edge_count = edges_.front().size();
  archive("edges", edges_)("strata_per_axis", strata_per_axis_)("stratum_ends", stratum_ends_);
  validate_record(edges_.size() == dimension && strata_per_axis_ > 0 && std::ranges::is_sorted(stratum_ends_), "grid");
  for (const std::vector<double>& edges : edges_) validate_record(edges.size() == edge_count, "edges");
}

}  // namespace orthant
