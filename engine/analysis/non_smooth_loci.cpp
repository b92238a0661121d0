#include "analysis/non_smooth_loci.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "expression/loop.hpp"
#include "expression/predicates.hpp"

namespace orthant {
namespace {

using Kind = NonSmoothLocus::Kind;

constexpr double kMaxJumpCount = 256;  // Applies to each floor, ceil and mod.
constexpr double kSteepnessThreshold = 200;
constexpr std::size_t kMaxAnalyzedLoopTermCount = 64;

// Returns whether `node` is a linear function of its operands.
bool is_linear_operation(Expr node) {
  const Op op = node.get_op();
  if (op == Op::multiply) return node.get_operand(0).is_uniform() || node.get_operand(1).is_uniform();
  return op == Op::input || op == Op::add || op == Op::subtract || op == Op::negate ||
         (op == Op::divide && node.get_operand(1).is_uniform());
}

class LocusFinder {
 public:
  explicit LocusFinder(IntervalBounds& bounds) : bounds_(bounds) {}

  std::vector<NonSmoothLocus> run(std::span<const Expr> roots) {
    for (const Expr node : find_reachable(roots)) {
      if (node.is_uniform() || node.get_op() == Op::input) continue;
      cause_ = node;
      if (node.get_op() == Op::invoke) visit_opaque_function(node);
      visit(node.get_op(), node.get_operand(0), get_arity(node.get_op()) > 1 ? node.get_operand(1) : Expr{});
    }
    return std::move(loci_);
  }

 private:
  void visit(Op op, Expr a, Expr b) {
    switch (op) {
      case Op::less:
      case Op::less_equal: return add_sign_change(Kind::kJump, b - a);
      case Op::sign: return add_sign_change(Kind::kJump, a);
      case Op::abs: return add_sign_change(Kind::kKink, a);
      case Op::min:
      case Op::max: return add_sign_change(Kind::kKink, a - b);
      case Op::floor:
      case Op::ceil: return add_integer_jumps(a);
      case Op::mod: return add_integer_jumps(a / b);
      case Op::atan2: return bounds_(b).low > 0 ? void() : add_sign_change(Kind::kJump, a);
      case Op::tanh:
      case Op::atan:
      case Op::erf:
      case Op::erfc:
        return bounds_(a).high - bounds_(a).low > kSteepnessThreshold ? add_sign_change(Kind::kSteepStep, a) : void();
      case Op::exp: return add_ridges(a);
      case Op::cosh: return add_ridges(-call(Op::square, a));
      case Op::divide: return add_zeros(Kind::kPole, b);
      case Op::log:
      case Op::log2:
      case Op::log10: return add_zeros(Kind::kPole, a);
      case Op::log1p: return add_zeros(Kind::kPole, a + 1);
      case Op::tan: return add_zeros(Kind::kPole, call(Op::cos, a));
      case Op::atanh: return add_zeros(Kind::kPole, (1 - a) * (1 + a));
      case Op::gamma:
      case Op::lgamma:
        return bounds_(a).low < 0 ? loci_.push_back({Kind::kPole, {}, cause_}) : add_zeros(Kind::kPole, a);
      case Op::sqrt:
      case Op::cbrt: return add_zeros(Kind::kBranchPoint, a);
      case Op::hypot: return add_zeros(Kind::kBranchPoint, a * a + b * b);
      case Op::asin:
      case Op::acos: return add_zeros(Kind::kBranchPoint, (1 - a) * (1 + a));
      case Op::ellipkm1: return add_zeros(Kind::kPole, a);
      case Op::norminv: return add_zeros(Kind::kPole, a * (1 - a));
      case Op::ellipe:
      case Op::li2: return add_zeros(Kind::kBranchPoint, 1 - a);
      case Op::bessely:
      case Op::kve: return add_zeros(Kind::kPole, b);
      case Op::besselj:
      case Op::ive:
      case Op::gammainc:
        if (op == Op::ive) add_sign_change(Kind::kKink, b);
        if (a.is_uniform() && a.get_value() == std::floor(a.get_value())) return;
        return add_zeros(bounds_(a).low < 0 ? Kind::kPole : Kind::kBranchPoint, b);
      case Op::betainc: return add_zeros(Kind::kBranchPoint, cause_.get_operand(2) * (1 - cause_.get_operand(2)));
      case Op::eix:
      case Op::ci: return add_zeros(Kind::kPole, a);
      case Op::zeta: return add_zeros(Kind::kPole, a - 1);
      case Op::lambertw: return add_zeros(Kind::kBranchPoint, a - op::kLambertBranchPoint);
      case Op::erfinv: return add_zeros(Kind::kPole, (1 - a) * (1 + a));
      case Op::expintx: return add_zeros(bounds_(a).low <= 1 ? Kind::kPole : Kind::kBranchPoint, b);
      case Op::polylog: return add_zeros(bounds_(a).low <= 1 ? Kind::kPole : Kind::kBranchPoint, 1 - b);
      case Op::acosh: return add_zeros(Kind::kBranchPoint, a - 1);
      case Op::pow:
        if (b.is_uniform() && b.get_value() >= 0 && b.get_value() == std::floor(b.get_value())) return;
        return add_zeros(bounds_(b).low < 0 ? Kind::kPole : Kind::kBranchPoint, a);
      default: return;
    }
  }

