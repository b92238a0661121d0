#include "analysis/terms.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/branches.hpp"
#include "analysis/domain_bounds.hpp"
#include "expression/loop.hpp"
#include "expression/loop_table.hpp"
#include "expression/predicates.hpp"

namespace orthant {
namespace {

constexpr std::size_t kMaxTermCount = 400;
constexpr std::size_t kMaxNestedTermCount = 24;
constexpr std::size_t kSampledTermCount = 64;  // The number of terms sampled from a loop that exceeds kMaxTermCount.
// A factor whose logarithm varies by at most these over the domain is no narrower than a Gaussian within 10 standard
// deviations of its centre, or a Lorentzian within 55 half-widths.
constexpr double kMaxWideExponentRange = 50;
constexpr double kMaxWideDenominatorLogRange = 8;
constexpr std::size_t kMaxAlternativeCount = 12;
constexpr int kMaxRecursionDepth = 200;
constexpr int kMaxVisitCount = 20'000;  // Shared nodes can make the expansion exponential.

using Terms = std::vector<Term>;

bool can_create_mode(Expr node) {
  const Op op = node.get_op();
  if (op == Op::divide) return !node.get_operand(1).is_uniform();
  return op == Op::exp || op == Op::invoke || op == Op::pow || op == Op::select || op == Op::max || op == Op::erfc ||
         is_comparison(op);
}

// Returns whether interval arithmetic shows that no term of `loop` has a narrow mode, where its arguments are within
// `bounds`.
bool has_only_wide_terms(Expr loop, IntervalBounds& bounds) {
  const LoopTable& table = *find_loop_table(*loop.get_function());
  std::vector<Interval> box(table.get_column_count());
  table.get_ranges(table.get_all_rows(), box);
  for (const Expr argument : get_operands(loop)) box.push_back(bounds(argument));
  IntervalBounds term_bounds(std::move(box));
  Graph graph;
  const Expr term = inline_program(*loop.get_function()->get_body(), graph).front();
  return std::ranges::all_of(find_reachable(term), [&](Expr node) {
    if (node.is_uniform() || !can_create_mode(node)) return true;
    if (node.get_op() != Op::exp && node.get_op() != Op::divide) return false;
    const Interval operand = term_bounds(node.get_operand(node.get_op() == Op::exp ? 0 : 1));
    return node.get_op() == Op::exp ? operand.high - operand.low <= kMaxWideExponentRange
                                    : std::abs(std::log(operand.high / operand.low)) <= kMaxWideDenominatorLogRange;
  });
}

class TermFinder {
 public:
  TermFinder(const Domain& domain, std::span<const Expr> roots, bool& is_incomplete)
      : domain_(domain),
        graph_(roots.front().get_graph()),
        integrand_(roots.front()),
        nodes_(find_reachable(roots)),
        is_incomplete_(is_incomplete) {}

  Terms run() {
    Terms terms = expand(integrand_, 0);
    const std::size_t top_level_count = terms.size();
    // The exponential of logsumexp(), or of a maximum, is a mixture too.
    for (const Expr node : nodes_) {
      if (node.is_uniform() || node.get_op() != Op::exp || !expanded_nodes_.contains(node.get_id())) continue;
      const std::vector<Expr> exponents = list_maximum_alternatives(node.get_operand(0));
      for (const Expr exponent : exponents) {
        if (exponents.size() > 1 && is_nonlinear(exponent) && terms.size() < top_level_count + kMaxNestedTermCount)
          terms.push_back({exponent, {}, true});
      }
    }
    for (const Expr node : nodes_) {
      const bool is_exponential = node.get_op() == Op::exp || node.get_op() == Op::expm1;
      const bool is_peaked = is_exponential || (node.get_op() == Op::divide && can_create_mode(node));
      if (node.is_uniform() || !is_peaked || expanded_nodes_.contains(node.get_id()) ||
          terms.size() == top_level_count + kMaxNestedTermCount)
        continue;
      const Expr log_envelope = is_exponential ? node.get_operand(0) : -make_log_abs(node.get_operand(1));
      if (is_nonlinear(node.get_operand(is_exponential ? 0 : 1))) terms.push_back({log_envelope, {}, true});
    }
    for (const Expr node : nodes_) {
      if (node.get_op() == Op::invoke && !node.is_uniform()) add_table_extrema(node, terms);
    }
    return terms;
  }

