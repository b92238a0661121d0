// The `orthant fft` subcommand.
#include <fmt/format.h>

#include <algorithm>

#include "commands.hpp"

namespace orthant::cli {
namespace {

using ComplexVector = std::vector<std::complex<double>>;

struct FftOptions {
  std::string input_path;
  std::string column;
  std::vector<std::string> shape;
  std::string backend = "auto";
  bool is_inverse = false;
  bool print_json = false;
  std::string output_path;
};

std::string format_complex_csv(const ComplexVector& values) {
  const auto* parts = reinterpret_cast<const double*>(values.data());
  return to_csv(NumericTable{{"re", "im"}, {parts, parts + 2 * values.size()}});
}

std::string format_complex_json(const ComplexVector& values) {
  std::array<std::vector<double>, 2> parts;
  for (const auto& value : values) parts[0].push_back(value.real()), parts[1].push_back(value.imag());
  return fmt::format("{{\"re\": [{}],\n \"im\": [{}]}}\n", fmt::join(parts[0], ", "), fmt::join(parts[1], ", "));
}

std::vector<std::size_t> parse_shape(const std::vector<std::string>& arguments) {
  std::vector<std::size_t> shape;
  for (const std::string& argument : arguments) {
    const std::string text = CLI::detail::find_and_replace(CLI::detail::to_lower(argument), "×", "x");
    for (std::size_t offset = 0; offset <= text.size();) {
      const std::size_t end = std::min(text.find_first_of("x,", offset), text.size());
      const std::string name = fmt::format("the size of axis {} in --shape {}", shape.size() + 1, argument);
      if (shape.emplace_back(parse_count(CLI::detail::trim_copy(text.substr(offset, end - offset)), name)) == 0)
        throw InputError(name + " is 0; it must be at least 1");
      offset = end + 1;
    }
  }
  return shape;
}

void run_fft_command(const FftOptions& options) {
  if (!options.output_path.empty())
    validate_output_paths({.integrand = "", .tables = {"input = " + options.input_path}}, {options.output_path});
  const std::string extension = CLI::detail::to_lower(std::filesystem::path(options.output_path).extension().string());
  if (!options.output_path.empty() && extension != ".csv" && extension != ".json")
    throw InputError(
        fmt::format("cannot infer the format of '{}'; use the extension .csv or .json", options.output_path));
  const std::vector<std::size_t> shape = parse_shape(options.shape);
  Signal signal = read_signal(options.input_path, options.column);
  ComplexVector& samples = signal.samples;
  if (!signal.warning.empty()) write_stderr(fmt::format("orthant: {}\n", signal.warning));
  // Reading the file takes far longer than the transform on a CPU, so a GPU is used only if --backend requests it.
  const std::string backend = CLI::detail::to_lower(options.backend);
  Fft<double> fft(shape.empty() ? std::vector{samples.size()} : shape,
                  {.backend = backend == "auto" ? "cpu" : backend});
  options.is_inverse ? fft.inverse(samples) : fft.forward(samples);
  if (!std::ranges::all_of(samples,
                           [](auto value) { return std::isfinite(value.real()) && std::isfinite(value.imag()); }))
    throw InputError("the transform overflows a double; scale the input down");
  OutputWriters writers;
  if (options.output_path.empty() || options.print_json)
    writers.emplace_back(
        [&] { write_stdout(options.print_json ? format_complex_json(samples) : format_complex_csv(samples)); });
  if (!options.output_path.empty())
    writers.emplace_back([&] {
      write_file(options.output_path,
                 extension == ".json" ? format_complex_json(samples) : format_complex_csv(samples));
    });
  write_outputs(writers);
}

}  // namespace

void add_fft_command(CLI::App& app) {
  auto options = std::make_shared<FftOptions>();
  CLI::App& command = *app.add_subcommand("fft", "The Fourier transform of a column of numbers, or of two (re, im)");
  command.add_option("file", options->input_path, "The input values")->type_name("FILE.csv")->required();
  command.add_flag("--inverse", options->is_inverse, "The inverse transform, which divides by the number of rows");
  command.add_option("--column", options->column, "Read only the column with this header, or c1, c2, ...")
      ->type_name("NAME");
  command.add_option("--shape", options->shape, "Sizes of two or three axes, such as 64x32; the last varies fastest")
      ->type_name("NxM")
      ->allow_extra_args(false);
  command.add_option("--backend", options->backend, "cpu or cuda");
  command.add_flag("--json", options->print_json, "Print the arrays re and im as JSON, instead of CSV");
  command.add_option("--output", options->output_path, "Write to a .csv or .json file")->type_name("FILE");
  command.callback([options] {
    if (get_launcher_rank() == 0) run_fft_command(*options);
  });
}

}  // namespace orthant::cli
