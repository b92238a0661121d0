// The members of FormulaExpander that select an indexed variable, an entry of an array, or a value of a table.
#include <fmt/format.h>

#include <algorithm>

#include "expression/loop.hpp"
#include "frontend/expansion.hpp"

namespace orthant {

Complex FormulaExpander::get_indexed_variable(const Token& token, const Symbol& symbol, const Complex& index) {
  const long long integer_index = to_integer(token, index);
  if (const auto found = symbol.variables.find(integer_index); found != symbol.variables.end()) return {found->second};
  if (symbol.variables.empty())
    throw_syntax_error(token, fmt::format("{}[{}] is not a variable here", token.text, integer_index));
  throw_syntax_error(token,
                     fmt::format("{0}[{1}] does not exist: the indices of {0} range from {2} to {3}{4}", token.text,
                                 integer_index, symbol.variables.begin()->first, symbol.variables.rbegin()->first,
                                 instance_depth_ > 1 ? ". A recurrence needs an initial value, like w[0] = 0" : ""));
}

Complex FormulaExpander::get_array_entry(const Token& token, const Formula& array, std::span<const Complex> indices) {
  int entry = array.syntax.get_root();
  for (const Complex& index : indices) {
    const SyntaxTree::Node& list = array.syntax.nodes[entry];
    const long long position = to_integer(token, index);
    if (list.kind != SyntaxTree::Kind::kList)
      throw_syntax_error(token, fmt::format("the rows of {} are not all lists", token.text));
    if (position < 1 || position > std::ssize(list.operands))
      throw_syntax_error(token, fmt::format("{} has no entry {}: its indices range from 1 to {} here", token.text,
                                            position, list.operands.size()));
    entry = list.operands[position - 1];
  }
  Locals locals = {{"", {}}};  // Never empty, so that evaluate() counts the entry as inlined code.
  return evaluate(array, entry, locals);
}

Complex FormulaExpander::expand_table_lookup(const SyntaxTree::Node& node, const TableSource& table,
                                             std::span<const Complex> operands) try {
  const Token& token = node.token;
  const std::size_t dot = token.text.find('.');
  const std::size_t second_dot = std::min(token.text.find('.', dot + 1), token.text.size());
  const std::string column_name = token.text.substr(dot + 1, second_dot - dot - 1);
  const std::string method = token.text.substr(second_dot);
  if (node.kind == SyntaxTree::Kind::kName && column_name == "rows" && method.empty())
    return {graph_.make_constant(static_cast<double>(table.get_row_count()))};
  const std::size_t column = table.find_column(column_name);
  std::vector<Expr> arguments;
  for (const Complex& operand : operands) arguments.push_back(require_real(token, operand));
  if (node.kind == SyntaxTree::Kind::kCall && arguments.size() <= 2) {
    if (!method.empty() && method != ".linear" && method != ".cubic" && method != ".loglog")
      throw_syntax_error(token, "the interpolation methods are linear, cubic and loglog");
    const bool is_logarithmic = method == ".loglog";
    for (Expr& argument : arguments) argument = is_logarithmic ? call(Op::log, argument) : argument;
    const auto kind = is_logarithmic ? TableSource::InterpolationMethod::kLogLog
                                     : (method == ".cubic" ? TableSource::InterpolationMethod::kCubic
                                                           : TableSource::InterpolationMethod::kLinear);
    const std::shared_ptr<const OpaqueFunction> interpolant =
        table.get_interpolant(column, arguments.size(), kind, token.text);
    const Expr value = graph_.invoke(interpolant, arguments);
    return {is_logarithmic ? call(Op::exp, value) : value};
  }
  if (node.kind != SyntaxTree::Kind::kIndex || arguments.size() != 1 || !method.empty())
    throw_syntax_error(token, fmt::format("write {0}[i] for a row, {0}(x) to interpolate, or {0}(x, y) on a grid",
                                          token.text.substr(0, second_dot)));
  const auto validate_row = [&](double row) {
    if (row < 1 || row > static_cast<double>(table.get_row_count()))
      throw_syntax_error(token,
                         fmt::format("there is no row {}: the rows range from 1 to {}", row, table.get_row_count()));
  };
  const Expr row = arguments[0];
  if (row.is_uniform()) {
    const long long row_number = to_integer(token, {row});
    validate_row(static_cast<double>(row_number));
    return {graph_.make_constant(table.get_values(column)[row_number - 1])};
  }
  // If `row` depends on one loop index and is not inside a conditional, its first and last values can be validated
  // here.
  if (row.get_first_input() == row.get_last_input() && row.get_first_input() >= kFirstIndexInput &&
      condition_depth_ == 0) {
    const Expr index = graph_.make_input(row.get_first_input());
    const Program program = compile(std::span(&row, 1), std::span(&index, 1));
    const Interval range = loop_ranges_.at(row.get_first_input() - kFirstIndexInput);
    for (const double end : {range.low, range.high}) validate_row(to_double(ExtendedInterpreter(program)(&end)));
  }
  return {graph_.invoke(table.get_row_lookup(column, token.text), arguments)};
} catch (const InputError& error) {
  throw_syntax_error(node.token, error.get_reason());
}

}  // namespace orthant