  void visit_opaque_function(Expr node) {
    const OpaqueFunction& callee = *node.get_function();
    const std::vector<Expr> arguments = get_operands(node);
    std::vector<Interval> argument_bounds;
    for (const Expr argument : arguments) argument_bounds.push_back(bounds_(argument));
    const OpaqueFunction::Smoothness smoothness = callee.get_smoothness(argument_bounds);
    if (visit_loop_terms(node)) return;
    if (smoothness != OpaqueFunction::Smoothness::kSmooth)
      loci_.push_back({smoothness == OpaqueFunction::Smoothness::kKinked ? Kind::kKink : Kind::kJump, {}, node});
    // The knots become graph parameters, so that a different table needs no recompilation.
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      for (const double knot :
           arguments[k].is_uniform() ? std::vector<double>{} : callee.find_knots(k, argument_bounds[k]))
        add_sign_change(Kind::kKink, arguments[k] - node.get_graph().make_parameter(knot));
    }
  }

  // Analyzes a loop like a written-out sum. Returns false if `node` is not a loop, or if other terms may be singular
  // too.
  bool visit_loop_terms(Expr node) {
    if (count_loop_terms(node) == 0) return false;
    const SingularTerms singular = find_singular_terms(
        node, bounds_, [](SingularityReach reach) { return reach.kind != Singularity::Kind::kNone; },
        kMaxAnalyzedLoopTermCount);
    std::vector<Expr> terms;
    for (const std::size_t index : singular.indices) terms.push_back(make_loop_term(node, index));
    const std::vector<NonSmoothLocus> loci = LocusFinder(bounds_).run(terms);
    loci_.insert(loci_.end(), loci.begin(), loci.end());
    return singular.is_complete;
  }

  void add_sign_change(Kind kind, Expr g) {
    if (!g.is_uniform() && bounds_(g).straddles_zero()) loci_.push_back({kind, g, cause_});
  }

  // Adds the squared terms of a steep `exponent` that vanish along a curve.
  void add_ridges(Expr exponent) {
    std::set<NodeId> seen;
    for (std::vector pending = {exponent}; !pending.empty() && bounds_(exponent).low < -kSteepnessThreshold;) {
      const Expr node = pending.back();
      pending.pop_back();
      if (node.get_first_input() >= node.get_last_input() || !seen.insert(node.get_id()).second) continue;
      if (node.get_op() == Op::square) add_sign_change(Kind::kRidge, node.get_operand(0));
      for (int i = 0; is_linear_operation(node) && i < get_arity(node.get_op()); ++i)
        pending.push_back(node.get_operand(i));
    }
  }

  void add_integer_jumps(Expr a) {
    const Interval range = bounds_(a);
    if (!(range.high - range.low < kMaxJumpCount && std::abs(range.low) < 0x1p50))
      return loci_.push_back({Kind::kJump, {}, cause_});
    for (double k = std::ceil(range.low); k < range.high; ++k) add_sign_change(Kind::kJump, a - k);
  }

