// Orders of variable elimination.
#pragma once

#include <map>
#include <set>
#include <vector>

namespace orthant {

// For each variable, the variables that share a factor with it.
using Adjacency = std::map<int, std::set<int>>;

// Connects all variables of `scope` with each other.
void add_clique(Adjacency& adjacency, const std::vector<int>& scope);

struct EliminationOrder {
  std::vector<int> variables;
  // The most neighbors that a variable has when it is eliminated. If that exceeds kMaxTrackedWidth, the search has
  // stopped, and `variables` is incomplete.
  int width = 0;
  double cost = 0;  // The number of terms in all contractions, for a nominal node count.
};

constexpr int kMaxTrackedWidth = 32;

// Returns the cheaper of two orders: least degree first, and ascending index, which suits lattices.
EliminationOrder find_elimination_order(const Adjacency& adjacency);

}  // namespace orthant
