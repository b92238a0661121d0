#include "primitives/batch_evaluator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "backends/executor.hpp"
#include "primitives/backend.hpp"

namespace orthant {
namespace {

class HostBuffer final : public DeviceBuffer {
 public:
  explicit HostBuffer(std::size_t size) : elements_(size) {}

  [[nodiscard]] std::span<double> get_elements() const override { return elements_; }
  [[nodiscard]] const void* get_memory_space() const override { return nullptr; }
  void upload(std::span<const double> values) override { std::ranges::copy(values, elements_.begin()); }
  void download(std::span<double> values) const override {
    std::copy_n(elements_.begin(), values.size(), values.begin());
  }

 private:
  mutable std::vector<double> elements_;
};

class ExecutorBuffer final : public DeviceBuffer {
 public:
  ExecutorBuffer(Executor& executor, std::size_t size, const void* memory_space)
      : executor_(executor), elements_(executor.make_array<double>(size)), memory_space_(memory_space) {}

  [[nodiscard]] std::span<double> get_elements() const override { return {elements_.data(), elements_.size()}; }
  [[nodiscard]] const void* get_memory_space() const override { return memory_space_; }
  void upload(std::span<const double> values) override {
    executor_.upload(elements_.data(), values.data(), values.size());
  }
  void download(std::span<double> values) const override {
    executor_.download(values.data(), elements_.data(), values.size());
  }

 private:
  Executor& executor_;
  Array<double> elements_;
  const void* memory_space_;
};

}  // namespace

std::unique_ptr<DeviceBuffer> make_device_buffer(Executor& executor, std::size_t size, const void* memory_space) {
  return std::make_unique<ExecutorBuffer>(executor, size, memory_space);
}

BatchEvaluator::BatchEvaluator(const Integrand& integrand)
    : dimension_(integrand.get_dimension()), output_count_(integrand.get_output_count()) {}

void BatchEvaluator::evaluate(std::span<const double> points, std::span<double> values, NonFinitePolicy policy) {
  validate_and_run({0, points, std::nullopt, values, policy});
}

void BatchEvaluator::evaluate(const DeviceBuffer& points, DeviceBuffer& values, NonFinitePolicy policy) {
  const void* memory_space = points.get_memory_space();
  if (memory_space == values.get_memory_space() && (memory_space == nullptr || memory_space == get_memory_space()))
    return validate_and_run(
        {0, points.get_elements(), std::nullopt, values.get_elements(), policy, memory_space != nullptr});
  std::vector<double> host_points(points.size());
  std::vector<double> host_values(values.size());
  points.download(host_points);
  evaluate(host_points, host_values, policy);
  values.upload(host_values);
}

void BatchEvaluator::evaluate(const RandomPoints& points, std::span<double> values, NonFinitePolicy policy) {
  validate_and_run({0, {}, points, values, policy});
}

std::unique_ptr<DeviceBuffer> BatchEvaluator::make_buffer(std::size_t size) {
  return std::make_unique<HostBuffer>(size);
}

void BatchEvaluator::validate_and_run(Batch batch) {
  const std::size_t point_row_count = batch.random_points ? 0 : dimension_;
  const std::size_t value_row_count = output_count_ + (batch.random_points ? 1 : 0);
  batch.point_count = batch.values.size() / value_row_count;
  if (batch.values.size() % value_row_count != 0 || batch.points.size() != batch.point_count * point_row_count)
    throw std::invalid_argument(
        fmt::format("a batch needs {} coordinates and {} values per point, but it has {} coordinates and {} values",
                    point_row_count, value_row_count, batch.points.size(), batch.values.size()));
  if (batch.point_count > 0) run(batch);
}

}  // namespace orthant
