#include "problem/toml_editor.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <map>
#include <sstream>
#include <utility>

#include "problem/toml_scanner.hpp"

namespace orthant {
namespace {

using enum TomlToken::Kind;
using Strings = std::vector<std::string>;

// A key-value pair or a section header. The concatenation of the four strings is its text.
struct Statement {
  std::string leading_lines;  // Blank lines, comment lines and the indentation.
  std::string head;           // "key = ", or "[section]".
  std::string value;
  std::string line_end;  // The trailing comment and the newline.
  std::size_t sort_index = 0;
};

struct Section {
  std::string name;
  Statement header;
  std::vector<Statement> statements;
};

struct Document {
  std::vector<Section> sections;  // The first is the top level, whose header is empty.
  std::string trailing_lines;
};

// Removes one statement from `text`. Its `head` is empty if only comments and blank lines remain.
Statement take_statement(std::string_view& text) {
  Statement statement;
  bool has_equals_sign = false;
  for (int depth = 0; !text.empty();) {
    const TomlToken token = take_toml_token(text);
    const bool is_content = token.kind == kString || token.kind == kCharacter;
    if (!is_content && statement.head.empty()) {
      statement.leading_lines += token.text;
    } else if (!is_content && depth == 0) {
      statement.line_end += token.text;
      if (token.kind == kNewline) break;
    } else {
      // Space that is followed by content does not belong to `line_end`.
      (statement.value.empty() ? statement.head : statement.value) += std::exchange(statement.line_end, {});
      (has_equals_sign ? statement.value : statement.head) += token.text;
      has_equals_sign = has_equals_sign || token.text == "=";
      depth += token.get_depth_change();
    }
  }
  return statement;
}

// Returns the first part of the key, unquoted, and whether it names a table.
std::pair<std::string, bool> parse_key(const Statement& statement) {
  const toml::table table = toml::parse(statement.head + statement.value);
  return {boost::trim_copy(std::string(table.begin()->first.str())), table.begin()->second.is_table()};
}

Document parse_document(std::string_view text) {
  Document document{std::vector<Section>(1), {}};
  while (!text.empty()) {
    Statement statement = take_statement(text);
    if (statement.head.empty()) {
      document.trailing_lines = statement.leading_lines;
    } else if (statement.value.empty()) {
      document.sections.push_back({normalize_keyword(parse_key(statement).first), statement, {}});
    } else {
      document.sections.back().statements.push_back(std::move(statement));
    }
  }
  return document;
}

// Returns the comments in `text`, one per line.
std::string extract_comments(std::string_view text) {
  std::string comments;
  while (!text.empty()) {
    if (const TomlToken token = take_toml_token(text); token.kind == kComment)
      comments += fmt::format("{}\n", token.text);
  }
  return comments;
}

struct ElementComments {
  std::string leading_lines;
  std::string trailing;
};

// Returns the comments of each string in `array_text`, followed by one entry for the comments after the last string.
std::vector<ElementComments> extract_element_comments(std::string_view array_text) {
  std::vector<ElementComments> comments(1);
  for (bool line_has_element = false; !array_text.empty();) {
    const TomlToken token = take_toml_token(array_text);
    if (token.kind == kString) comments.emplace_back();
    if (token.kind == kString || token.kind == kNewline) line_has_element = token.kind == kString;
    if (token.kind != kComment) continue;
    (line_has_element ? comments.end()[-2].trailing : comments.back().leading_lines) +=
        fmt::format("  {}{}", token.text, line_has_element ? "" : "\n");
  }
  return comments;
}

// Returns, for each new element, the index of the old element that it replaces, or SIZE_MAX. Elements match by their
// text, failing that by the name that they declare, and failing that by index.
std::vector<std::size_t> match_elements(const Strings& old_elements, const Strings& new_elements) {
  std::vector<std::size_t> old_indices(new_elements.size(), SIZE_MAX);
  std::vector<bool> is_matched(old_elements.size());
  const auto match_by = [&](const auto& make_key) {
    std::multimap<std::string, std::size_t> candidates;
    for (std::size_t k = 0; k < old_elements.size(); ++k) {
      if (!is_matched[k]) candidates.emplace(make_key(old_elements[k], k), k);
    }
    for (std::size_t k = 0; k < new_elements.size(); ++k) {
      const std::string key = make_key(new_elements[k], k);
      const auto candidate = candidates.lower_bound(key);
      if (old_indices[k] != SIZE_MAX || candidate == candidates.end() || candidate->first != key) continue;
      is_matched[old_indices[k] = candidate->second] = true;
      candidates.erase(candidate);
    }
  };
  match_by([](const std::string& text, std::size_t) { return text; });
  match_by(
      [](const std::string& text, std::size_t) { return boost::trim_copy(text.substr(0, text.find_first_of("=~"))); });
  match_by([](const std::string&, std::size_t index) { return fmt::to_string(index); });
  return old_indices;
}

// `old_text` is the value that held `old_elements`. The array stays on one line if that value was on one line.
std::string format_array(const Strings& elements, const Strings& old_elements, std::string_view old_text) {
  Strings quoted_elements;
  std::ranges::transform(elements, std::back_inserter(quoted_elements), format_toml_string);
  if (!old_text.empty() && old_text.find('\n') == std::string_view::npos)
    return fmt::format("[{}]", fmt::join(quoted_elements, ", "));
  std::vector<ElementComments> comments = extract_element_comments(old_text);
  const std::vector<std::size_t> old_indices = match_elements(old_elements, elements);
  std::string text = "[\n";
  for (std::size_t k = 0; k < elements.size(); ++k) {
    const auto [leading_lines, trailing] =
        old_indices[k] == SIZE_MAX ? ElementComments() : std::exchange(comments[old_indices[k]], {});
    text += fmt::format("{}  {},{}\n", leading_lines, quoted_elements[k], trailing);
  }
  for (const auto& [leading_lines, trailing] : comments)
    text += leading_lines + trailing + (trailing.empty() ? "" : "\n");
  return text + "]";
}

std::string format_value(const TomlAssignment& assignment, const TomlAssignment* old_assignment,
                         std::string_view old_text) {
  if (const auto* scalar = std::get_if<std::string>(&assignment.value)) return *scalar;
  return format_array(std::get<Strings>(assignment.value),
                      old_assignment != nullptr ? std::get<Strings>(old_assignment->value) : Strings(), old_text);
}

std::string format_key(const std::string& key) {
  const bool is_bare = !key.empty() && std::ranges::all_of(key, [](unsigned char c) {
    return c < 128 && (std::isalnum(c) != 0 || c == '_');
  });
  return is_bare ? key : format_toml_string(key);
}

class AssignmentIndex {
 public:
  explicit AssignmentIndex(const std::vector<TomlAssignment>& assignments) {
    for (const TomlAssignment& assignment : assignments)
      assignments_.emplace(std::pair(assignment.section, assignment.key), &assignment);
  }

