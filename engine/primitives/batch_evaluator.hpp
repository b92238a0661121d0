// Evaluation of an integrand at a batch of points, on any back end.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "kernels/sampling.h"

namespace orthant {

class Executor;
struct Integrand;

// An array of doubles that stays in the memory of a device.
class DeviceBuffer {
 public:
  virtual ~DeviceBuffer() = default;
  // Returns the array's device addresses, for use as a kernel argument.
  [[nodiscard]] virtual std::span<double> get_elements() const = 0;
  // Returns the identity of the device that holds the array, or null if it is in ordinary host memory.
  [[nodiscard]] virtual const void* get_memory_space() const = 0;
  // upload() and download() copy the first `values.size()` elements, which must not exceed size().
  virtual void upload(std::span<const double> values) = 0;
  virtual void download(std::span<double> values) const = 0;

  [[nodiscard]] std::size_t size() const { return get_elements().size(); }
};

// `executor` must outlive the buffer.
std::unique_ptr<DeviceBuffer> make_device_buffer(Executor& executor, std::size_t size, const void* memory_space);

// The points that generate_independent_point() returns for consecutive indices.
struct RandomPoints {
  u64 seed = 0;
  u64 first_index = 0;
  std::span<const GridBin> grid;  // kGridBinCount bins per axis.
};

// The treatment of a point at which retry_non_finite_sample() fails. The integrand's unchecked outputs, which may be
// all of its outputs, never cause a retry.
enum class NonFinitePolicy {
  kThrow,     // Throw UndefinedSample.
  kReturnNan  // Set every output of that point to NaN.
};

// The arguments of BatchEvaluator::run(). `points` and `values` consist of rows of `point_count` elements.
struct Batch {
  std::size_t point_count = 0;
  std::span<const double> points;             // One row per axis; empty if `random_points` is set.
  std::optional<RandomPoints> random_points;  // If set, `values` ends with a row of the grid's Jacobians.
  std::span<double> values;                   // One row per output.
  NonFinitePolicy policy = NonFinitePolicy::kThrow;
  bool is_on_device = false;  // True if `points` and `values` are addresses in the evaluator's memory space.
};

// Points are a matrix with one row per axis, and values a matrix with one row per output. Both are row-major without
// padding, and must not overlap. The value at a point does not depend on the rest of the batch.
class BatchEvaluator {
 public:
  explicit BatchEvaluator(const Integrand& integrand);
  virtual ~BatchEvaluator() = default;

  // Throws std::invalid_argument if `points` and `values` have different column counts.
  void evaluate(std::span<const double> points, std::span<double> values,
                NonFinitePolicy policy = NonFinitePolicy::kThrow);
  // Buffers in the evaluator's memory space are used in place, and others are copied through the host.
  void evaluate(const DeviceBuffer& points, DeviceBuffer& values, NonFinitePolicy policy = NonFinitePolicy::kThrow);
  // Generates the points on the device. `values` has an additional last row, for the Jacobians of `points.grid`.
  void evaluate(const RandomPoints& points, std::span<double> values, NonFinitePolicy policy = NonFinitePolicy::kThrow);

  // Allocates `size` uninitialised elements in the evaluator's memory space. The buffer must not outlive the back end.
  virtual std::unique_ptr<DeviceBuffer> make_buffer(std::size_t size);
  // See DeviceBuffer::get_memory_space().
  [[nodiscard]] virtual const void* get_memory_space() const { return nullptr; }
  // The implementation of evaluate(). `batch` has at least one point.
  virtual void run(const Batch& batch) = 0;

 private:
  void validate_and_run(Batch batch);

  std::size_t dimension_;
  std::size_t output_count_;
};

}  // namespace orthant
