// Stores expressions in a record, so that a checkpoint does not depend on the analysis that produced them.
#pragma once

#include "core/archive.hpp"
#include "problem/model.hpp"

namespace orthant {

// Saves or loads `roots`, which are expressions in the graph of `model`. Loops, tables and user functions are stored by
// their fingerprints; ObsoleteRecord is thrown if `model` lacks one of them.
void serialize_graph(Archive archive, std::vector<Expr>& roots, const Model& model);

}  // namespace orthant
