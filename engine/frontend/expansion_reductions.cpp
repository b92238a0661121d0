// The members of FormulaExpander that expand sums, products, extrema and inner integrals.
#include <fmt/format.h>

#include <algorithm>

#include "expression/inner_integral.hpp"
#include "expression/loop.hpp"
#include "frontend/expansion.hpp"

namespace orthant {
namespace {

constexpr long long kMaxUnrolledTerms = 128;  // Applies only to sums that can become loops.
constexpr long long kMaxLoopIterations = 50'000'000;
constexpr int kMaxInnerIntegralDepth = 3;

}  // namespace

Complex FormulaExpander::expand_reduction(const Formula& formula, const SyntaxTree::Node& node, Locals& locals) {
  const std::string& name = node.token.text;
  if (name == "integral") return expand_inner_integral(formula, node, locals);
  const bool is_sum = name == "sum";
  const bool is_extremum = !is_sum && name != "prod";
  const long long first = to_integer(node.token, evaluate(formula, node.operands[1], locals));
  const long long last = to_integer(node.token, evaluate(formula, node.operands[2], locals));
  if (is_extremum && last < first)
    throw_syntax_error(node.token, fmt::format("the range of {} is empty: {} to {}", name, first, last));
  const std::size_t outer_local_count = locals.size();
  locals.emplace_back(formula.syntax.nodes[node.operands[0]].token.text, Complex{});
  std::optional<Complex> total = last - first >= kMaxUnrolledTerms && !is_extremum
                                     ? expand_as_loop(formula, node, locals, first, last)
                                     : std::nullopt;
  locals.resize(outer_local_count + 1);
  if (!total) {
    total = {graph_.make_constant(is_sum ? 0 : 1)};
    for (long long i = first; i <= last; ++i) {
      locals.back().second = {graph_.make_constant(static_cast<double>(i))};
      const Complex term = evaluate(formula, node.operands[3], locals);
      if (is_extremum) {
        const Expr value = require_real(node.token, term);
        total = {i == first ? value : call(name == "maximum" ? Op::max : Op::min, total->re, value)};
      } else {
        total = is_sum ? *total + term : *total * term;
      }
    }
  }
  locals.pop_back();
  return *total;
}

std::optional<Complex> FormulaExpander::expand_as_loop(const Formula& formula, const SyntaxTree::Node& node,
                                                       Locals& locals, long long first, long long last) {
  double term_count = static_cast<double>(last - first + 1);
  for (const Interval& range : loop_ranges_) term_count *= range.high - range.low + 1;
  if ((loop_iteration_count_ += last - first + 1) > kMaxLoopIterations || term_count > kMaxLoopIterations)
    throw_syntax_error(node.token, fmt::format("the sums are over the limit of {} terms in total", kMaxLoopIterations));
  const std::size_t depth = loop_ranges_.size();
  const Expr index = graph_.make_input(kFirstIndexInput + static_cast<int>(depth));
  const int saved_condition_depth = std::exchange(condition_depth_, 0);
  locals.back().second = {index};
  loop_ranges_.push_back({static_cast<double>(first), static_cast<double>(last)});
  std::optional<Complex> body;
  try {
    body = evaluate(formula, node.operands[3], locals);
  } catch (const IndexValueRequired& request) {
    if (request.index_input != index.get_index()) throw;
  }
  loop_ranges_.resize(depth);
  condition_depth_ = saved_condition_depth;
  if (!body) return std::nullopt;
  const auto make_loop = [&](auto loop, Expr term) {
    return loop(term, index, static_cast<double>(first), last - first + 1, node.token.text);
  };
  if (node.token.text == "sum")
    return Complex{make_loop(make_sum_loop, body->re), body->is_real() ? Expr{} : make_loop(make_sum_loop, body->im)};
  if (body->is_real()) return Complex{make_loop(make_product_loop, body->re)};
  const Complex logarithm = *call(Op::log, *body);
  return call(Op::exp, Complex{make_loop(make_sum_loop, logarithm.re), make_loop(make_sum_loop, logarithm.im)});
}

Complex FormulaExpander::expand_inner_integral(const Formula& formula, const SyntaxTree::Node& node, Locals& locals) {
  const Expr low = require_real(node.token, evaluate(formula, node.operands[1], locals));
  const Expr high = require_real(node.token, evaluate(formula, node.operands[2], locals));
  const std::size_t depth = loop_ranges_.size();
  if (std::ranges::count_if(loop_ranges_, &Interval::is_point) >= kMaxInnerIntegralDepth)
    throw_syntax_error(
        node.token, fmt::format("integrals are nested over the limit of {} levels; declare the outer ones as variables",
                                kMaxInnerIntegralDepth));
  const Expr variable = graph_.make_input(kFirstIndexInput + static_cast<int>(depth));
  locals.emplace_back(formula.syntax.nodes[node.operands[0]].token.text, Complex{variable});
  loop_ranges_.push_back({1, 1});
  Complex body;
  try {
    body = evaluate(formula, node.operands[3], locals);
  } catch (const IndexValueRequired& request) {
    if (request.index_input != variable.get_index()) throw;
    throw_syntax_error(node.token, "an index or a count cannot depend on the variable of an integral");
  }
  loop_ranges_.resize(depth);
  locals.pop_back();
  const auto integrate_part = [&](Expr part) { return make_inner_integral(part, variable, low, high); };
  return {integrate_part(body.re), body.is_real() ? Expr{} : integrate_part(body.im)};
}

}  // namespace orthant
