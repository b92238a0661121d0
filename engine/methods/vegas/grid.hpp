// The adaptive VEGAS grid: on each axis, bins that receive equal fractions of the samples.
//
// A monotone cubic interpolates the bin edges, so the Jacobian is continuous. Lattices require this, and it leaves a
// variance of order 1/bins^4, where a piecewise constant Jacobian would leave 1/bins^2.
#pragma once

#include <span>
#include <vector>

#include "methods/integrator.hpp"

namespace orthant {

// The cost of a grid lookup per axis, in units of Program::get_cost().
constexpr int kGridLookupCost = 24;

class VegasGrid {
 public:
  // Creates uniform bins, or, for a single mode under the product transform, bins adapted to that mode.
  VegasGrid(const IntegrandAnalysis& analysis, const TransformedIntegrand& transformed);

  // `histogram` holds each bin's sum of squared samples.
  void refine(std::span<const u64> histogram);

  // Sets the edges to those trained on a similar problem, such as the previous point of a sweep.
  void set_edges(std::vector<std::vector<double>> edges);
  void serialize(Archive& archive);

  [[nodiscard]] const std::vector<GridBin>& get_bins() const { return bins_; }
  [[nodiscard]] const std::vector<std::vector<double>>& get_edges() const { return edges_; }

 private:
  void initialize_from_lines(const TransformedIntegrand& transformed);
  // Moves the edges of `axis` so that each bin holds an equal part of bin_weights.
  void rebin(std::size_t axis, std::array<double, kGridBinCount> bin_weights);
  void interpolate(std::size_t axis);

  std::vector<std::vector<double>> edges_;
  std::vector<GridBin> bins_;
};

// Returns whether the grid alone can adapt to the modes of `analysis`: there is at most one, and it is axis-aligned.
bool is_grid_sufficient(const IntegrandAnalysis& analysis);

}  // namespace orthant
