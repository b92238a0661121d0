#include "analysis/structure/elimination_order.hpp"

#include <algorithm>
#include <cmath>

#include "core/cancellation.hpp"

namespace orthant {
namespace {

constexpr double kNominalNodeCount = 20;

EliminationOrder eliminate_greedily(Adjacency adjacency, bool uses_degree, int max_width) {
  const auto make_key = [&](int variable) { return std::pair(uses_degree ? adjacency[variable].size() : 0, variable); };
  std::set<std::pair<std::size_t, int>> queue;
  for (const auto& entry : adjacency) queue.insert(make_key(entry.first));
  EliminationOrder order;
  while (!queue.empty()) {
    check_cancellation();
    const int variable = queue.extract(queue.begin()).value().second;
    const std::vector<int> neighbors(adjacency[variable].begin(), adjacency[variable].end());
    order.width = std::max(order.width, static_cast<int>(neighbors.size()));
    if (order.width > max_width) return {order.variables, order.width, HUGE_VAL};
    order.variables.push_back(variable);
    order.cost += std::pow(kNominalNodeCount, neighbors.size() + 1);
    for (const int neighbor : neighbors) queue.erase(make_key(neighbor));
    for (const int neighbor : neighbors) adjacency[neighbor].erase(variable);
    add_clique(adjacency, neighbors);
    for (const int neighbor : neighbors) queue.insert(make_key(neighbor));
  }
  return order;
}

}  // namespace

void add_clique(Adjacency& adjacency, const std::vector<int>& scope) {
  for (const int variable : scope) {
    std::set<int>& neighbors = adjacency[variable];
    neighbors.insert(scope.begin(), scope.end());
    neighbors.erase(variable);
  }
}

EliminationOrder find_elimination_order(const Adjacency& adjacency) {
  const EliminationOrder by_degree = eliminate_greedily(adjacency, true, kMaxTrackedWidth);
  if (by_degree.width <= 2) return by_degree;
  const EliminationOrder by_index = eliminate_greedily(adjacency, false, std::min(by_degree.width, kMaxTrackedWidth));
  return by_index.cost < by_degree.cost ? by_index : by_degree;
}

}  // namespace orthant