 private:
  // Models each narrow extremum of a table as a Gaussian in the corresponding argument of `lookup`.
  void add_table_extrema(Expr lookup, Terms& terms) {
    const std::vector<Expr> arguments = get_operands(lookup);
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      for (const auto& [center, half_width] : arguments[k].is_uniform()
                                                  ? std::vector<OpaqueFunction::NarrowExtremum>{}
                                                  : lookup.get_function()->find_narrow_extrema(k)) {
        if (++extremum_count_ > kSampledTermCount) {
          is_incomplete_ = true;
          return;
        }
        const Expr square = call(Op::square, (arguments[k] - center) / half_width);
        terms.push_back({-kLn2 * square, {16 - square}, true});
      }
    }
  }

  bool may_have_mode(Expr root) {
    for (auto id = static_cast<NodeId>(may_have_mode_.size()); id <= root.get_id(); ++id) {
      const Expr node(&graph_, id);
      bool found = !node.is_uniform() && can_create_mode(node);
      for (int i = 0; !node.is_uniform() && i < get_arity(node.get_op()); ++i)
        found = found || may_have_mode_[node.get_operand(i).get_id()];
      may_have_mode_.push_back(found);
    }
    return may_have_mode_[root.get_id()];
  }

  std::optional<Terms> expand_loop(Expr node, int depth) {
    const std::optional<LoopTerms> first = sample_loop_terms(node, 1);
    if (!first || std::ranges::none_of(first->terms, [&](Expr term) { return may_have_mode(term); }))
      return std::nullopt;
    const bool fits_term_limit = first->total_count <= kMaxTermCount;
    Terms terms;
    for (const Expr term :
         std::vector(sample_loop_terms(node, fits_term_limit ? kMaxTermCount : kSampledTermCount)->terms))
      terms = concatenate_terms(std::move(terms), expand(term, depth));
    if (!fits_term_limit || terms.size() > kMaxTermCount) {
      IntervalBounds bounds(bound_domain(domain_));
      is_incomplete_ = is_incomplete_ || !has_only_wide_terms(node, bounds);
    }
    terms.resize(std::min(terms.size(), kMaxTermCount));
    return terms;
  }

  static Expr make_log_abs(Expr node) { return call(Op::log, call(Op::abs, node)); }
  [[nodiscard]] Terms make_indicator(Expr constraint) const { return {{graph_.make_constant(0), {constraint}}}; }
  [[nodiscard]] Terms make_unit_term() const { return {{graph_.make_constant(0), {}}}; }

  static Terms multiply_terms(const Terms& a, const Terms& b) {
    Terms terms;
    for (const Term& x : a) {
      for (const Term& y : b) {
        if (terms.size() > kMaxTermCount) return terms;
        terms.push_back({x.log_envelope + y.log_envelope, x.constraints, x.is_nested || y.is_nested});
        terms.back().constraints.insert(terms.back().constraints.end(), y.constraints.begin(), y.constraints.end());
      }
    }
    return terms;
  }

  static Terms concatenate_terms(Terms a, const Terms& b) {
    a.insert(a.end(), b.begin(), b.end());
    return a;
  }

  static Terms raise_to_power(Terms terms, Expr exponent) {
    for (Term& term : terms) term.log_envelope = term.log_envelope * exponent;
    return terms;
  }

  Terms expand(Expr node, int depth) {
    if (node.is_uniform()) return node.get_extended_value().mantissa == 0 ? Terms{} : Terms{{make_log_abs(node), {}}};
    if (depth < kMaxRecursionDepth && ++visit_count_ < kMaxVisitCount && node.get_op() != Op::input) {
      std::optional<Terms> terms = expand_operation(node, depth + 1);
      if (terms && terms->size() <= kMaxTermCount) {
        expanded_nodes_.insert(node.get_id());
        return *std::move(terms);
      }
    }
    return {{make_log_abs(node), {}}};
  }

