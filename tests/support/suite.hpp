// Loads suites of integrals with reference values, and classifies results against those values.
#pragma once

#include <filesystem>

#include "orthant/result.hpp"
#include "support/families.hpp"

namespace orthant::test {

// Resolves `relative_path` against the source directory. The environment variable ORTHANT_SOURCE_DIR overrides the
// directory recorded at build time.
std::filesystem::path get_source_path(std::string_view relative_path);
// Creates an empty directory that is removed when the process exits.
std::filesystem::path make_temporary_directory();
std::string read_file(const std::filesystem::path& path);

// `name` is the file name, without the extension, of a JSON test suite.
std::vector<ReferenceIntegral> load_suite(std::string_view name);
std::vector<ReferenceIntegral> load_benchmarks();

// The budget is an evaluation count, so that no test depends on the machine's speed.
Result integrate_with_budget(Problem problem, const std::string& method, std::uint64_t max_evaluations);

enum class Outcome { kSolved, kInconclusive, kWrong };

// Returns |result.value - reference.value|, reduced by an allowance for rounding error in both values.
double get_absolute_error(const ReferenceIntegral& reference, const Result& result);
// The outcome is kWrong if the absolute error exceeds three times the tolerance for a converged run, or three times
// result.error for a run that stopped early.
Outcome classify_result(const ReferenceIntegral& reference, const Result& result);

bool has_nvrtc();
// Returns whether `backend` is CUDA on hardware, and not on the stand-in driver.
bool is_real_gpu(std::string_view backend);

}  // namespace orthant::test
