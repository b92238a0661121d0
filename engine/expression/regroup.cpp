#include "expression/regroup.hpp"

#include <algorithm>

#include "expression/interval.hpp"

namespace orthant {
namespace {

constexpr double kMaxFactorExponent = 100;  // Such factors neither overflow nor underflow in a product.

enum Group { kFirstGroup, kSecondGroup, kBothGroups };

// The terms of a sum or the factors of a product, indexed by Group. A null part is absent.
using Parts = std::array<Expr, 3>;

class Regrouper {
 public:
  Regrouper(Graph& graph, int dimension, int first_input, int last_input)
      : graph_(graph),
        first_input_(first_input),
        last_input_(last_input),
        bounds_(std::vector<Interval>(dimension, {0, 1})),
        entries_(graph.size()) {}

  std::vector<Expr> run(std::span<const Expr> roots) {
    const std::vector<Expr> nodes = find_reachable(roots);
    for (const Expr node : nodes) {
      for (int k = 0; !node.is_uniform() && k < get_arity(node.get_op()); ++k)
        ++get_entry(node.get_operand(k)).use_count;
    }
    for (const Expr node : nodes) visit(node);
    std::vector<Expr> results;
    for (const Expr root : roots) results.push_back(get_entry(root).value);
    return results;
  }

 private:
  struct Entry {
    Expr value;
    int group_mask = 0;
    int use_count = 0;
    Op op = Op::constant;  // Op::add or Op::multiply if `parts` is set.
    Parts parts = {};

    [[nodiscard]] Group get_group() const { return static_cast<Group>(std::max(group_mask, 1) - 1); }
  };

  Entry& get_entry(Expr node) { return entries_[node.get_id()]; }

  // Returns `node` as the parts of a sum or a product. A node with several uses stays whole, since it is computed
  // anyway.
  Parts get_parts(Expr node, Op op) {
    const Entry& entry = get_entry(node);
    if (entry.op == op && entry.use_count == 1) return entry.parts;
    Parts parts;
    parts[entry.get_group()] = entry.value;
    return parts;
  }

  void set_parts(Expr node, Op op, const Parts& parts) {
    Entry& entry = get_entry(node);
    entry.op = op;
    entry.parts = parts;
    for (const Expr part : parts) {
      if (part) entry.value = entry.value ? call(op, entry.value, part) : part;
    }
  }

  void combine_operands(Expr node, Op op) {
    Parts parts = get_parts(node.get_operand(0), op);
    const Parts others = get_parts(node.get_operand(1), op);
    for (std::size_t k = 0; k < parts.size(); ++k) {
      if (!others[k]) continue;
      parts[k] = call(node.get_op(), parts[k] ? parts[k] : graph_.make_constant(op == Op::add ? 0 : 1), others[k]);
    }
    set_parts(node, op, parts);
  }

  // Distributes a constant factor or divisor, or a negation, over the sum that is the operand `side` of `node`.
  void distribute(Expr node, int side) {
    Parts parts = get_parts(node.get_operand(side), Op::add);
    for (Expr& part : parts) {
      if (part) part = node.get_op() == Op::negate ? -part : call(node.get_op(), part, node.get_operand(1 - side));
    }
    set_parts(node, Op::add, parts);
  }

  bool try_expand_function(Expr node) {
    const Entry& argument = get_entry(node.get_operand(0));
    if (argument.op != Op::add || argument.parts[kBothGroups]) return false;
    const Expr a = argument.parts[kFirstGroup];
    const Expr b = argument.parts[kSecondGroup];
    const auto is_small = [&](Expr part) {
      return std::max(-bounds_(part).low, bounds_(part).high) < kMaxFactorExponent;
    };
    if (!is_small(a) || !is_small(b)) return false;
    if (node.get_op() == Op::exp) {
      set_parts(node, Op::multiply, {call(Op::exp, a), call(Op::exp, b), {}});
    } else {
      const Expr derivative = node.get_op() == Op::sin ? call(Op::cos, a) : -call(Op::sin, a);
      get_entry(node).value = call(node.get_op(), a) * call(Op::cos, b) + derivative * call(Op::sin, b);
    }
    return true;
  }

  void visit(Expr node) {
    Entry& entry = get_entry(node);
    const Op op = node.get_op();
    if (op == Op::input) entry.group_mask = node.get_index() >= first_input_ && node.get_index() <= last_input_ ? 2 : 1;
    for (int k = 0; !node.is_uniform() && k < get_arity(op); ++k)
      entry.group_mask |= get_entry(node.get_operand(k)).group_mask;
    if (entry.get_group() != kBothGroups) {
      entry.value = node;
      return;
    }
    const auto is_scaled_sum = [&](int side) {
      return get_entry(node.get_operand(side)).op == Op::add &&
             (op == Op::negate || node.get_operand(1 - side).is_uniform());
    };
    if (op == Op::add || op == Op::subtract) return combine_operands(node, Op::add);
    if ((op == Op::negate || op == Op::multiply || op == Op::divide) && is_scaled_sum(0)) return distribute(node, 0);
    if (op == Op::multiply && is_scaled_sum(1)) return distribute(node, 1);
    if (op == Op::multiply || op == Op::divide) return combine_operands(node, Op::multiply);
    if ((op == Op::exp || op == Op::sin || op == Op::cos) && try_expand_function(node)) return;
    entry.value = rebuild(node, [this](Expr operand) { return get_entry(operand).value; });
  }

  Graph& graph_;
  int first_input_;
  int last_input_;
  IntervalBounds bounds_;
  std::vector<Entry> entries_;  // Indexed by NodeId.
};

}  // namespace

std::vector<Expr> regroup_operands(std::span<const Expr> roots, int dimension, int first_input, int last_input) {
  return Regrouper(roots.front().get_graph(), dimension, first_input, last_input).run(roots);
}

}  // namespace orthant