  std::optional<Terms> expand_operation(Expr node, int depth) {
    const Expr a = node.get_operand(0);
    const Expr b = get_arity(node.get_op()) > 1 ? node.get_operand(1) : Expr{};
    switch (node.get_op()) {
      case Op::exp: return Terms{{a, {}}};
      case Op::negate:
      case Op::abs: return expand(a, depth);
      case Op::square: return raise_to_power(expand(a, depth), graph_.make_constant(2));
      case Op::sqrt: return raise_to_power(expand(a, depth), graph_.make_constant(0.5));
      case Op::pow:
        if (b.is_uniform() && b.get_value() > 0) return raise_to_power(expand(a, depth), b);
        return Terms{{b * make_unexpanded_log(a, depth), {}}};
      case Op::multiply:
      case Op::add:
      case Op::subtract: return expand_chain(node, depth);
      case Op::divide: return multiply_terms(expand(a, depth), {{-make_unexpanded_log(b, depth), {}}});
      // Oscillating functions are replaced by their envelopes, because their maxima are not hidden modes.
      case Op::cos:
      case Op::j0: return make_unit_term();
      case Op::sin:
      case Op::j1: return Terms{{call(Op::min, make_log_abs(a), 0), {}}};
      case Op::invoke: return expand_loop(node, depth);
      case Op::gamma: return Terms{{call(Op::lgamma, a), {}}};
      case Op::less:
      case Op::less_equal: return expand_condition(node, true, depth);
      case Op::max:
        // The terms of a difference have their maxima on the boundary of its support, but the difference has not.
        for (const auto& [difference, other] : {std::pair{a, b}, std::pair{b, a}}) {
          if (other.equals_constant(0) && difference.get_op() == Op::subtract)
            return Terms{{make_log_abs(difference), {difference}}};
        }
        return concatenate_terms(expand_larger_operand(a, b, depth), expand_larger_operand(b, a, depth));
      case Op::select:
        return concatenate_terms(multiply_terms(expand_condition(a, true, depth), expand(b, depth)),
                                 multiply_terms(expand_condition(a, false, depth), expand(node.get_operand(2), depth)));
      default: return std::nullopt;
    }
  }

  // Far from its peak, `operand` underflows, so the comparison cannot lead there. It is also searched without it.
  Terms expand_larger_operand(Expr operand, Expr other, int depth) {
    Terms terms = expand(operand, depth);
    const Terms constrained = multiply_terms(make_indicator(operand - other), terms);
    const auto is_exponential = [](Expr node) {
      return !node.is_uniform() && node.get_op() == Op::exp && is_nonlinear(node.get_operand(0));
    };
    if (std::ranges::none_of(find_reachable(operand), is_exponential)) return constrained;
    for (Term& term : terms) term.is_nested = true;
    return concatenate_terms(constrained, terms);
  }

  // Long sums and products form unbalanced trees, so they are traversed iteratively.
  std::optional<Terms> expand_chain(Expr root, int depth) {
    const bool is_product = root.get_op() == Op::multiply;
    const auto is_chain_node = [&](Expr node) {
      return is_product ? node.get_op() == Op::multiply : node.get_op() == Op::add || node.get_op() == Op::subtract;
    };
    if (!is_product && !may_have_mode(root)) return std::nullopt;
    Terms terms = is_product ? make_unit_term() : Terms{};
    for (std::vector pending = {root}; !pending.empty();) {
      const Expr node = pending.back();
      pending.pop_back();
      if (terms.size() > kMaxTermCount || ++visit_count_ > kMaxVisitCount) return std::nullopt;
      if (!node.is_uniform() && is_chain_node(node) && (is_product || may_have_mode(node))) {
        pending.insert(pending.end(), {node.get_operand(1), node.get_operand(0)});
      } else {
        terms = is_product ? multiply_terms(terms, expand(node, depth))
                           : concatenate_terms(std::move(terms), expand(node, depth));
      }
    }
    return terms;
  }

  // Returns log|node| for a denominator, which cannot be split into terms. Its zeros matter, so oscillating functions
  // are not replaced by their envelopes.
  Expr make_unexpanded_log(Expr node, int depth) {
    if (node.is_uniform() || depth > kMaxRecursionDepth || ++visit_count_ > kMaxVisitCount) return make_log_abs(node);
    const auto make_operand_log = [&](int i) { return make_unexpanded_log(node.get_operand(i), depth + 1); };
    switch (node.get_op()) {
      case Op::exp: expanded_nodes_.insert(node.get_id()); return node.get_operand(0);
      case Op::square: return 2 * make_operand_log(0);
      case Op::sqrt: return 0.5 * make_operand_log(0);
      case Op::multiply: return may_have_mode(node) ? make_operand_log(0) + make_operand_log(1) : make_log_abs(node);
      case Op::pow: return node.get_operand(1) * make_operand_log(0);
      default: return make_log_abs(node);
    }
  }

