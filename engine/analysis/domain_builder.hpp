// The state that the passes of analyze_domain() share.
#pragma once

#include <map>

#include "analysis/domain.hpp"
#include "analysis/function_comparator.hpp"
#include "analysis/narrow_features.hpp"
#include "analysis/roots.hpp"
#include "expression/exponential_factors.hpp"
#include "expression/expression_printer.hpp"

namespace orthant {

// The rewrites that the builder may apply. Each level includes those below it.
enum class RewriteLevel { kFixedSplitPoints, kBreakpoints, kTightenedLimits };

double count_cells(const Domain& domain);

class DomainBuilder {
 public:
  // If `splits_at_intersections` is false, the kinks where breakpoints meet each other or a limit stay unresolved.
  DomainBuilder(const Model& model, RewriteLevel level, bool splits_at_intersections = true)
      : model_(model),
        level_(level),
        splits_at_intersections_(splits_at_intersections),
        graph_(*model.graph),
        bounds_(bound_variables(model.lower_limits, model.upper_limits)),
        solver_(bounds_),
        boundaries_(model.get_dimension()) {}

  Domain build();

 private:
  using Kind = NonSmoothLocus::Kind;
  using PositiveRegion = Roots::PositiveRegion;

  struct BreakpointCandidate {
    Expr position;
    NonSmoothLocus locus;
    std::vector<Expr> existence_conditions;
  };

  static constexpr std::size_t kMaxConstraintsPerAxis = 16;

  [[nodiscard]] int get_dimension() const { return model_.get_dimension(); }
  [[nodiscard]] std::string format_with_variable_names(Expr node) const {
    return format_expression(node, model_.variable_names);
  }

  void orient_axis(int i);
  void sort_limits(int i);
  Expr make_min(Expr a, Expr b);
  Expr make_max(Expr a, Expr b);
  bool has_pole(Expr root);
  bool has_costly_pole(const Roots& roots);

  // In domain_limits.cpp.
  [[nodiscard]] std::vector<SupportConstraint> find_common_constraints() const;
  void tighten_limits();
  std::optional<std::vector<Expr>> tighten_axis(int i, Expr g);
  void collapse_empty_range(int i);

  // In domain_breakpoints.cpp.
  void split_axes();
  void add_locus(const NonSmoothLocus& locus);
  void mark_unresolved(const NonSmoothLocus& locus);
  std::vector<BreakpointCandidate> solve_loci(int i);
  void split_axis(int i);
  void report_breakpoint(int i, const BreakpointCandidate& candidate);
  Expr make_finite_position(int i, const BreakpointCandidate& candidate);
  void insert_breakpoints(int i, const std::vector<BreakpointCandidate>& candidates);

  const Model& model_;
  RewriteLevel level_;
  bool splits_at_intersections_;
  Graph& graph_;
  IntervalBounds bounds_;
  RootSolver solver_;
  Domain domain_;
  std::vector<std::vector<Expr>> boundaries_;              // Per axis: every function that bounds it.
  std::vector<std::vector<NonSmoothLocus>> pending_loci_;  // Indexed by innermost variable.
  std::vector<NonSmoothLocus> unsolved_constraints_;
  std::vector<NarrowFeature> features_;
  std::multimap<NodeId, Expr> core_loci_;  // By cause.
  FunctionComparator comparator_{domain_};
  std::set<NodeId> ignorable_kinks_;  // The min and max nodes whose kinks lie where the range is empty.
  std::set<int> sorted_axes_;
  std::set<int> tightened_axes_;
};

}  // namespace orthant
