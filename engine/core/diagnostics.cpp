#include "core/diagnostics.hpp"

#include <algorithm>
#include <array>

namespace orthant {
namespace {

struct CodeTraits {
  std::string_view name;
  Severity severity;
};

#define ORTHANT_CODE_TRAITS(enumerator, name, severity) CodeTraits{name, Severity::severity},
constexpr std::array kCodeTraits = {ORTHANT_DIAGNOSTIC_CODES(ORTHANT_CODE_TRAITS)};
#undef ORTHANT_CODE_TRAITS

}  // namespace

std::string_view Diagnostic::get_code_name() const { return kCodeTraits.at(static_cast<std::size_t>(code)).name; }

Severity Diagnostic::get_severity() const { return kCodeTraits.at(static_cast<std::size_t>(code)).severity; }

std::string_view to_string(Severity severity) {
  return severity == Severity::kInfo ? "info" : (severity == Severity::kWarning ? "warning" : "error");
}

std::optional<DiagnosticCode> find_diagnostic_code(std::string_view name) {
  const auto* traits = std::ranges::find(kCodeTraits, name, &CodeTraits::name);
  if (traits == kCodeTraits.end()) return std::nullopt;
  return static_cast<DiagnosticCode>(traits - kCodeTraits.begin());
}

}  // namespace orthant
