#include "analysis/branches.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "expression/predicates.hpp"

namespace orthant {
namespace {

constexpr std::size_t kMaxBranchCount = 128;
constexpr int kMaxSplitDepth = 600;  // Bounds the recursion.
constexpr double kMaxRequiredCount = 32;

// Functions whose maximum is meant.
using Alternatives = std::vector<Expr>;

Expr make_maximum(const Alternatives& alternatives) {
  Expr maximum = alternatives.front();
  for (const Expr alternative : alternatives) maximum = call(Op::max, maximum, alternative);
  return maximum;
}

Alternatives unite_alternatives(Alternatives a, const Alternatives& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a.size() > kMaxBranchCount ? Alternatives{make_maximum(a)} : a;
}

// `op` must increase with both operands. Only one side is kept split, since the count would grow exponentially.
Alternatives combine_alternatives(Op op, const Alternatives& a, const Alternatives& b) {
  if (a.size() > 1 && b.size() > 1) return {call(op, make_maximum(a), make_maximum(b))};
  Alternatives result;
  for (const Expr x : a) {
    for (const Expr y : b) result.push_back(call(op, x, y));
  }
  return result;
}

// Returns the k-th largest of `values`, by insertion into a sorted list.
Expr make_order_statistic(const std::vector<Expr>& values, std::size_t k) {
  std::vector<Expr> largest;
  for (Expr value : values) {
    for (Expr& entry : largest)
      std::tie(entry, value) = std::pair(call(Op::max, entry, value), call(Op::min, entry, value));
    if (largest.size() < k) largest.push_back(value);
  }
  return largest.back();
}

Op get_varying_op(Expr node) { return node.is_uniform() ? Op::constant : node.get_op(); }

class BranchSplitter {
 public:
  std::vector<Branch> split_density(Expr node, int depth) {
    if (!densities_.contains(node.get_id()))
      densities_[node.get_id()] = depth < kMaxSplitDepth ? split_operation(node, depth + 1) : std::vector{Branch{node}};
    return densities_[node.get_id()];
  }

  // Returns functions whose maximum is `node`, or -node unless `is_positive`.
  Alternatives split_maximum(Expr node, bool is_positive, int depth) {
    const std::pair key(node.get_id(), is_positive);
    if (maxima_.contains(key)) return maxima_[key];
    const auto split_operand = [&](int k, bool keeps_sign) {
      return split_maximum(node.get_operand(k), is_positive == keeps_sign, depth + 1);
    };
    const Op op = depth < kMaxSplitDepth ? get_varying_op(node) : Op::constant;
    Alternatives result;
    if (op == Op::negate) {
      result = split_operand(0, false);
    } else if (op == Op::add || op == Op::subtract) {
      result = combine_alternatives(Op::add, split_operand(0, true), split_operand(1, op == Op::add));
    } else if (op == (is_positive ? Op::max : Op::min)) {
      result = split_operand(0, true);
      // logsumexp() bounds its maximum from below.
      if (!node.get_operand(1).equals_constant(-1e300)) result = unite_alternatives(result, split_operand(1, true));
    } else if (op == Op::abs && is_positive) {
      result = unite_alternatives(split_operand(0, true), split_operand(0, false));
    } else if (op == Op::multiply || op == Op::divide) {
      const int k = op == Op::multiply && node.get_operand(0).is_uniform() ? 1 : 0;
      const Expr factor = node.get_operand(1 - k);
      if (factor.is_uniform()) result = split_operand(k, factor.get_value() > 0);
      for (Expr& alternative : result) alternative = call(op, alternative, call(Op::abs, factor));
    }
    return maxima_[key] = result.size() > 1 ? result : Alternatives{is_positive ? node : -node};
  }

