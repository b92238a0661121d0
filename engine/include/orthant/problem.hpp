// The user's definition of an integral, and its problem file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "orthant/errors.hpp"

namespace orthant {

// Each member has a row in get_setting_descriptors(), from which the file keys, the flags and the form are derived.
struct Settings {
  std::string method = "auto";   // auto, cubature, vegas, qmc, elimination, tensor-train, smc, channels
  std::string backend = "auto";  // auto, cpu, cuda, kokkos, sycl
  std::string rule = "auto";     // Cubature rule: auto, or adaptive for subdivision only.
  // Relative and absolute tolerances. If neither is set, the relative tolerance is 1e-6, with a fallback to 1e-3 when
  // 1e-6 is not attainable.
  std::optional<double> rel = {};
  std::optional<double> abs = {};
  double max_time = 60;          // In seconds.
  std::uint64_t max_evals = 0;   // 0 means no limit.
  std::uint64_t max_memory = 0;  // Bytes for cubature regions; 0 selects half of the free memory.
  std::uint64_t seed = 1;
  int threads = 0;      // 0 selects all cores.
  bool verify = false;  // Run the selected back end, or CUDA, in lockstep with the CPU and compare the results.

  std::uint64_t events = 0;     // Number of events to sample from the first integrand.
  bool weighted = false;        // Generate weighted events, which need no rejection step.
  std::string checkpoint = {};  // Path of a file to write, and to resume from if it exists.
  double checkpoint_every = 5;  // In seconds.

  std::string structure = "auto";  // With off, the method auto uses only methods that sample the whole integrand.

  // Textbook algorithms. With `analysis` off, or any of the `vegas_` members set, VEGAS is the classic algorithm.
  std::string analysis = "on";                // on, or off to start from one region or a uniform grid.
  std::uint64_t vegas_points = 0;             // Per iteration; 0 starts with few and increases them.
  int vegas_bins = 0;                         // Per axis; 0 selects 50.
  std::optional<double> vegas_alpha = {};     // Damping exponent of the grid's adaptation.
  std::optional<double> vegas_beta = {};      // Damping exponent of the strata's adaptation.
  std::optional<double> split_fraction = {};  // Of the error, per step of subdivision; 0 splits one region.

  bool principal_value = false;  // Take Cauchy's principal value at simple poles inside the domain.
  bool diagnose = false;         // Fill Result::diagnosis.
  // Of the samples of the methods vegas and qmc: auto, double or single. The bias of single precision is part of the
  // error.
  std::string precision = "auto";

  [[nodiscard]] bool uses_analysis() const { return analysis != "off"; }

  bool operator==(const Settings&) const = default;
};

struct Parameter {
  std::string name;
  double value = 0;

  bool operator==(const Parameter&) const = default;
};

class PortableDevice;

// A user-defined function that formulas call by `name`: a C++ callable, CUDA source, a functor, or a combination of
// these.
struct Function {
  // Takes an array of values for each argument, and writes the results to `out`. Several threads call it concurrently.
  using Batch = std::function<void(std::span<const double* const> arguments, std::span<double> out)>;

  std::string name = "f";
  std::size_t argument_count = 0;
  Batch batch = {};
  std::string cuda_source = {};                 // Defines __device__ double NAME(const double* x).
  std::shared_ptr<PortableDevice> device = {};  // Set by kokkos_function() or sycl_function().
  bool returns_logarithm = false;  // The formula sees exp() of the result, which may exceed the range of doubles.

  // Ignores `batch` and `device`, since callables cannot be compared.
  bool operator==(const Function& other) const {
    return name == other.name && argument_count == other.argument_count && cuda_source == other.cuda_source &&
           returns_logarithm == other.returns_logarithm;
  }
};

// A table whose numbers are in memory. Formulas use it like one that is read from a file.
struct TableData {
  std::string name;
  std::vector<std::string> column_names = {};
  std::shared_ptr<const std::vector<std::vector<double>>> columns = {};  // Shared, since a sweep copies the problem.

  bool operator==(const TableData&) const = default;
};

// The text that a problem was parsed from. to_toml() and save_problem() keep its comments and layout.
struct ProblemSource {
  std::shared_ptr<const std::string> text = {};  // Shared, since a sweep copies the problem for each point.

  // Comments and layout do not make two problems differ.
  bool operator==(const ProblemSource&) const { return true; }
};

struct Problem {
  std::string integrand;
  std::vector<std::string> over = {};  // "x = 0:inf"; the first entry is the outermost variable.
  std::vector<std::string> let = {};   // "r2 = x^2 + y^2"
  std::vector<Parameter> parameters = {};
  Settings settings = {};
  std::string title = {};
  std::string expect = {};                    // The exact value as a formula, if known.
  std::string note = {};                      // Free-form description.
  std::vector<std::string> tables = {};       // "t = data.csv"
  std::vector<std::string> sweeps = {};       // "a = 1:10:50"
  std::vector<std::string> histograms = {};   // "x + y = 0:2:40"
  std::filesystem::path base_directory = {};  // Base of relative table paths; set by load_problem().
  std::vector<Function> functions = {};       // Not stored in problem files.
  ProblemSource source = {};                  // Set by parse_problem_toml() and load_problem().
  std::vector<TableData> table_data = {};     // Not stored in problem files.

  bool operator==(const Problem&) const = default;
};

// Throws InputError unless `problem` can be run.
void validate_problem(const Problem& problem);

// Returns the name declared by an entry such as "x[1..d] = 0:1" or "f(a) = a^2".
std::string get_declared_name(std::string_view declaration);
// Throws InputError if one of `output_paths` would overwrite a table of `problem`, its checkpoint, or another output.
void validate_output_paths(const Problem& problem, const std::vector<std::filesystem::path>& output_paths);
// Returns `problem` with its table paths made relative to `new_base_directory`.
Problem rebase_table_paths(Problem problem, const std::filesystem::path& new_base_directory);

// Parses "a=2" or "a=pi/4".
Parameter parse_parameter(std::string_view text);
// These parse a count such as "1e9", or a size such as "512M" or "2 GiB". `name` identifies the setting in error
// messages.
std::uint64_t parse_count(std::string_view text, std::string_view name);
std::uint64_t parse_size(std::string_view text, std::string_view name);

Problem parse_problem_toml(std::string_view text, const std::string& source_name = "problem");
std::string to_toml(const Problem& problem);
Problem load_problem(const std::filesystem::path& path);
void save_problem(const Problem& problem, const std::filesystem::path& path);

// Returns the command line that runs `problem`, quoted for a POSIX shell.
std::string to_command(const Problem& problem);

const std::vector<std::string>& get_method_names();
const std::vector<std::string>& get_backend_names();
std::vector<std::string> get_function_names();

// Replaces the file at `path` atomically. On failure it throws MachineError, and the old contents are intact.
void write_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace orthant
