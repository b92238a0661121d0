// Host evaluation of programs, at a list of points or one block at a time.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "backends/cpu/thread_workspaces.hpp"
#include "expression/tape.hpp"
#include "primitives/backend.hpp"

namespace orthant {

// A row-major matrix with one row per point.
class Matrix {
 public:
  Matrix() = default;
  Matrix(std::size_t row_count, std::size_t column_count)
      : column_count_(column_count), row_count_(row_count), values_(row_count * column_count) {}

  [[nodiscard]] std::size_t get_row_count() const { return row_count_; }
  [[nodiscard]] std::size_t get_column_count() const { return column_count_; }
  [[nodiscard]] std::span<double> operator[](std::size_t row) {
    return {values_.data() + row * column_count_, column_count_};
  }
  [[nodiscard]] std::span<const double> operator[](std::size_t row) const {
    return {values_.data() + row * column_count_, column_count_};
  }
  // Appends a copy of `row`, which must not point into this matrix, and returns the new row.
  std::span<double> append(std::span<const double> row) {
    column_count_ = row.size();
    values_.insert(values_.end(), row.begin(), row.end());
    return (*this)[row_count_++];
  }
  void serialize(auto& archive) {
    archive("column_count", column_count_)("values", values_);
    row_count_ = column_count_ == 0 ? 0 : values_.size() / column_count_;
  }
  void clear() {
    row_count_ = 0;
    values_.clear();
  }

 private:
  std::size_t column_count_ = 0;
  std::size_t row_count_ = 0;
  std::vector<double> values_;
};

// Evaluates a program for the integrand analysis and for visualisation. A point whose first output is not finite is
// re-evaluated in extended-exponent arithmetic.
class HostFunction {
 public:
  explicit HostFunction(Program program, bool always_use_extended = false);

  // Returns one row of outputs for each row of `points`.
  Matrix operator()(const Matrix& points);
  [[nodiscard]] u64 get_evaluation_count() const { return evaluation_count_; }

 private:
  Program program_;
  Tape tape_;
  bool always_use_extended_;
  u64 evaluation_count_ = 0;
};

// Returns the cost that decides whether a launch with the nominal `total_cost` uses several threads. It is infinite if
// `program` calls a library user's function, whose speed is unknown.
double get_scheduling_cost(const Program& program, double total_cost);

// Evaluates an integrand block by block. Every non-finite sample is either recovered or reported. Each thread needs its
// own instance.
class CheckedEvaluator {
 public:
  explicit CheckedEvaluator(const Integrand& integrand)
      : integrand_(&integrand), tape_(integrand.program), point_cost_(integrand.get_cost()) {}

  [[nodiscard]] double* get_input(int axis) { return tape_.get_input(axis); }
  [[nodiscard]] const double* get_output(std::size_t k) { return tape_.get_output(static_cast<int>(k)); }
  // The input rows must be padded to round_up_to_lanes(point_count). After a sample fails, the outputs are invalid
  // until report_faults() has thrown. If several calls fail, the one with the lowest `sequence_number` is reported.
  void run(int point_count, u64 sequence_number, NonFinitePolicy policy = NonFinitePolicy::kThrow);

  // Adds the perturbed sample counts of all `evaluators` to `statistics`. Throws UndefinedSample if a sample failed.
  static void report_faults(std::span<std::optional<CheckedEvaluator>> evaluators, RunStatistics& statistics);

 private:
  const Integrand* integrand_;
  Tape tape_;
  double point_cost_;
  CancellationPoller poller_;
  u64 perturbed_sample_count_ = 0;
  u64 failed_sequence_number_ = ULLONG_MAX;
  std::vector<double> failed_point_;
};

}  // namespace orthant