  // Adds the zeros of `expression`, splitting a product into its factors and a sum of non-negative terms into its
  // terms.
  void add_zeros(Kind kind, Expr expression) {
    std::set<NodeId> seen;
    for (std::vector pending = {std::pair{expression, false}}; !pending.empty();) {
      const auto [g, is_partial] = pending.back();
      pending.pop_back();
      if (g.is_uniform() || !bounds_(g).contains(0) || !seen.insert(g.get_id()).second) continue;
      const auto is_non_negative = [&, &g = g](int i) { return bounds_(g.get_operand(i)).low >= 0; };
      const Op op = g.get_op();
      const bool is_non_negative_sum = op == Op::hypot || (op == Op::add && is_non_negative(0) && is_non_negative(1));
      if (is_non_negative_sum || op == Op::multiply) {
        for (const int i : {0, 1}) pending.emplace_back(g.get_operand(i), is_partial || is_non_negative_sum);
      } else if (op == Op::square || op == Op::abs || op == Op::sqrt || op == Op::cbrt || op == Op::negate ||
                 op == Op::pow || op == Op::divide || op == Op::sinh || op == Op::expm1 || op == Op::tanh ||
                 op == Op::log1p || (op == Op::max && g.get_operand(1).equals_constant(0))) {
        pending.emplace_back(g.get_operand(0), is_partial);
      } else {
        loci_.push_back({kind, g, cause_, is_partial});
      }
    }
  }

  IntervalBounds& bounds_;
  Expr cause_;
  std::vector<NonSmoothLocus> loci_;
};

}  // namespace

bool is_nonlinear(Expr root) {
  return std::ranges::any_of(find_reachable(root),
                             [](Expr node) { return !node.is_uniform() && !is_linear_operation(node); });
}

bool has_variable_width_boundary_layer(Expr integrand, IntervalBounds& bounds) {
  constexpr int kAboveQuadratic = 3;
  std::vector<int> degree(integrand.get_graph().size());
  // Per node: the width of its value range, if it couples variables more than quadratically, and otherwise 0.
  std::vector<double> steepness(degree.size());
  for (const Expr node : find_reachable(integrand)) {
    if (node.is_uniform()) continue;
    const Op op = node.get_op();
    const auto get_operand_entry = [&](const auto& table, int i) {
      return i < get_arity(op) ? table[node.get_operand(i).get_id()] : 0;
    };
    if (op == Op::exp && get_operand_entry(steepness, 0) > kSteepnessThreshold) return true;
    const bool is_linear = is_linear_operation(node);
    const int product_degree = op == Op::multiply || op == Op::square
                                   ? get_operand_entry(degree, 0) + get_operand_entry(degree, op == Op::square ? 0 : 1)
                                   : kAboveQuadratic;
    degree[node.get_id()] = is_linear ? std::max({1, get_operand_entry(degree, 0), get_operand_entry(degree, 1)})
                                      : std::min(product_degree, kAboveQuadratic);
    const bool couples_variables =
        is_linear ? std::max(get_operand_entry(steepness, 0), get_operand_entry(steepness, 1)) > 0
                  : degree[node.get_id()] == kAboveQuadratic && node.get_first_input() != node.get_last_input();
    if (couples_variables) steepness[node.get_id()] = bounds(node).high - bounds(node).low;
  }
  return false;
}

std::vector<NonSmoothLocus> find_non_smooth_loci(std::span<const Expr> roots, IntervalBounds& bounds) {
  return LocusFinder(bounds).run(roots);
}

std::vector<SupportConstraint> find_support_constraints(Expr integrand) {
  std::vector<SupportConstraint> constraints;
  std::set<NodeId> seen;
  for (std::vector pending = {integrand}; !pending.empty();) {
    const Expr node = pending.back();
    pending.pop_back();
    if (node.is_uniform() || node.get_op() == Op::input || !seen.insert(node.get_id()).second) continue;
    const Op op = node.get_op();
    const Expr a = node.get_operand(0);
    if (is_comparison(node.get_op())) {
      constraints.push_back({node.get_operand(1) - a, node, 1, op == Op::less});
    } else if (op == Op::multiply || (op == Op::select && node.get_operand(2).equals_constant(0))) {
      pending.insert(pending.end(), {a, node.get_operand(1)});
    } else if (op == Op::select && node.get_operand(1).equals_constant(0)) {
      if (is_comparison(a.get_op()))
        constraints.push_back({a.get_operand(0) - a.get_operand(1), a, 0, a.get_op() == Op::less_equal});
      pending.push_back(node.get_operand(2));
    } else if (op == Op::max && (a.equals_constant(0) || node.get_operand(1).equals_constant(0))) {
      constraints.push_back({a.equals_constant(0) ? node.get_operand(1) : a, {}});
    } else if (op == Op::divide || op == Op::negate || op == Op::square || op == Op::sqrt ||
               (op == Op::pow && node.get_operand(1).is_uniform() && node.get_operand(1).get_value() > 0)) {
      pending.push_back(a);
    }
  }
  return constraints;
}

}  // namespace orthant
