// The tabulated columns of a loop, which the loop shares with its derivatives.
#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "expression/interval.hpp"

namespace orthant {

// Consecutive rows that form a node of a binary tree: `first` is a multiple of `capacity`, which is a power of two.
struct RowGroup {
  std::size_t first;
  std::size_t capacity;
};

// Thread-safe.
class LoopTable {
 public:
  // Evaluates `columns` for `row_count` values of `index` starting at `first`. Throws Cancelled.
  LoopTable(const std::vector<Expr>& columns, Expr index, double first, std::size_t row_count);

  [[nodiscard]] std::size_t get_row_count() const { return row_count_; }
  [[nodiscard]] std::size_t get_column_count() const { return column_count_; }
  [[nodiscard]] const double* get_column(std::size_t k) const { return data_.data() + 1 + k * row_count_; }
  // Returns the row count, then the table in column-major order.
  [[nodiscard]] std::span<const double> data() const { return data_; }
  // Returns false if a value has overflowed or is close to underflow. The table is then incomplete.
  [[nodiscard]] bool is_in_double_range() const { return is_in_double_range_; }

  [[nodiscard]] RowGroup get_all_rows() const;
  [[nodiscard]] std::size_t count_rows(RowGroup group) const {
    return std::min(group.capacity, row_count_ - group.first);
  }
  // Returns two groups that are not empty. `group` must have at least two rows.
  [[nodiscard]] std::array<RowGroup, 2> split(RowGroup group) const;
  // Writes the range of each column in `group` to the start of `box`.
  void get_ranges(RowGroup group, std::span<Interval> box) const;

 private:
  void build_range_tree() const;

  std::size_t row_count_;
  std::size_t column_count_;
  std::vector<double> data_;
  bool is_in_double_range_ = true;
  mutable std::once_flag range_tree_once_;
  // Level j holds the column ranges of each group of capacity kLeafCapacity * 2^j.
  mutable std::vector<std::vector<RealRange>> range_tree_;
};

}  // namespace orthant
