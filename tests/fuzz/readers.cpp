#include "fuzz/readers.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <boost/crc.hpp>
#include <fstream>

#include "expression/device_source.hpp"
#include "orthant/import.hpp"
#include "orthant/orthant.hpp"
#include "orthant/runs.hpp"
#include "primitives/cpu/host_function.hpp"
#include "problem/model.hpp"
#include "problem/table.hpp"
#include "run/computation.hpp"

namespace orthant::test {
namespace {

// A temporary file, for the readers that take a path. Each has a new name, since tables are cached by their path.
class InputFile {
 public:
  explicit InputFile(std::string_view bytes) {
    static int file_count = 0;
    path_ = std::filesystem::temp_directory_path() / fmt::format("orthant-fuzzed-{}-{}", getpid(), file_count++);
    std::ofstream(path_, std::ios::binary) << bytes;
  }
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile() { std::filesystem::remove(path_); }

  [[nodiscard]] const std::filesystem::path& get_path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// `bytes` holds up to four lines: the integrand, two definitions and an integration variable.
void read_formula(std::string_view bytes) {
  Problem problem{"", {"x = 0:1", "y = -1:x", "z[1..3] ~ normal(0, 1)"}, {}, {{"a", 2}}};
  for (int line_index = 0; line_index < 4 && !bytes.empty(); ++line_index) {
    const std::string_view text = bytes.substr(0, bytes.find('\n'));
    bytes.remove_prefix(std::min(text.size() + 1, bytes.size()));
    (line_index == 0 ? problem.integrand : (line_index == 3 ? problem.over : problem.let).emplace_back()) = text;
  }
  try {
    to_mathml(typeset_problem(problem).integral);
  } catch (const InputError&) {  // build_model() validates the problem independently.
  }
  const Model model = build_model(problem);
  const Program program = compile(model.integrands, model.get_dimension());
  generate_function_source(program, "f",
                           is_slow_to_compile(program) ? FunctionForm::kInstructionTable : FunctionForm::kDouble);
  if (program.get_cost() < 1e5) HostFunction{program}(Matrix(1, model.get_dimension()));
}

void read_problem(std::string_view bytes) {
  Problem problem = parse_problem_toml(bytes);
  Problem edited_problem = problem;
  std::ranges::reverse(edited_problem.parameters);
  std::swap(edited_problem.over, edited_problem.let);
  edited_problem.settings = {.seed = 2};
  for (Problem expected : {problem, edited_problem}) {
    Problem reloaded;
    try {
      reloaded = parse_problem_toml(to_toml(expected));
    } catch (const InputError& error) {
      throw std::logic_error(std::string("the saved problem cannot be loaded: ") + error.what());
    }
    expected.source = reloaded.source = {};  // Canonical text is compared, since a NaN is unequal to itself.
    if (to_toml(reloaded) != to_toml(expected))
      throw std::logic_error("the problem changed in a TOML round trip:\n" + to_toml(reloaded));
  }
  to_command(problem);
  problem.tables.clear();  // Table declarations would refer to files.
  validate_problem(problem);
}

void read_table(std::string_view bytes) {
  const Table table("fuzzed.csv", bytes);
  const std::size_t last_column = table.get_column_count() - 1;
  std::ignore = table.get_row_lookup(last_column, "t");
  std::ignore = table.get_interpolant(last_column, last_column > 1 ? 2 : 1,
                                      static_cast<Table::InterpolationMethod>(bytes.size() % 3), "t");
}

// The first byte selects the notation, or its detection.
void read_import(std::string_view bytes) {
  const int selector = bytes.empty() ? 0 : static_cast<unsigned char>(bytes[0]) % 8;
  const ImportedProblem imported = import_problem(bytes.substr(bytes.empty() ? 0 : 1),
                                                  selector < 6 ? std::optional(Notation(selector)) : std::nullopt);
  typeset_problem(imported.problem);
}

// `bytes` holds a problem file, a null character and a checkpoint of that problem. The trailing checksum is recomputed,
// because the reader would otherwise reject every mutated input.
void read_checkpoint(std::string_view bytes) {
  constexpr int kMaxStepCount = 8;
  Problem problem = parse_problem_toml(bytes.substr(0, bytes.find('\0')));
  bytes.remove_prefix(bytes.find('\0') + 1);
  bytes.remove_suffix(std::min<std::size_t>(bytes.size(), 8));
  boost::crc_32_type crc;
  crc.process_bytes(bytes.data(), bytes.size());
  const InputFile file(fmt::format("{}{:08x}", bytes, crc.checksum()));
  Settings& settings = problem.settings;
  settings.backend = "cpu";
  settings.threads = 1;
  settings.max_evals = settings.max_evals == 0 ? 200'000 : 2 * settings.max_evals;
  settings.max_memory = 1 << 26;
  settings.checkpoint = file.get_path();
  const auto run = start_computation(problem, {.is_profiling_enabled = false, .communicator = nullptr});
  for (int step = 0; step < kMaxStepCount && run->is_running(); ++step) run->advance();
  to_text(run->get_result());
}

// `bytes` holds one record on each line.
void read_runs(std::string_view bytes) {
  std::vector<StoredRun> runs;
  while (!bytes.empty()) {
    const std::string_view record = bytes.substr(0, bytes.find('\n'));
    bytes.remove_prefix(std::min(record.size() + 1, bytes.size()));
    runs.push_back(parse_run_record(record));
    runs.back().result.problem.tables.clear();  // Table declarations would refer to files.
  }
  if (runs.empty()) return;
  const Result& current = runs.front().result;
  format_run_label(runs.back(), current);
  format_run_record(runs.back());
  format_runs_csv(runs);
  make_runs_figure(runs, current.problem);
  const RunOverlays overlays{{{"stored", runs.back().result}}, {runs.back().color}};
  make_overlaid_convergence_figure(current, overlays, {});
  make_outputs_figure(current, AxisScale::kAutomatic, overlays);
}

void read_scenario(std::string_view bytes) {
  const InputFile file(bytes);
  const Scenario scenario = load_scenario(file.get_path());
  format_simulation_command(scenario);
  save_scenario(scenario, file.get_path());
}

void read_fft_input(std::string_view bytes) {
  const InputFile file(bytes);
  read_signal(file.get_path(), bytes.size() % 4 == 0 ? "c2" : "");
}

}  // namespace

bool run_reader(std::string_view reader_name, std::string_view bytes) try {
  if (reader_name == "formula") read_formula(bytes);
  if (reader_name == "problem") read_problem(bytes);
  if (reader_name == "import") read_import(bytes);
  if (reader_name == "table") read_table(bytes);
  if (reader_name == "checkpoint") read_checkpoint(bytes);
  if (reader_name == "runs") read_runs(bytes);
  if (reader_name == "scenario") read_scenario(bytes);
  if (reader_name == "signal") read_fft_input(bytes);
  return true;
} catch (const InputError&) {
  return false;
}

}  // namespace orthant::test
