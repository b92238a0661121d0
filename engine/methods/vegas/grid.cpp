#include "methods/vegas/grid.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/archive.hpp"

namespace orthant {
namespace {

using Bins = std::array<double, kGridBinCount>;

constexpr double kMinRelativeBinWeight =
    0.03;  // Relative to the mean weight, so that no bin is emptied in a single refinement.
constexpr int kMaxUninitializedTrainingDimension = 16;
constexpr int kLineCount = 3;
constexpr double kMinRelativeBinWidth = 1e-13;

// Applies the moving average whose window best predicts each bin from its neighbours. Pure noise selects a wide window,
// so an axis without structure stays unchanged; in high dimensions the noise of all axes would multiply.
Bins smooth_bins(const Bins& raw) {
  std::array<double, kGridBinCount + 1> prefix_sums{};
  std::partial_sum(raw.begin(), raw.end(), prefix_sums.begin() + 1);
  const auto sum_window = [&](int bin, int radius) {
    const int low = std::max(bin - radius, 0);
    const int high = std::min(bin + radius + 1, kGridBinCount);
    return std::pair(prefix_sums[high] - prefix_sums[low], high - low);
  };
  int best_radius = 1;
  double min_squared_error = infinity();
  for (const int radius : {kGridBinCount, 16, 8, 4, 2, 1}) {
    double squared_error = 0;
    for (int bin = 0; bin < kGridBinCount; ++bin) {
      const auto [sum, count] = sum_window(bin, radius);
      squared_error += op::square((sum - raw[bin]) / (count - 1) - raw[bin]);
    }
    if (squared_error < 0.95 * min_squared_error)
      std::tie(best_radius, min_squared_error) = std::pair(radius, squared_error);
  }
  Bins result{};
  for (int bin = 0; bin < kGridBinCount; ++bin) {
    const auto [sum, count] = sum_window(bin, best_radius);
    result[bin] = best_radius == 1 ? (sum + 3 * raw[bin]) / (count + 3) : sum / count;
  }
  return result;
}

}  // namespace

bool is_grid_sufficient(const IntegrandAnalysis& analysis) {
  if (analysis.get_unit_cube_modes().empty()) return true;
  const UnitCubeMode& mode = analysis.get_unit_cube_modes().front();
  return analysis.get_modes().size() == 1 &&
         analysis.get_modes().front().component.get_correlation_volume_ratio() > 0.85 &&
         std::ranges::min(mode.width) > 1e-6;
}

VegasGrid::VegasGrid(const IntegrandAnalysis& analysis, const TransformedIntegrand& transformed)
    : edges_(analysis.get_dimension()), bins_(edges_.size() * kGridBinCount) {
  const bool adapt_to_mode =
      transformed.is_product() && !analysis.get_unit_cube_modes().empty() && is_grid_sufficient(analysis);
  for (int axis = 0; axis < analysis.get_dimension(); ++axis) {
    const bool is_narrow = adapt_to_mode && (analysis.get_unit_cube_modes().front().width[axis] < 0.1 ||
                                             analysis.get_min_mode_volume() < 1e-3);
    for (int edge = 0; edge <= kGridBinCount; ++edge) {
      const double u = static_cast<double>(edge) / kGridBinCount;
      edges_[axis].push_back(is_narrow && edge % kGridBinCount != 0 ? analysis.compute_mode_quantile(axis, u) : u);
    }
    interpolate(axis);
  }
  const bool has_high_variance = transformed.is_product() && transformed.pilot.relative_effective_sample_size < 0.2 &&
                                 is_grid_sufficient(analysis) && !analysis.get_domain().has_interior_discontinuity;
  for (int round = 0; has_high_variance && analysis.get_dimension() > kMaxUninitializedTrainingDimension && round < 2;
       ++round)
    initialize_from_lines(transformed);
}

void VegasGrid::serialize(Archive& archive) {
  const std::size_t dimension = edges_.size();
  archive("edges", edges_);
  archive.serialize_table("bins", bins_, "c0", &GridBin::c0, "c1", &GridBin::c1, "c2", &GridBin::c2, "c3",
                          &GridBin::c3);
  validate_record(edges_.size() == dimension && bins_.size() == dimension * kGridBinCount, "grid");
  for (const std::vector<double>& edges : edges_) validate_record(edges.size() == kGridBinCount + 1, "edges");
}

void VegasGrid::set_edges(std::vector<std::vector<double>> edges) {
  edges_ = std::move(edges);
  for (std::size_t axis = 0; axis < edges_.size(); ++axis) interpolate(axis);
}

// In high dimensions a few samples carry all the weight, so training cannot make progress. The integrand's values along
// lines through typical points provide an initial density for each axis.
void VegasGrid::initialize_from_lines(const TransformedIntegrand& transformed) {
  HostFunction function(transformed.integrand->program, transformed.integrand->needs_extended_range);
  const auto map_bin_center = [&](std::size_t axis, int bin, double& jacobian) {
    return compute_coordinate<Periodization::kTentGrid>({(2U * bin + 1) << (30 - kGridBits), 0, 0, 0}, 0,
                                                        static_cast<int>(axis), bins_.data(), nullptr, jacobian);
  };
  Random random(0, 1);
  Matrix base_points(kLineCount, edges_.size());
  for (std::size_t k = 0; k < kLineCount * edges_.size(); ++k) {
    double unused = 1;
    base_points[k % kLineCount][k / kLineCount] =
        map_bin_center(k / kLineCount, static_cast<int>(random.draw_uniform() * kGridBinCount), unused);
  }
  Matrix points;
  for (std::size_t axis = 0; axis < edges_.size(); ++axis) {
    Bins jacobians{};
    points.clear();
    for (int k = 0; k < kLineCount * kGridBinCount; ++k)
      points.append(base_points[k / kGridBinCount])[axis] =
          map_bin_center(axis, k % kGridBinCount, jacobians[k % kGridBinCount] = 1);
    const Matrix values = function(points);
    Bins bin_weights{};
    for (int line = 0; line < kLineCount; ++line) {
      const auto get_abs_sample = [&](int bin) {
        return std::abs(values[line * kGridBinCount + bin][0]) * jacobians[bin];
      };
      double total = 0;
      for (int bin = 0; bin < kGridBinCount; ++bin) total += get_abs_sample(bin);
      for (int bin = 0; total > 0 && is_finite(total) && bin < kGridBinCount; ++bin)
        bin_weights[bin] += get_abs_sample(bin) / total;
    }
    rebin(axis, bin_weights);
  }
}

// The optimal density on an axis is proportional to the root mean square of the samples (Lepage, 1978).
void VegasGrid::refine(std::span<const u64> histogram) {
  for (std::size_t axis = 0; axis < edges_.size(); ++axis) {
    Bins bin_weights{};
    for (int bin = 0; bin < kGridBinCount; ++bin)
      bin_weights[bin] = std::sqrt(static_cast<double>(histogram[axis * kGridBinCount + bin]));
    rebin(axis, smooth_bins(bin_weights));
  }
}

void VegasGrid::rebin(std::size_t axis, Bins bin_weights) {
  const double mean = std::reduce(bin_weights.begin(), bin_weights.end()) / kGridBinCount;
  if (mean == 0) return;
  for (double& weight : bin_weights) weight = std::max(weight, kMinRelativeBinWeight * mean);
  const double weight_per_bin = std::reduce(bin_weights.begin(), bin_weights.end()) / kGridBinCount;
  int bin = 0;
  double cumulative_weight = 0;
  for (int edge = 1; edge < kGridBinCount; ++edge) {
    for (; bin + 1 < kGridBinCount && cumulative_weight + bin_weights[bin] < edge * weight_per_bin; ++bin)
      cumulative_weight += bin_weights[bin];
    const double t = (edge * weight_per_bin - cumulative_weight) / bin_weights[bin];
    const GridBin& old_bin = bins_[axis * kGridBinCount + bin];
    edges_[axis][edge] = old_bin.c0 + t * (old_bin.c1 + t * (old_bin.c2 + t * old_bin.c3));
  }
  interpolate(axis);
}

// The slopes are harmonic means of the adjacent bin widths, which keeps each cubic increasing (Fritsch and Butland,
// 1984).
void VegasGrid::interpolate(std::size_t axis) {
  std::vector<double>& edges = edges_[axis];
  for (int edge = 1; edge < kGridBinCount; ++edge) {
    edges[edge] = std::min(std::max(edges[edge], edges[edge - 1] * (1 + kMinRelativeBinWidth) + 1e-200),
                           1 - (kGridBinCount - edge) * 0x1p-20);
  }
  const auto get_width = [&](int bin) { return edges[bin + 1] - edges[bin]; };
  std::array<double, kGridBinCount + 1> slopes{};
  for (int edge = 1; edge < kGridBinCount; ++edge) slopes[edge] = 2 / (1 / get_width(edge - 1) + 1 / get_width(edge));
  // At both ends, the slope is extrapolated from the trend of the Jacobian.
  const auto extrapolate_slope = [](double end_width, double inner_slope) {
    return end_width * std::clamp(end_width / inner_slope, 0.3, 2.7);
  };
  slopes.front() = extrapolate_slope(get_width(0), slopes[1]);
  slopes.back() = extrapolate_slope(get_width(kGridBinCount - 1), slopes[kGridBinCount - 1]);
  for (int bin = 0; bin < kGridBinCount; ++bin) {
    const double low = slopes[bin];
    const double high = slopes[bin + 1];
    bins_[axis * kGridBinCount + bin] = {edges[bin], low, 3 * get_width(bin) - 2 * low - high,
                                         low + high - 2 * get_width(bin)};
  }
}

}  // namespace orthant
