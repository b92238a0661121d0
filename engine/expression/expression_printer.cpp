#include "expression/expression_printer.hpp"

#include <fmt/core.h>

#include "expression/program.hpp"

namespace orthant {
namespace {

constexpr std::size_t kMaxDescriptionLength = 90;

struct InfixOperator {
  std::string_view symbol;
  int precedence;
};

InfixOperator get_infix_operator(Op op) {
  switch (op) {
    case Op::select: return {"?", 0};
    case Op::less: return {" < ", 1};
    case Op::less_equal: return {" <= ", 1};
    case Op::equal: return {" == ", 1};
    case Op::add: return {" + ", 2};
    case Op::subtract: return {" - ", 2};
    case Op::negate: return {"-", 2};
    case Op::multiply: return {"*", 3};
    case Op::divide: return {"/", 3};
    case Op::square:
    case Op::pow: return {"^", 4};
    default: return {"", 5};
  }
}

// The text is parenthesised if the precedence of `node` is below `min_precedence`.
std::string format_node(Expr node, std::span<const std::string> input_names, int depth, int min_precedence) {
  const Op op = node.get_op();
  if (op == Op::input) return input_names[node.get_index()];
  if (op == Op::parameter && !node.get_graph().get_parameter_name(node.get_index()).empty())
    return node.get_graph().get_parameter_name(node.get_index());
  if (node.equals_constant(M_PI)) return "pi";
  if (get_arity(op) == 0)
    return fmt::format(fmt::runtime(node.get_value() < 0 && min_precedence > 2 ? "({:.10g})" : "{:.10g}"),
                       node.get_value());
  if (depth == 0) return "...";
  const auto [symbol, precedence] = get_infix_operator(op);
  const auto format_operand = [&](int i, int required_precedence) {
    return format_node(node.get_operand(i), input_names, depth - 1, required_precedence);
  };
  if (symbol.empty()) {
    std::string argument_list;
    for (const Expr operand : get_operands(node))
      argument_list += (argument_list.empty() ? "" : ", ") + format_node(operand, input_names, depth - 1, 0);
    if (op != Op::invoke) return fmt::format("{}({})", get_op_name(op), argument_list);
    // A loop's arguments differ from those that the user wrote, so they are omitted.
    return fmt::format("{}({})", node.get_function()->get_name(),
                       node.get_function()->get_body() == nullptr ? argument_list : "...");
  }
  std::string text;
  if (op == Op::select) {
    text = fmt::format("{} ? {} : {}", format_operand(0, 1), format_operand(1, 1), format_operand(2, 0));
  } else if (op == Op::negate) {
    text = "-" + format_operand(0, 3);
  } else if (symbol == "^") {
    text = format_operand(0, 5) + "^" + (op == Op::square ? "2" : format_operand(1, 5));
  } else {
    const bool is_associative = op == Op::add || op == Op::multiply;
    text = fmt::format("{}{}{}", format_operand(0, precedence), symbol,
                       format_operand(1, precedence + (is_associative ? 0 : 1)));
  }
  return precedence < min_precedence ? "(" + text + ")" : text;
}

}  // namespace

std::string format_expression(Expr node, std::span<const std::string> input_names) {
  std::string text = format_node(node, input_names, 1, 0);
  for (int depth = 2; depth < 12; ++depth) {
    std::string expanded_text = format_node(node, input_names, depth, 0);
    if (expanded_text.size() > kMaxDescriptionLength) break;
    text = std::move(expanded_text);
  }
  return text;
}

std::optional<Expr> find_non_finite_cause(Expr root, std::span<const double> point) {
  std::vector<Expr> nodes = find_reachable(root);
  std::erase_if(nodes, [](Expr node) { return node.get_op() == Op::pack; });
  const Program program = compile(nodes, static_cast<int>(point.size()));
  ExtendedInterpreter interpreter(program);
  interpreter(point.data());
  std::vector<double> mantissas(root.get_graph().size());
  for (std::size_t i = 0; i < nodes.size(); ++i) mantissas[nodes[i].get_id()] = interpreter.get_output(i).mantissa;
  const auto get_mantissa = [&](Expr node) {
    return node.is_uniform() ? node.get_extended_value().mantissa : mantissas[node.get_id()];
  };

  if (is_finite(get_mantissa(root))) return std::nullopt;
  for (Expr node = root;;) {
    Expr cause;
    const std::vector<Expr> operands = get_operands(node);
    for (std::size_t i = operands.size(); i-- > 0;) {
      const bool is_untaken_branch = node.get_op() == Op::select && i == (get_mantissa(operands[0]) == 0 ? 1U : 2U);
      const double operand = get_mantissa(operands[i]);
      if (!is_untaken_branch && (is_nan(get_mantissa(node)) ? is_nan(operand) : !is_finite(operand)))
        cause = operands[i];
    }
    if (!cause) return node;
    node = cause;
  }
}

}  // namespace orthant