 private:
  std::vector<Branch> split_operation(Expr node, int depth) {
    const Expr one = node.get_graph().make_constant(1);
    if (node.equals_constant(0)) return {};
    if (const std::optional<Alternatives> margins = split_condition(node, true, depth)) return attach(one, *margins);
    const auto split_operand = [&](int k) { return split_density(node.get_operand(k), depth); };
    switch (get_varying_op(node)) {
      case Op::abs:
      case Op::negate: return split_operand(0);
      case Op::exp: {
        std::vector<Branch> branches;
        for (const Expr exponent : split_maximum(node.get_operand(0), true, depth))
          branches.push_back({call(Op::exp, exponent)});
        if (std::ranges::none_of(branches, &Expr::is_uniform, &Branch::density)) return branches;
        break;
      }
      case Op::multiply: return multiply(split_operand(0), split_operand(1), node.get_operand(0), node.get_operand(1));
      case Op::divide:
        return multiply(split_operand(0), {{1 / node.get_operand(1)}}, node.get_operand(0), 1 / node.get_operand(1));
      case Op::add:
        if (!is_peaked(node.get_operand(0), depth) && !is_peaked(node.get_operand(1), depth)) break;
        return concatenate(split_operand(0), split_operand(1), node);
      case Op::max:
        for (const int k : {0, 1}) {
          if (node.get_operand(k).equals_constant(0))
            return attach(node.get_operand(1 - k), split_maximum(node.get_operand(1 - k), true, depth));
        }
        if (!is_peaked(node.get_operand(0), depth) && !is_peaked(node.get_operand(1), depth)) break;
        return concatenate(split_operand(0), split_operand(1), node);
      case Op::select: {
        const auto split_case = [&](bool is_true) {
          const std::optional<Alternatives> margins = split_condition(node.get_operand(0), is_true, depth);
          const Expr condition = is_true ? node.get_operand(0) : call(Op::equal, node.get_operand(0), 0);
          return multiply(margins ? attach(one, *margins) : std::vector{Branch{condition}},
                          split_operand(is_true ? 1 : 2), condition, node.get_operand(is_true ? 1 : 2));
        };
        return concatenate(split_case(true), split_case(false), node);
      }
      default: break;
    }
    return {{node}};
  }

  // Returns whether `node` has an exponential, a varying denominator or a condition as a factor of some term.
  bool is_peaked(Expr node, int depth) {
    const Op op = get_varying_op(node);
    if (op == Op::exp || is_comparison(op) || op == Op::select ||
        (op == Op::divide && !node.get_operand(1).is_uniform()))
      return true;
    if ((op != Op::multiply && op != Op::divide && op != Op::add) || depth > kMaxSplitDepth) return false;
    if (!peaked_nodes_.contains(node.get_id()))
      peaked_nodes_[node.get_id()] =
          is_peaked(node.get_operand(1), depth + 1) || is_peaked(node.get_operand(0), depth + 1);
    return peaked_nodes_[node.get_id()];
  }

  static std::vector<Branch> attach(Expr density, const Alternatives& margins) {
    std::vector<Branch> branches;
    for (const Expr margin : margins) branches.push_back({density, margin});
    return branches;
  }

  std::vector<Branch> concatenate(std::vector<Branch> a, const std::vector<Branch>& b, Expr sum) {
    a.insert(a.end(), b.begin(), b.end());
    has_too_many_ = has_too_many_ || a.size() > kMaxBranchCount;
    return a.size() > kMaxBranchCount ? std::vector{Branch{sum}} : a;
  }

  // A product of many sums, such as the likelihood of a mixture, is not expanded at all.
  std::vector<Branch> multiply(std::vector<Branch> a, std::vector<Branch> b, Expr whole_a, Expr whole_b) {
    has_too_many_ = has_too_many_ || a.size() * b.size() > kMaxBranchCount;
    if (has_too_many_ && a.size() > 1) a = {merge(a, whole_a)};
    if (has_too_many_ && b.size() > 1) b = {merge(b, whole_b)};
    std::vector<Branch> product;
    for (const Branch& x : a) {
      for (const Branch& y : b)
        product.push_back({x.density * y.density, x.margin && y.margin ? call(Op::min, x.margin, y.margin)
                                                                       : (x.margin ? x.margin : y.margin)});
    }
    return product;
  }

  static Branch merge(const std::vector<Branch>& branches, Expr density) {
    Alternatives margins;
    for (const Branch& branch : branches) margins.push_back(branch.margin);
    return {density, std::ranges::count(margins, Expr{}) > 0 ? Expr{} : make_maximum(margins)};
  }

