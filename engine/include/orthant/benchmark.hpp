// Timing reports over many runs.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "orthant/devices.hpp"
#include "orthant/result.hpp"

namespace orthant {

struct Benchmark {
  std::vector<DeviceReport> hardware;
  std::vector<Result> runs;
};

// Returns fourteen integrals with known values, in 3 to 12 dimensions.
std::vector<Problem> load_benchmark_suite();

std::string format_benchmark_line(const Result& run);
std::string to_json(const Benchmark& benchmark);
// Throws InputError unless the extension of `path` is .json, .csv or .html.
void validate_benchmark_path(const std::filesystem::path& path);
void export_benchmark(const Benchmark& benchmark, const std::filesystem::path& path);

}  // namespace orthant
