#include "frontend/expansion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "expression/loop.hpp"
#include "frontend/builtins.hpp"

namespace orthant {
namespace {

using Kind = SyntaxTree::Kind;

constexpr double kIndexLimit = 1e15;  // Sums and differences of smaller integers are exact in doubles.

constexpr long long kMaxExpansionSteps = 3'000'000;
constexpr int kMaxNewNodes = 300'000;
constexpr int kMaxNestingDepth = 400;
constexpr int kMaxRecurrenceDepth = 24;
constexpr double kMaxIndexOvershoot = 10'000;

// Thrown when a recurrence exceeds kMaxRecurrenceDepth. `instance` is then built first, which bounds the stack depth.
template <class Instance>
struct DeferredInstance {
  Instance instance;
};

// Increments a depth counter for the lifetime of the object.
class DepthGuard {
 public:
  explicit DepthGuard(int& depth) : depth_(++depth) {}
  DepthGuard(const DepthGuard&) = delete;
  DepthGuard& operator=(const DepthGuard&) = delete;
  ~DepthGuard() { --depth_; }

 private:
  int& depth_;
};

}  // namespace

std::pair<const Symbol*, std::vector<NodeId>> FormulaExpander::Instance::get_key() const {
  std::vector<NodeId> ids;
  for (const Complex& argument : arguments) ids.insert(ids.end(), {argument.re.get_id(), argument.im.get_id()});
  return {symbol, ids};
}

Complex FormulaExpander::expand(const Formula& formula, Locals locals, int node_index) {
  return evaluate(formula, node_index < 0 ? formula.syntax.get_root() : node_index, locals);
}

Expr FormulaExpander::expand_real(const Formula& formula, Locals locals, int node_index) {
  const Complex result = expand(formula, std::move(locals), node_index);
  if (!result.is_real()) formula.reject("a real number is needed here; use re(z), im(z) or abs(z)");
  return result.re;
}

long long FormulaExpander::expand_integer(const Formula& formula) {
  try {
    return to_integer(formula.tokens.front(), expand(formula));
  } catch (const SyntaxError& error) {
    formula.source.reject(error);
  }
}

Complex FormulaExpander::expand(const Definition& definition) {
  Symbol& symbol = *scope_.find(definition.get_name());
  if (symbol.value.re) return symbol.value;
  const auto [entry, inserted] = instances_.try_emplace({&symbol, {}});
  if (!inserted)
    definition.head.reject(fmt::format("{} depends on itself; remove the self-reference", definition.get_name()));
  // The value does not depend on where the definition is used, so it is built without the caller's instance depth.
  const int saved_instance_depth = std::exchange(instance_depth_, 0);
  symbol.value = expand(definition.body);
  instance_depth_ = saved_instance_depth;
  return symbol.value;
}

std::vector<std::pair<std::string, Complex>> FormulaExpander::list_instances() const {
  std::map<std::string, Complex> instances;
  for (const auto& [key, value] : instances_) {
    const auto& [symbol, ids] = key;
    std::vector<double> arguments;
    for (std::size_t k = 0; k < ids.size() && Expr(&graph_, ids[k]).is_uniform(); k += 2)
      arguments.push_back(Expr(&graph_, ids[k]).get_value());
    if (!value || 2 * arguments.size() != ids.size()) continue;
    const char* pattern = symbol->kind == Symbol::Kind::kFunction ? "{}({})" : "{}[{}]";
    instances[fmt::format(fmt::runtime(pattern), symbol->definitions[0]->get_name(), fmt::join(arguments, ","))] =
        *value;
  }
  return {instances.begin(), instances.end()};
}

void FormulaExpander::count_step(const Token& token) {
  if (++step_count_ > kMaxExpansionSteps || graph_.size() > kMaxNewNodes + source_node_allowance_) {
    throw_syntax_error(
        token,
        fmt::format("the expanded formula is over the limit of {} operations, or of {} steps; lower the counts, or sum "
                    "over a table",
                    kMaxNewNodes, kMaxExpansionSteps));
  }
}

// Iterates over the nodes in post-order, since a formula can be too deep for recursion. Only the operands of a sum or
// product are evaluated recursively.
Complex FormulaExpander::evaluate(const Formula& formula, int root, Locals& locals) try {
  const std::vector<SyntaxTree::Node>& nodes = formula.syntax.nodes;
  const DepthGuard depth_guard(depth_);
  if (depth_ > kMaxNestingDepth)
    throw_syntax_error(nodes[root].token,
                       fmt::format("sums and functions are nested over the limit of {} levels", kMaxNestingDepth));
  const int saved_condition_depth = condition_depth_;
  std::vector<Complex> stack;
  for (int k = nodes[root].subtree_begin; k <= root; ++k) {
    const int parent = k == root ? -1 : nodes[k].parent;
    if (parent >= 0 && nodes[parent].operands[0] == k && is_reduction(nodes[parent], scope_)) {
      stack.push_back(expand_reduction(formula, nodes[k = parent], locals));
    } else {
      const std::size_t operand_start = stack.size() - nodes[k].operands.size();
      const Complex result = expand_node(nodes[k], std::span(stack).subspan(operand_start), locals);
      stack.resize(operand_start);
      stack.push_back(result);
    }
    locals.empty() ? void(source_node_allowance_ += 16) : count_step(nodes[root].token);
    // Inside a sum or a function, a branch that a constant condition excludes is not built, since it may index out of
    // range.
    while (k != root && nodes[nodes[k].parent].kind == Kind::kCondition) {
      const std::vector<int>& ternary_operands = nodes[nodes[k].parent].operands;
      condition_depth_ += k == ternary_operands[0] ? 1 : (k == ternary_operands[2] ? -1 : 0);
      const Expr condition = stack.end()[k == ternary_operands[0] ? -1 : -2].re;
      if (k == ternary_operands[2] || locals.empty() || !condition.is_uniform() || is_nan(condition.get_value()) ||
          (condition.get_value() != 0) == (k == ternary_operands[0]))
        break;
      (k == ternary_operands[0] ? stack.end()[-1] : stack.end()[-2]) =
          Complex{graph_.make_constant(k == ternary_operands[0] ? 0 : 1)};
      stack.push_back({graph_.make_constant(0)});
      k = ternary_operands[k == ternary_operands[0] ? 1 : 2];
    }
  }
  condition_depth_ = saved_condition_depth;
  return stack.back();
} catch (const SyntaxError& error) {
  formula.source.reject(error);
}

Complex FormulaExpander::expand_node(const SyntaxTree::Node& node, std::span<const Complex> operands,
                                     const Locals& locals) {
  const Token& token = node.token;
  switch (node.kind) {
    case Kind::kNumber: return {graph_.make_constant(token.number)};
    case Kind::kNegate: return -operands[0];
    case Kind::kBinary: return apply_operator(token, operands[0], operands[1]);
    case Kind::kCondition: return select(require_real(token, operands[0]), operands[1], operands[2]);
    case Kind::kList: throw_syntax_error(token, "a list is not allowed here; to group, use parentheses");
    default: break;
  }
  for (const auto& [name, local] : locals | std::views::reverse) {
    if (name == token.text && node.kind == Kind::kName) return local;
  }
  const Symbol* symbol = scope_.find(std::string_view(token.text).substr(0, token.text.find('.')));
  if (symbol == nullptr && node.kind == Kind::kCall)
    return symbolic_unit_ ? Complex{apply_symbolic_function(token, operands, symbolic_unit_)}
                          : apply_function(token, operands);
  const std::optional<Complex> constant = symbol == nullptr ? find_builtin_constant(token.text, graph_) : std::nullopt;
  has_used_imaginary_unit_ = has_used_imaginary_unit_ || (constant && !constant->is_real());
  if (constant) return symbolic_unit_ && !constant->is_real() ? Complex{symbolic_unit_} : *constant;
  if (symbol == nullptr)
    throw_syntax_error(token, fmt::format("'{}' has a value only inside its sum, product or integral", token.text));
  switch (symbol->kind) {
    case Symbol::Kind::kValue:
      if (symbol->definitions.empty() && !symbol->value.re)
        throw_syntax_error(token, "an index or a count cannot depend on a variable");
      return symbol->definitions.empty() ? symbol->value : expand(*symbol->definitions[0]);
    case Symbol::Kind::kIndexedVariable: return get_indexed_variable(token, *symbol, operands[0]);
    case Symbol::Kind::kArray: return get_array_entry(token, symbol->definitions[0]->body, operands);
    case Symbol::Kind::kTable: return expand_table_lookup(node, *symbol->table, operands);
    case Symbol::Kind::kExternal: {
      std::vector<Expr> arguments;
      for (const Complex& operand : operands) arguments.push_back(require_real(token, operand));
      const Expr value = graph_.invoke(symbol->function, arguments);
      return {symbol->returns_logarithm ? call(Op::exp, value) : value};
    }
    default: return instantiate(token, {symbol, {operands.begin(), operands.end()}});
  }
}

Expr FormulaExpander::require_real(const Token& token, const Complex& value) {
  if (!value.is_real()) throw_syntax_error(token, "a real number is needed here; use re(z), im(z) or abs(z)");
  return value.re;
}

long long FormulaExpander::to_integer(const Token& token, const Complex& index) {
  const Expr value = require_real(token, index);
  if (value.get_first_input() >= kFirstIndexInput && !value.is_uniform())
    throw IndexValueRequired{value.get_last_input()};
  if (!value.is_uniform()) throw_syntax_error(token, "an index or a count cannot depend on a variable");
  if (value.get_value() != std::floor(value.get_value()))
    throw_syntax_error(token, fmt::format("an index or a count must be an integer, but is {}", value.get_value()));
  if (std::abs(value.get_value()) >= kIndexLimit)
    throw_syntax_error(token, fmt::format("the magnitude of an index or a count must be below {:g}, but it is {:g}",
                                          kIndexLimit, value.get_value()));
  for (std::vector pending = {value}; !pending.empty() && pending.size() < 64;) {
    const Expr node = pending.back();
    pending.pop_back();
    if (node.get_op() == Op::parameter) integer_parameters_.insert(graph_.get_parameter_name(node.get_index()));
    if (node.get_op() == Op::add || node.get_op() == Op::subtract)
      pending.insert(pending.end(), {node.get_operand(0), node.get_operand(1)});
  }
  return std::llround(value.get_value());
}

Complex FormulaExpander::instantiate(const Token& token, Instance instance) {
  const Symbol& symbol = *instance.symbol;
  if (symbol.kind == Symbol::Kind::kIndexedDefinition) {
    // A definition that has the same form for every index can be used in a loop with a symbolic index.
    const auto is_indexed_reference = [&](const SyntaxTree::Node& node) {
      return node.kind == Kind::kIndex && node.token.text.find('.') == std::string::npos;
    };
    const bool is_index_generic =
        symbol.definitions.size() == 1 &&
        std::ranges::none_of(symbol.definitions[0]->body.syntax.nodes,
                             [&](const SyntaxTree::Node& node) {
                               return is_indexed_reference(node) &&
                                      (node.token.text == token.text || instance_depth_ > kMaxRecurrenceDepth / 2);
                             }) &&
        std::ranges::count(scope_.get_formal_index_mask(*symbol.definitions[0]), false) == 0;
    for (Complex& index : instance.arguments) {
      if (!is_index_generic || index.re.get_first_input() < kFirstIndexInput || index.re.is_uniform())
        index = {graph_.make_constant(static_cast<double>(to_integer(token, index)))};
    }
    if (instance_depth_ > kMaxRecurrenceDepth && !instances_.contains(instance.get_key()))
      throw DeferredInstance<Instance>{instance};
  }
  if (instance_depth_ > 0) return build_instance(token, instance);
  Complex result;
  for (std::vector pending = {instance}; !pending.empty();) {
    const std::size_t loop_depth = loop_ranges_.size();
    try {
      result = build_instance(token, pending.back());
      pending.pop_back();
    } catch (const DeferredInstance<Instance>& deferred) {
      loop_ranges_.resize(loop_depth);
      validate_recurrence_step(pending.back(), deferred.instance, token);
      pending.push_back(deferred.instance);
    }
  }
  return result;
}

// Throws if an index runs away from the particular values of its definition, or below 0. The limit on expansion steps
// would take seconds to reach, and would not name the cause.
void FormulaExpander::validate_recurrence_step(const Instance& previous, const Instance& next, const Token& token) {
  for (std::size_t k = 0; previous.symbol == next.symbol && k < next.arguments.size(); ++k) {
    if (!previous.arguments[k].re.is_uniform() || !next.arguments[k].re.is_uniform()) continue;
    const double index = next.arguments[k].re.get_value();
    const double direction = index < previous.arguments[k].re.get_value() ? -1 : 1;
    double overshoot = direction < 0 ? -index : not_a_number();
    for (const Definition* definition : next.symbol->definitions) {
      if (scope_.get_formal_index_mask(*definition)[k]) continue;
      const double particular_index = expand_real(definition->head, {}, definition->get_root().operands[k]).get_value();
      overshoot = std::fmin(overshoot, direction * (index - particular_index));
    }
    if (overshoot > kMaxIndexOvershoot && index != previous.arguments[k].re.get_value())
      throw_syntax_error(token, fmt::format("the recurrence of {0} has no end; give a value that it reaches, such as "
                                            "{0}[0] = 0",
                                            next.symbol->definitions[0]->get_name()));
  }
}

Complex FormulaExpander::build_instance(const Token& token, const Instance& instance) {
  const auto [entry, inserted] = instances_.try_emplace(instance.get_key());
  const std::string& name = instance.symbol->definitions[0]->get_name();
  if (!inserted && !entry->second)
    throw_syntax_error(token, fmt::format("{} depends on itself at the same index", name));
  if (!inserted) return *entry->second;
  const DepthGuard depth_guard(instance_depth_);
  try {
    for (const Definition* definition : instance.symbol->definitions) {
      const std::vector<bool> is_formal = instance.symbol->kind == Symbol::Kind::kFunction
                                              ? std::vector(instance.arguments.size(), true)
                                              : scope_.get_formal_index_mask(*definition);
      const std::vector<std::string> names = get_formal_names(*definition);
      Locals locals = {{"", {}}};  // Never empty, so that evaluate() counts the body as inlined code.
      bool is_match = true;
      for (std::size_t k = 0; k < is_formal.size(); ++k) {
        if (is_formal[k]) locals.emplace_back(names[k], instance.arguments[k]);
        is_match = is_match &&
                   (is_formal[k] || expand_real(definition->head, {}, definition->get_root().operands[k]).get_value() ==
                                        instance.arguments[k].re.get_value());
      }
      if (is_match) return *(entry->second = evaluate(definition->body, definition->body.syntax.get_root(), locals));
    }
    throw_syntax_error(token, fmt::format("no definition matches {}[{}]", name, instance.arguments[0].re.get_value()));
  } catch (...) {
    instances_.erase(entry);
    throw;
  }
}

}  // namespace orthant