  // Returns margins whose maximum is positive where the truth of `node` equals `is_true`, or nullopt unless `node` is a
  // condition.
  std::optional<Alternatives> split_condition(Expr node, bool is_true, int depth) {
    const std::pair key(node.get_id(), is_true);
    if (depth > kMaxSplitDepth) return std::nullopt;
    if (!conditions_.contains(key)) conditions_[key] = split_logical_operation(node, is_true, depth + 1);
    return conditions_[key];
  }

  std::optional<Alternatives> split_logical_operation(Expr node, bool is_true, int depth) {
    const Op op = get_varying_op(node);
    const auto join = [&](bool is_conjunction, int first, int second) -> std::optional<Alternatives> {
      const std::optional<Alternatives> b = split_condition(node.get_operand(second), is_true, depth);
      const std::optional<Alternatives> a = b ? split_condition(node.get_operand(first), is_true, depth) : b;
      if (!a) return std::nullopt;
      return is_conjunction == is_true ? combine_alternatives(Op::min, *a, *b) : unite_alternatives(*a, *b);
    };
    const auto has_constant = [&](int k, double value) { return node.get_operand(k).equals_constant(value); };
    if (is_comparison(op)) {
      if (std::optional<Alternatives> margins = split_count(node, is_true, depth)) return margins;
      return split_maximum(node.get_operand(1) - node.get_operand(0), is_true, depth);
    }
    if (op == Op::multiply || op == Op::min || op == Op::max) return join(op != Op::max, 0, 1);
    if (op == Op::subtract && has_constant(0, 1)) return split_condition(node.get_operand(1), !is_true, depth);
    if (op == Op::equal && has_constant(1, 0)) return split_condition(node.get_operand(0), !is_true, depth);
    if (op != Op::select) return std::nullopt;
    if ((has_constant(1, 1) && has_constant(2, 0)) || (has_constant(1, 0) && has_constant(2, 1)))
      return split_condition(node.get_operand(0), is_true == has_constant(1, 1), depth);
    if (has_constant(2, 0)) return join(true, 0, 1);
    return has_constant(1, 1) ? join(false, 0, 2) : std::nullopt;
  }

  // Splits a comparison of a constant with a sum of conditions.
  std::optional<Alternatives> split_count(Expr comparison, bool is_true, int depth) {
    const bool is_lower_bound = comparison.get_operand(0).is_uniform();
    const Expr bound = comparison.get_operand(is_lower_bound ? 0 : 1);
    if (!bound.is_uniform()) return std::nullopt;
    std::vector<Expr> addends = {comparison.get_operand(is_lower_bound ? 1 : 0)};
    for (; get_varying_op(addends[0]) == Op::add; addends[0] = addends[0].get_operand(0))
      addends.push_back(addends[0].get_operand(1));
    // The comparison is count >= threshold, or its negation.
    const double threshold = (comparison.get_op() == Op::less) == is_lower_bound ? std::floor(bound.get_value()) + 1
                                                                                 : std::ceil(bound.get_value());
    const bool counts_true = is_true == is_lower_bound;
    const auto addend_count = static_cast<double>(addends.size());
    const double required_count = counts_true ? threshold : addend_count + 1 - threshold;
    if (!(required_count >= 1 && required_count <= addend_count) ||
        required_count * addend_count > kMaxRequiredCount * kMaxBranchCount * 4)
      return std::nullopt;
    Alternatives alternatives;
    std::vector<Expr> margins;
    for (const Expr addend : addends) {
      const std::optional<Alternatives> split = split_condition(addend, counts_true, depth);
      if (!split) return std::nullopt;
      alternatives.insert(alternatives.end(), split->begin(), split->end());
      margins.push_back(make_maximum(*split));
    }
    if (required_count == 1) return unite_alternatives(alternatives, {});
    return Alternatives{make_order_statistic(margins, static_cast<std::size_t>(required_count))};
  }

  std::map<NodeId, std::vector<Branch>> densities_;
  std::map<NodeId, bool> peaked_nodes_;
  std::map<std::pair<NodeId, bool>, Alternatives> maxima_;
  std::map<std::pair<NodeId, bool>, std::optional<Alternatives>> conditions_;
  bool has_too_many_ = false;
};

}  // namespace

std::vector<Expr> list_maximum_alternatives(Expr node) { return BranchSplitter().split_maximum(node, true, 0); }

std::vector<Branch> split_into_branches(Expr density) { return BranchSplitter().split_density(density, 0); }

}  // namespace orthant
