#include "core/name_suggestions.hpp"

#include <algorithm>
#include <cctype>

namespace orthant {
namespace {

constexpr std::size_t kMaxComparedLength = 40;

// Returns the case-insensitive edit distance from `a` to `b`, counting insertions, deletions, substitutions and
// adjacent transpositions.
std::size_t compute_edit_distance(std::string_view a, std::string_view b) {
  const auto is_same_character = [&](std::size_t i, std::size_t j) {
    return std::tolower(static_cast<unsigned char>(a[i - 1])) == std::tolower(static_cast<unsigned char>(b[j - 1]));
  };
  std::vector table(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      std::size_t& edit_count = table[i][j];
      edit_count = i + j;
      if (i == 0 || j == 0) continue;
      edit_count =
          std::min({table[i - 1][j] + 1, table[i][j - 1] + 1, table[i - 1][j - 1] + (is_same_character(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && is_same_character(i, j - 1) && is_same_character(i - 1, j))
        edit_count = std::min(edit_count, table[i - 2][j - 2] + 1);
    }
  }
  return table.back().back();
}

}  // namespace

std::string format_name_suggestion(std::string_view unknown_name, const std::vector<std::string>& known_names) {
  std::size_t min_edit_count = unknown_name.size() < 3 ? 1 : (unknown_name.size() < 6 ? 2 : 3);
  std::string suggestion;
  for (const std::string& name : known_names) {
    if (std::max(unknown_name.size(), name.size()) > kMaxComparedLength) continue;
    if (const std::size_t edit_count = compute_edit_distance(unknown_name, name); edit_count < min_edit_count) {
      min_edit_count = edit_count;
      suggestion = "did you mean '" + name + "'? Otherwise ";
    }
  }
  return suggestion;
}

}  // namespace orthant
