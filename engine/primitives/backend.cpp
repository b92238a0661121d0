#include "primitives/backend.hpp"

#include <algorithm>
#include <set>

#include "backends/cuda/device.hpp"
#include "core/cancellation.hpp"
#include "core/diagnostics.hpp"
#include "primitives/cpu/cpu_backend.hpp"
#include "primitives/cuda/cuda_backend.hpp"
#include "primitives/host_fallback_backend.hpp"
#include "primitives/migrating_backend.hpp"
#include "primitives/portable/portable_backend.hpp"
#include "primitives/verifying_backend.hpp"

namespace orthant {

UndefinedSample::UndefinedSample(const Integrand& integrand, const double* unit_point)
    : UndefinedSample(std::vector<double>{}) {
  const CancellationScope uncancellable(nullptr);
  ExtendedInterpreter interpreter(integrand.coordinate_program);
  interpreter(unit_point);
  for (std::size_t i = 0; i < integrand.coordinate_program.outputs.size(); ++i)
    point.push_back(to_double(interpreter.get_output(i)));
}

void SamplingKernel::run_with_fallback(const SamplePlan& plan, std::size_t first_task, std::span<TaskSums> sums,
                                       std::size_t output_count) {
  constexpr std::size_t kMaxRepeatedTaskCount = 32;  // Each is a launch.
  constexpr std::size_t kTasksPerRepeatedTask = 16;
  run(plan, first_task, sums, {});
  std::set<std::size_t> failed_tasks;
  for (std::size_t i = 0; i < sums.size(); ++i) {
    if (!is_finite(sums[i].abs_sum)) failed_tasks.insert(i / output_count);
  }
  if (failed_tasks.empty() ||
      failed_tasks.size() > std::min(kMaxRepeatedTaskCount, 1 + sums.size() / output_count / kTasksPerRepeatedTask))
    return;
  SamplePlan double_plan = plan;
  double_plan.layout.is_single_precision = false;
  for (const std::size_t task : failed_tasks)
    run(double_plan, first_task + task, sums.subspan(task * output_count, output_count), {});
}

SampleSummary SamplingKernel::summarize(const SamplePlan& plan, std::size_t first_task, std::size_t task_count,
                                        std::size_t output_count, std::span<u64> histogram) {
  const auto sums = std::make_unique_for_overwrite<TaskSums[]>(task_count * output_count);
  const std::span<TaskSums> view(sums.get(), task_count * output_count);
  plan.layout.is_single_precision ? run_with_fallback(plan, first_task, view, output_count)
                                  : run(plan, first_task, view, histogram);
  return {plan, first_task, view, output_count};
}

namespace {

std::unique_ptr<Backend> open_device_backend(const Settings& settings, RunStatistics& statistics,
                                             std::span<const Function> functions) {
  if (is_portable_backend(settings.backend))
    return make_portable_backend(settings.backend, functions.empty() ? nullptr : functions.front().device,
                                 settings.threads, statistics);
  if (settings.backend == "cuda" || settings.verify) return make_cuda_backend(statistics);
  if (settings.backend == "cpu" || !is_cuda_driver_present()) return nullptr;
  return make_migrating_backend(make_cpu_backend(settings.threads, statistics), make_cuda_backend, statistics);
}

bool is_cuda_usable(RunStatistics* statistics) {
  if (!is_cuda_driver_present()) return false;
  try {
    const DeviceReport report = get_cuda_report();
    if (!report.is_available && statistics != nullptr)
      statistics->diagnostics.push_back({DiagnosticCode::kMigrationFailed, {report.unavailable_reason}});
    return report.is_available;
  } catch (const Cancelled&) {
    return true;  // The GPU is still starting, and the back end waits for it if the run is resumed.
  }
}

}  // namespace

std::unique_ptr<Backend> open_backend(const Settings& settings, RunStatistics& statistics,
                                      std::span<const Function> functions) {
  std::unique_ptr<Backend> backend = open_device_backend(settings, statistics, functions);
  if (!backend) return make_cpu_backend(settings.threads, statistics);
  if (settings.verify)
    backend = make_verifying_backend(std::move(backend), make_cpu_backend(settings.threads, statistics), statistics);
  return make_host_fallback_backend(std::move(backend), make_cpu_backend(settings.threads, statistics));
}

Settings make_reproducible(Settings settings, RunStatistics* statistics) {
  if (settings.backend == "auto") settings.backend = is_cuda_usable(statistics) ? "cuda" : "cpu";
  if (settings.max_memory == 0) settings.max_memory = kReproducibleMemoryLimit;
  return settings;
}

void wait_for_kernel_cache() { cuda::wait_for_compilations(); }

std::vector<DeviceReport> devices() {
  return {get_cpu_report(), get_cuda_report(), get_portable_report("kokkos"), get_portable_report("sycl")};
}

}  // namespace orthant