  // Returns indicator terms for the sets on which `condition` equals expected_truth.
  Terms expand_condition(Expr condition, bool expected_truth, int depth) {
    if (condition.is_uniform()) return (condition.get_value() != 0) == expected_truth ? make_unit_term() : Terms{};
    if (is_comparison(condition.get_op())) {
      const Expr margin = condition.get_operand(expected_truth ? 1 : 0) - condition.get_operand(expected_truth ? 0 : 1);
      // Constraints are strict, but equality may hold on a whole plateau.
      const bool includes_equality = (condition.get_op() == Op::less_equal) == expected_truth;
      const Expr constraint = includes_equality ? margin + std::numeric_limits<double>::min() : margin;
      // A lower bound on an even function holds on both sides, and each side gets its own search.
      const Expr larger = condition.get_operand(expected_truth ? 1 : 0);
      const Op op = larger.is_uniform() ? Op::constant : larger.get_op();
      if (op != Op::abs && op != Op::square && op != Op::cosh) {
        // So does each limit state of a series system.
        const std::vector<Expr> alternatives = list_maximum_alternatives(constraint);
        if (alternatives.size() > kMaxAlternativeCount) return make_indicator(constraint);
        Terms terms;
        for (const Expr alternative : alternatives)
          terms = concatenate_terms(std::move(terms), make_indicator(alternative));
        return terms;
      }
      const Expr argument = larger.get_operand(0);
      return concatenate_terms(multiply_terms(make_indicator(constraint), make_indicator(argument)),
                               multiply_terms(make_indicator(constraint), make_indicator(-argument)));
    }
    if (condition.get_op() != Op::select || depth > kMaxRecursionDepth || ++visit_count_ > kMaxVisitCount)
      return make_unit_term();
    const auto expand_operand = [&](int i, bool truth) {
      return expand_condition(condition.get_operand(i), truth, depth + 1);
    };
    return concatenate_terms(multiply_terms(expand_operand(0, true), expand_operand(1, expected_truth)),
                             multiply_terms(expand_operand(0, false), expand_operand(2, expected_truth)));
  }

  const Domain& domain_;
  Graph& graph_;
  Expr integrand_;
  std::vector<Expr> nodes_;
  bool& is_incomplete_;
  std::vector<bool> may_have_mode_;  // Indexed by node id, for a prefix of the graph.
  std::set<NodeId> expanded_nodes_;
  int visit_count_ = 0;
  std::size_t extremum_count_ = 0;
};

}  // namespace

bool contains_mixture(Expr root) {
  std::set<NodeId> exponential_nodes;
  for (const Expr node : find_reachable(root)) {
    if (node.is_uniform() || node.get_op() == Op::input) continue;
    if (node.get_op() == Op::invoke && node.get_function()->get_body() != nullptr) {
      const std::vector<Program::Instruction>& instructions = node.get_function()->get_body()->instructions;
      if (std::ranges::count(instructions, Op::exp, &Program::Instruction::op) > 1) return true;
    }
    const auto count = std::ranges::count_if(
        get_operands(node), [&](Expr operand) { return exponential_nodes.contains(operand.get_id()); });
    if (node.get_op() == Op::add && count == 2) return true;
    if (count > 0 || (node.get_op() == Op::exp && is_nonlinear(node.get_operand(0))))
      exponential_nodes.insert(node.get_id());
  }
  return false;
}

bool may_have_several_lobes(Expr constraint) {
  return std::ranges::any_of(find_reachable(constraint), [](Expr node) {
    const Op op = node.is_uniform() ? Op::constant : node.get_op();
    return op == Op::abs || op == Op::square || op == Op::cosh || op == Op::sin || op == Op::cos ||
           (op == Op::multiply && !node.get_operand(0).is_uniform() && !node.get_operand(1).is_uniform());
  });
}

bool calls_black_box(Expr root) {
  return std::ranges::any_of(find_reachable(root), [](Expr node) {
    return node.get_op() == Op::invoke && !node.is_uniform() &&
           node.get_function()->get_call_kind() == CallKind::kFunctor;
  });
}

std::vector<Term> find_terms(const Domain& domain, bool& is_incomplete) {
  std::vector roots = {domain.integrands.front()};
  for (const DomainAxis& axis : domain.axes)
    roots.insert(roots.end(), {axis.breakpoints.front(), axis.breakpoints.back()});
  return TermFinder(domain, roots, is_incomplete).run();
}

}  // namespace orthant
