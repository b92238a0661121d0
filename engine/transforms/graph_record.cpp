#include "transforms/graph_record.hpp"

#include <map>
#include <set>

namespace orthant {
namespace {

// The nodes in topological order, as parallel arrays.
struct GraphRecord {
  std::vector<std::string> operation_names;
  std::vector<int> operations;  // For each node, an index into `operation_names`.
  std::vector<int> operand_counts;
  // The operands of each node in turn. An input has its variable instead.
  std::vector<int> operands;
  std::vector<double> numbers;                       // The mantissa and the exponent of each constant and parameter.
  std::vector<std::uint64_t> function_fingerprints;  // One for each call.
  std::vector<int> roots;

  void serialize(Archive& archive) {
    archive.serialize_version(1);
    archive("operation_names", operation_names)("operations", operations)("operand_counts", operand_counts);
    archive("operands", operands)("numbers", numbers)("function_fingerprints", function_fingerprints)("roots", roots);
  }
};

std::string_view get_record_name(Op op) {
  switch (op) {
    case Op::constant: return "constant";
    case Op::parameter: return "parameter";
    case Op::input: return "input";
    case Op::invoke: return "invoke";
    case Op::pack: return "pack";
    case Op::select: return "select";
    default: return get_op_name(op);
  }
}

Op find_operation(std::string_view name) {
  for (int k = 0; k <= static_cast<int>(Op::input); ++k) {
    if (get_record_name(static_cast<Op>(k)) == name) return static_cast<Op>(k);
  }
  throw ObsoleteRecord("the stored graph has an unknown operation");
}

GraphRecord make_graph_record(const std::vector<Expr>& roots) {
  GraphRecord record;
  std::map<NodeId, int> indices;
  std::map<Op, int> name_indices;
  for (const Expr node : find_reachable(roots)) {
    if (node.get_op() == Op::pack) continue;
    const Op op = node.is_uniform() && node.get_op() != Op::constant ? Op::parameter : node.get_op();
    const auto [entry, is_new] = name_indices.emplace(op, name_indices.size());
    if (is_new) record.operation_names.emplace_back(get_record_name(op));
    const std::size_t first_operand = record.operands.size();
    if (node.is_uniform()) {
      record.numbers.insert(record.numbers.end(),
                            {node.get_extended_value().mantissa, node.get_extended_value().exponent});
    } else if (op == Op::input) {
      record.operands.push_back(node.get_index());
    } else {
      for (const Expr operand : get_operands(node)) record.operands.push_back(indices.at(operand.get_id()));
    }
    if (op == Op::invoke) record.function_fingerprints.push_back(node.get_function()->get_fingerprint());
    indices[node.get_id()] = static_cast<int>(record.operations.size());
    record.operations.push_back(entry->second);
    record.operand_counts.push_back(static_cast<int>(record.operands.size() - first_operand));
  }
  for (const Expr root : roots) record.roots.push_back(indices.at(root.get_id()));
  return record;
}

// Returns an element of a list that was read from a record.
template <class Item>
const Item& get_checked(const std::vector<Item>& items, std::size_t index) {
  validate_record(index < items.size(), "graph");
  return items[index];
}

std::vector<Expr> load_graph(const GraphRecord& record, const Model& model) {
  Graph& graph = *model.graph;
  // The calls in the graph, by fingerprint.
  std::map<std::uint64_t, Expr> calls;
  std::set<int> function_indices;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Expr node(&graph, id);
    if (node.get_op() == Op::invoke && function_indices.insert(node.get_index()).second)
      calls.emplace(node.get_function()->get_fingerprint(), node);
  }
  std::vector<Op> operations;
  for (const std::string& name : record.operation_names) operations.push_back(find_operation(name));
  std::vector<Expr> nodes;
  std::size_t next_operand = 0;
  std::size_t next_number = 0;
  std::size_t next_call = 0;
  for (const int operation : record.operations) {
    const Op op = get_checked(operations, operation);
    if (op == Op::constant || op == Op::parameter) {
      const ExtendedFloat value{get_checked(record.numbers, next_number), get_checked(record.numbers, next_number + 1)};
      next_number += 2;
      nodes.push_back(op == Op::parameter && (value.mantissa == 0 || std::isnormal(to_double(value)))
                          ? graph.make_parameter(to_double(value))
                          : graph.make_constant(value));
      continue;
    }
    if (op == Op::input) {
      const int variable = get_checked(record.operands, next_operand++);
      validate_record(variable >= 0 && variable < model.get_dimension(), "graph");
      nodes.push_back(graph.make_input(variable));
      continue;
    }
    std::vector<Expr> operands;
    while (std::ssize(operands) < get_checked(record.operand_counts, nodes.size()))
      operands.push_back(get_checked(nodes, get_checked(record.operands, next_operand++)));
    if (op == Op::invoke) {
      const auto match = calls.find(get_checked(record.function_fingerprints, next_call++));
      if (match == calls.end()) throw ObsoleteRecord("the stored graph calls a function that the problem lacks");
      validate_record(operands.size() == get_operands(match->second).size(), "graph");
      nodes.push_back(graph.invoke(match->second.get_function(), operands));
      continue;
    }
    validate_record(op != Op::pack && std::ssize(operands) == get_arity(op), "graph");
    operands.resize(3);
    nodes.push_back(graph.apply(op, operands[0], operands[1], operands[2]));
  }
  std::vector<Expr> roots;
  for (const int root : record.roots) roots.push_back(get_checked(nodes, root));
  return roots;
}

}  // namespace

void serialize_graph(Archive archive, std::vector<Expr>& roots, const Model& model) {
  GraphRecord record = archive.is_reading() ? GraphRecord{} : make_graph_record(roots);
  record.serialize(archive);
  if (archive.is_reading()) roots = load_graph(record, model);
}

}  // namespace orthant
