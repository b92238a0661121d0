#include "support/suite.hpp"

#include <fmt/core.h>

#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

#include <sstream>

#include "orthant/benchmark.hpp"
#include "orthant/integrate.hpp"

#include "backends/cuda/nvrtc.hpp"
#include "orthant/devices.hpp"

namespace orthant::test {

std::filesystem::path get_source_path(std::string_view relative_path) {
  const char* override_directory = std::getenv("ORTHANT_SOURCE_DIR");
  return std::filesystem::path(override_directory != nullptr ? override_directory : ORTHANT_SOURCE_DIR) / relative_path;
}

std::filesystem::path make_temporary_directory() {
  struct TemporaryRoot {
    std::string path = std::filesystem::temp_directory_path() / "orthant-test-XXXXXX";
    int directory_count = 0;
    TemporaryRoot() { path = mkdtemp(path.data()); }
    ~TemporaryRoot() {
      std::error_code ignored;
      std::filesystem::remove_all(path, ignored);
    }
  };
  static TemporaryRoot root;
  std::filesystem::path directory = fmt::format("{}/{}", root.path, root.directory_count++);
  std::filesystem::create_directory(directory);
  return directory;
}

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

std::vector<ReferenceIntegral> load_suite(std::string_view name) {
  std::vector<ReferenceIntegral> cases;
  for (const auto& entry :
       nlohmann::json::parse(read_file(get_source_path(fmt::format("tests/suites/{}.json", name))))) {
    const auto get_string = [](const nlohmann::json& value) { return value.get<std::string>(); };
    ReferenceIntegral reference{get_string(entry["id"]),
                                {get_string(entry["f"])},
                                entry["value"] == "divergent" ? NAN : std::stod(get_string(entry["value"]))};
    // A declaration is either its text or a list of its parts.
    for (const auto& range : entry["over"]) {
      reference.problem.over.push_back(range.is_string() ? get_string(range)
                                                         : fmt::format("{}={}:{}", get_string(range[0]),
                                                                       get_string(range[1]), get_string(range[2])));
    }
    for (const auto& let : entry.value("let", nlohmann::json::array()))
      reference.problem.let.push_back(let.is_string() ? get_string(let)
                                                      : fmt::format("{}={}", get_string(let[0]), get_string(let[1])));
    reference.problem.settings = {.backend = "cpu", .rel = entry["rel"].get<double>(), .abs = entry.value("abs", 0.0)};
    reference.problem.settings.principal_value = entry.value("principal_value", false);
    reference.imaginary_value = std::stod(entry.value("imag", "0"));
    cases.push_back(std::move(reference));
  }
  return cases;
}

std::vector<ReferenceIntegral> load_benchmarks() {
  std::vector<ReferenceIntegral> cases;
  for (const Problem& problem : load_benchmark_suite())
    cases.push_back({problem.title, problem, std::stod(problem.expect)});
  return cases;
}

Result integrate_with_budget(Problem problem, const std::string& method, std::uint64_t max_evaluations) {
  problem.settings.method = method;
  problem.settings.backend = "cpu";
  problem.settings.max_evals = max_evaluations;
  problem.settings.max_time = 1e6;
  return integrate(problem);
}

double get_absolute_error(const ReferenceIntegral& reference, const Result& result) {
  return std::max(std::abs(result.value.value_or(INFINITY) - reference.value) - 1e-13 * std::abs(reference.value), 0.0);
}

Outcome classify_result(const ReferenceIntegral& reference, const Result& result) {
  if (result.status == Status::kDivergent) return std::isnan(reference.value) ? Outcome::kSolved : Outcome::kWrong;
  if (std::isnan(reference.value))
    return result.status == Status::kConverged ? Outcome::kWrong : Outcome::kInconclusive;
  const Settings& settings = result.problem.settings;
  const double tolerance = std::max(settings.rel.value_or(1e-6) * std::abs(reference.value), settings.abs.value_or(0));
  if (result.status == Status::kConverged)
    return get_absolute_error(reference, result) <= 3 * tolerance ? Outcome::kSolved : Outcome::kWrong;
  return result.error && get_absolute_error(reference, result) > 3 * *result.error ? Outcome::kWrong
                                                                                   : Outcome::kInconclusive;
}

bool is_real_gpu(std::string_view backend) { return backend == "cuda" && devices().at(1).name != "Stub GPU"; }

bool has_nvrtc() {
  try {
    cuda::get_nvrtc(90);
    return true;
  } catch (const MachineError&) {
    return false;
  }
}

}  // namespace orthant::test
