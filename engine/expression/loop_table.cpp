#include "expression/loop_table.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/cancellation.hpp"
#include "expression/tape.hpp"

namespace orthant {
namespace {

// Smaller groups are scanned, so the tree takes a sixteenth of the table's memory.
constexpr std::size_t kLeafCapacity = 64;
constexpr double kMinSafeSize = 1e-290;  // Leaves room above the subnormal numbers, which have lost digits.
constexpr std::size_t kLeavesPerCancellationCheck = 4096;

RealRange scan_range(const double* values, std::size_t count) {
  const auto [low, high] = std::ranges::minmax(std::span(values, count));
  return {low, high};
}

}  // namespace

LoopTable::LoopTable(const std::vector<Expr>& columns, Expr index, double first, std::size_t row_count)
    : row_count_(row_count), column_count_(columns.size()) {
  // The memory is first touched block by block, so that no step is long.
  data_.reserve(1 + column_count_ * row_count);
  data_.push_back(static_cast<double>(row_count));
  for (const Expr& column : columns) {
    Tape tape(compile(std::span(&column, 1), std::span(&index, 1)));
    for (std::size_t start = 0; start < row_count && is_in_double_range_; start += kSimdBlockSize) {
      check_cancellation();
      const std::size_t length = std::min<std::size_t>(kSimdBlockSize, row_count - start);
      for (std::size_t i = 0; i < kSimdBlockSize; ++i)
        tape.get_input(0)[i] = first + static_cast<double>(start + std::min(i, length - 1));
      tape.run(round_up_to_lanes(length));
      const std::span<const double> values(tape.get_output(0), length);
      data_.insert(data_.end(), values.begin(), values.end());
      is_in_double_range_ = std::ranges::all_of(
          values, [](double value) { return is_finite(value) && (value == 0 || std::abs(value) >= kMinSafeSize); });
    }
  }
}

RowGroup LoopTable::get_all_rows() const { return {0, std::bit_ceil(row_count_)}; }

std::array<RowGroup, 2> LoopTable::split(RowGroup group) const {
  const std::size_t half = std::bit_ceil(count_rows(group)) / 2;
  return {{{group.first, half}, {group.first + half, half}}};
}

void LoopTable::get_ranges(RowGroup group, std::span<Interval> box) const {
  const std::size_t leaf_count = group.capacity / kLeafCapacity;
  if (leaf_count > 0) std::call_once(range_tree_once_, [this] { build_range_tree(); });
  for (std::size_t k = 0; k < column_count_; ++k) {
    const RealRange range =
        leaf_count == 0 ? scan_range(get_column(k) + group.first, count_rows(group))
                        : range_tree_[std::countr_zero(leaf_count)][group.first / group.capacity * column_count_ + k];
    box[k] = {range.low, range.high};
  }
}

void LoopTable::build_range_tree() const {
  std::vector<std::vector<RealRange>> tree(1);
  for (std::size_t first = 0; first < row_count_; first += kLeafCapacity) {
    if (first % (kLeafCapacity * kLeavesPerCancellationCheck) == 0) check_cancellation();
    for (std::size_t k = 0; k < column_count_; ++k)
      tree[0].push_back(scan_range(get_column(k) + first, count_rows({first, kLeafCapacity})));
  }
  while (tree.back().size() > column_count_) {
    const std::vector<RealRange>& children = tree.back();
    std::vector<RealRange> parents;
    for (std::size_t i = 0; i < children.size(); ++i) {
      if (i / column_count_ % 2 == 1) continue;
      const RealRange sibling = children[i + column_count_ < children.size() ? i + column_count_ : i];
      parents.push_back({std::min(children[i].low, sibling.low), std::max(children[i].high, sibling.high)});
    }
    tree.push_back(std::move(parents));
  }
  range_tree_ = std::move(tree);
}

}  // namespace orthant
