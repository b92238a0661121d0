// The table of settings. A new setting is a member of Settings and a row here.
#include "orthant/setting_descriptors.hpp"

namespace orthant {
namespace {

using enum SettingDescriptor::Kind;

// Well above the core count of any one machine; OpenMP aborts the process if it cannot create its threads.
constexpr double kMaxThreads = 4096;
constexpr double kMaxFinite = std::numeric_limits<double>::max();

}  // namespace

const std::vector<std::string>& get_backend_names() {
  static const std::vector<std::string> names = {"auto", "cpu", "cuda", "kokkos", "sycl"};
  return names;
}

const std::vector<SettingDescriptor>& get_setting_descriptors() {
  static const std::vector<SettingDescriptor> descriptors = {
      {.key = "method",
       .member = &Settings::method,
       .kind = kChoice,
       .label = "Method",
       .description = "The integration method; auto compares the methods and cross-checks their estimates",
       .is_primary = true,
       .applies_to_benchmarks = false},
      {.key = "backend",
       .member = &Settings::backend,
       .kind = kChoice,
       .label = "Device",
       .description = "The back end; auto starts on the CPU, and moves a long run to the GPU",
       .choices = get_backend_names(),
       .is_primary = true,
       .applies_to_benchmarks = false},
      {.key = "rule",
       .member = &Settings::rule,
       .kind = kChoice,
       .label = "Cubature rule",
       .description = "The cubature rule; adaptive only subdivides, and auto also tries product rules",
       .choices = {"auto", "adaptive"}},
      {.key = "rel",
       .member = &Settings::rel,
       .kind = kNumber,
       .label = "Relative tolerance",
       .description = "Relative tolerance; the default falls back to 1e-3 if it is unattainable",
       .value_name = "TOLERANCE",
       .default_description = "1e-6",
       .bounds = {.max = kMaxFinite},
       .is_primary = true,
       .applies_to_benchmarks = false},
      {.key = "abs",
       .member = &Settings::abs,
       .kind = kNumber,
       .label = "Absolute tolerance",
       .description = "Absolute tolerance; the run ends when either tolerance is met",
       .value_name = "TOLERANCE",
       .default_description = "0",
       .bounds = {.max = kMaxFinite}},
      {.key = "max_time",
       .member = &Settings::max_time,
       .kind = kNumber,
       .label = "Time limit (s)",
       .description = "Limit on the wall-clock time of all phases together",
       .value_name = "SECONDS",
       .bounds = {.excludes_min = true}},
      {.key = "max_evals",
       .member = &Settings::max_evals,
       .kind = kCount,
       .label = "Evaluation limit",
       .description = "Limit on evaluations, such as 1e9",
       .value_name = "N",
       .default_description = "none"},
      {.key = "max_memory",
       .member = &Settings::max_memory,
       .kind = kSize,
       .label = "Memory limit",
       .description = "Memory for cubature's regions, such as 2G",
       .value_name = "SIZE",
       .default_description = "half of the free memory"},
      {.key = "seed",
       .member = &Settings::seed,
       .kind = kCount,
       .label = "Seed",
       .description = "Random seed; the same seed gives the same result",
       .value_name = "N"},
      {.key = "threads",
       .member = &Settings::threads,
       .kind = kCount,
       .label = "Threads",
       .description = "Number of CPU threads",
       .value_name = "N",
       .default_description = "all cores",
       .bounds = {.max = kMaxThreads}},
      {.key = "verify",
       .member = &Settings::verify,
       .kind = kFlag,
       .label = "Verify",
       .description = "Run the back end, or CUDA, in lockstep with the CPU, and compare them",
       .applies_to_benchmarks = false},
      {.key = "events",
       .member = &Settings::events,
       .kind = kCount,
       .label = "Events",
       .description = "Number of points to sample with the integrand as their density",
       .value_name = "N",
       .default_description = "none",
       .applies_to_benchmarks = false},
      {.key = "weighted",
       .member = &Settings::weighted,
       .kind = kFlag,
       .label = "Weighted events",
       .description = "Give each event its own weight, so that none is rejected",
       .applies_to_benchmarks = false},
      {.key = "checkpoint",
       .member = &Settings::checkpoint,
       .kind = kPath,
       .label = "Checkpoint file",
       .description = "Save the run to this file, and resume from it if it exists",
       .value_name = "FILE",
       .default_description = "none",
       .applies_to_benchmarks = false},
      {.key = "checkpoint_every",
       .member = &Settings::checkpoint_every,
       .kind = kNumber,
       .label = "Checkpoint every (s)",
       .description = "Interval between checkpoints; one is also written whenever the run stops",
       .value_name = "SECONDS",
       .applies_to_benchmarks = false}};
  return descriptors;
}

}  // namespace orthant
