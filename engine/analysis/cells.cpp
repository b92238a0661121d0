#include "analysis/cells.hpp"

#include <utility>

namespace orthant {

Matrix make_cells(const IntegrandAnalysis& analysis, std::size_t max_cell_count) {
  const int dimension = analysis.get_dimension();
  Matrix boxes;
  boxes.append(std::vector<double>(2 * static_cast<std::size_t>(dimension), 0.5));
  for (int axis = 0; axis < dimension; ++axis) {
    std::vector<double> interval_ends = analysis.get_split_points(axis);
    interval_ends.push_back(1);
    if (boxes.get_row_count() * interval_ends.size() > max_cell_count) continue;
    const Matrix unsplit_boxes = std::exchange(boxes, {});
    for (std::size_t k = 0; k < unsplit_boxes.get_row_count() * interval_ends.size(); ++k) {
      const std::size_t interval_index = k % interval_ends.size();
      const double start = interval_index == 0 ? 0 : interval_ends[interval_index - 1];
      const std::span<double> box = boxes.append(unsplit_boxes[k / interval_ends.size()]);
      box[axis] = (start + interval_ends[interval_index]) / 2;
      box[dimension + axis] = (interval_ends[interval_index] - start) / 2;
    }
  }

  return boxes;
}

}  // namespace orthant