  [[nodiscard]] const TomlAssignment* find(const std::string& section, const std::string& key) const {
    const auto entry = assignments_.find({section, key});
    return entry == assignments_.end() ? nullptr : entry->second;
  }

 private:
  std::map<std::pair<std::string, std::string>, const TomlAssignment*> assignments_;
};

// Updates or removes each statement of `document`. Returns whether each of `new_assignments` has a statement.
std::vector<bool> update_statements(Document& document, const std::vector<TomlAssignment>& old_assignments,
                                    const std::vector<TomlAssignment>& new_assignments) {
  const AssignmentIndex old_index(old_assignments);
  const AssignmentIndex new_index(new_assignments);
  std::vector<bool> has_statement(new_assignments.size());
  for (Section& section : document.sections) {
    const bool holds_parameters = section.name == kParametersSection;
    std::size_t sort_index = 0;
    for (Statement& statement : section.statements) {
      const auto [name, is_table] = parse_key(statement);
      const std::string key = holds_parameters ? name : normalize_keyword(name);
      const TomlAssignment* old_assignment = old_index.find(section.name, key);
      if (const TomlAssignment* assignment = new_index.find(section.name, key)) {
        has_statement[sort_index = assignment - new_assignments.data()] = true;
        if (old_assignment == nullptr || old_assignment->value != assignment->value)
          statement.value = format_value(*assignment, old_assignment, statement.value);
      } else if (old_assignment != nullptr || holds_parameters || is_table) {
        // A section that is written as an inline table or with dotted keys is replaced by one with a header.
        statement = {statement.leading_lines, "", "", extract_comments(statement.value + statement.line_end)};
      }
      statement.sort_index = sort_index;
    }
  }
  return has_statement;
}

void add_statement(Document& document, const TomlAssignment& assignment, std::size_t sort_index) {
  auto section = std::ranges::find(document.sections, assignment.section, &Section::name);
  if (section == document.sections.end()) {
    const Statement header{std::exchange(document.trailing_lines, {}) + "\n", "[" + assignment.section + "]", "", "\n"};
    section = document.sections.insert(section, {assignment.section, header, {}});
  }
  section->statements.push_back(
      {"", format_key(assignment.key) + " = ", format_value(assignment, nullptr, ""), "\n", sort_index});
}

std::string format_document(const Document& document) {
  std::string text;
  const auto append = [&](const Statement& statement) {
    text += statement.leading_lines + statement.head + statement.value + statement.line_end;
  };
  for (const Section& section : document.sections) {
    append(section.header);
    std::ranges::for_each(section.statements, append);
  }
  return text + document.trailing_lines;
}

}  // namespace

std::string normalize_keyword(std::string_view word) {
  std::string result(word);
  std::ranges::transform(result, result.begin(), [](unsigned char c) { return c == '-' ? '_' : std::tolower(c); });
  return result;
}

std::string format_toml_string(const std::string& text) {
  const toml::value<std::string> value(text);
  std::ostringstream out;
  out << toml::toml_formatter(value, toml::format_flags::allow_unicode_strings);
  return out.str();
}

std::string update_toml(std::string_view source, const std::vector<TomlAssignment>& old_assignments,
                        const std::vector<TomlAssignment>& new_assignments) {
  // toml++ reads both kinds of line ending as "\n", also inside a multi-line string.
  std::string text = boost::replace_all_copy(std::string(source), "\r\n", "\n");
  const bool uses_crlf = text.size() != source.size();
  if (!text.ends_with('\n')) text += '\n';
  Document document = parse_document(text);
  const std::vector<bool> has_statement = update_statements(document, old_assignments, new_assignments);
  for (std::size_t k = 0; k < new_assignments.size(); ++k) {
    if (!has_statement[k]) add_statement(document, new_assignments[k], k);
  }
  for (Section& section : document.sections) {
    if (section.name == kParametersSection) std::ranges::stable_sort(section.statements, {}, &Statement::sort_index);
  }
  text = format_document(document);
  return uses_crlf ? boost::replace_all_copy(text, "\n", "\r\n") : text;
}

}  // namespace orthant
