// Typed findings and warnings of a run.
#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace orthant {

// A code is identified by its name, which is stable across releases. Its numeric value is not.
enum class DiagnosticCode : int;

enum class Severity { kInfo, kWarning, kError };

struct Diagnostic {
  using Argument = std::variant<double, std::string>;

  DiagnosticCode code{};
  std::vector<Argument> arguments = {};

  // Returns the name of `code`, such as "heavy_tailed_weights".
  [[nodiscard]] std::string_view get_code_name() const;
  [[nodiscard]] Severity get_severity() const;
  bool operator==(const Diagnostic&) const = default;
};

// Returns "info", "warning" or "error".
std::string_view to_string(Severity severity);
// Returns the message of `diagnostic` in English.
std::string format_diagnostic(const Diagnostic& diagnostic);

}  // namespace orthant
