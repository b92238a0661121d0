// The sampling density of classic VEGAS: a piecewise linear grid on each axis, and equal strata in the grid's
// coordinates.
#pragma once

#include <span>
#include <vector>

#include "kernels/portable.h"

namespace orthant {

class Archive;

class ClassicSampler {
 public:
  // Creates a uniform grid.
  ClassicSampler(int dimension, int bin_count);

  [[nodiscard]] int get_dimension() const { return static_cast<int>(edges_.size()); }
  [[nodiscard]] int get_bin_count() const { return static_cast<int>(edges_.front().size()) - 1; }
  [[nodiscard]] const std::vector<std::vector<double>>& get_edges() const { return edges_; }
  [[nodiscard]] std::size_t get_stratum_count() const { return stratum_ends_.size(); }
  [[nodiscard]] u64 get_point_count() const { return stratum_ends_.empty() ? 0 : stratum_ends_.back(); }
  [[nodiscard]] u64 get_point_count(std::size_t stratum) const {
    return stratum_ends_[stratum] - (stratum == 0 ? 0 : stratum_ends_[stratum - 1]);
  }
  [[nodiscard]] std::size_t find_stratum(u64 point_index) const;

  // Chooses the strata for `point_count` points, and gives each at least two. If the strata are unchanged, the other
  // points are allocated in proportion to `stratum_weights`.
  void allocate_points(u64 point_count, std::span<const double> stratum_weights);
  // Moves the edges toward equal sums per bin. `squared_sums` has one row of sums of squared samples for each axis.
  void refine_grid(std::span<const double> squared_sums, double alpha);
  // Writes point `index` of the random stream, within `stratum`, to `point`, and its bins to `bins`. Returns the
  // grid's Jacobian.
  double generate_point(u64 seed, u64 index, std::size_t stratum, std::span<double> point, std::span<int> bins) const;

  void serialize(Archive& archive);

 private:
  std::vector<std::vector<double>> edges_;
  u64 strata_per_axis_ = 1;
  std::vector<u64> stratum_ends_;  // The cumulative point counts.
};

}  // namespace orthant
