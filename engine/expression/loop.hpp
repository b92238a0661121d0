// Long sums and products, represented as loops.
#pragma once

#include <optional>

#include "expression/loop_table.hpp"
#include "expression/singularities.hpp"

namespace orthant {

// While loop bodies are built, inputs from this index on represent the loop indices, outermost first.
constexpr int kFirstIndexInput = 1 << 20;

// Returns the sum of `body` as `index` runs over `count` consecutive integers from `first`. Sub-expressions that depend
// only on `index` are tabulated once. `name` appears in messages.
Expr make_sum_loop(Expr body, Expr index, double first, std::size_t count, const std::string& name);
// Computes the product as a sum of logarithms, so that a likelihood does not underflow in an intermediate result.
Expr make_product_loop(Expr body, Expr index, double first, std::size_t count, const std::string& name);

// Returns null if `function` is not a loop. The inputs of a loop's body are the table's columns, then the arguments.
const LoopTable* find_loop_table(const OpaqueFunction& function);

// Maps a loop's term to a new term. In the term's graph, the arguments are the inputs from `first_argument` on.
using TermTransform = std::function<Expr(Expr term, int first_argument)>;
// Returns a loop over the same table that sums the transformed terms. It takes `extra_argument_count` more arguments.
std::shared_ptr<const OpaqueFunction> transform_loop(const OpaqueFunction& loop, const TermTransform& transform_term,
                                                     int extra_argument_count);

// Returns 0 if `node` is not a loop.
std::size_t count_loop_terms(Expr node);
// Adds one term of `loop` to its graph. `term_index` starts at 0.
Expr make_loop_term(Expr loop, std::size_t term_index);

// An evenly spaced subset of a loop's terms, and the loop's total term count.
struct LoopTerms {
  std::vector<Expr> terms;
  std::size_t total_count;
};

// Returns at most `max_term_count` terms, or std::nullopt if `node` is not a loop.
std::optional<LoopTerms> sample_loop_terms(Expr node, std::size_t max_term_count);

struct SingularTerms {
  std::vector<std::size_t> indices;  // In ascending order, for make_loop_term().
  bool is_complete = false;          // If true, it is proven that no other term reaches a relevant singularity.
};

// Lists at most `max_term_count` terms of `loop` that can reach a singularity for which `is_relevant` holds, in the box
// of `bounds`. It bisects the rows within a work bound, and adds no node to the graph.
SingularTerms find_singular_terms(Expr loop, IntervalBounds& bounds,
                                  const std::function<bool(SingularityReach)>& is_relevant, std::size_t max_term_count);

}  // namespace orthant
