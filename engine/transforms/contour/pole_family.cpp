// Contours that avoid the zeros of denominators, logarithms and roots.
//
// The variables move by i w grad D, where w vanishes on the faces. To first order, that adds w |grad D|^2 to the
// imaginary part of D, so the sign of the step follows that of the prescription (D. E. Soper, Phys. Rev. D 62, 014009).
// A principal value is the mean over both signs.
#include <fmt/format.h>

#include <bit>

#include "analysis/symbolic_form.hpp"
#include "core/sample_statistics.hpp"
#include "expression/differentiate.hpp"
#include "expression/expression_printer.hpp"
#include "primitives/point_sets.hpp"
#include "transforms/contour/family.hpp"

namespace orthant {
namespace {

constexpr int kPoleFamilySampleCount = 2048;
constexpr std::size_t kSurfacePointCount = 96;
constexpr int kSurfaceBisectionCount = 60;
// The distance of a complex zero from the real axis, relative to the range, below which it is worth avoiding.
constexpr double kMaxRelativeDisplacement = 0.01;
constexpr std::size_t kMaxPrincipalValueSurfaceCount = 4;
constexpr std::size_t kMaxDeformedTermCount = 64;
// The gradient is normalized with this fraction of its typical length added, so that the field is smooth where it
// vanishes.
constexpr double kGradientFloor = 0.2;

// A surface on which the real part of `g`, or of g / i, vanishes and the other part is small.
struct SingularSurface {
  Expr g;
  bool is_rotated;
  Expr level;  // The part that vanishes.
  Expr side;   // It has the sign of the other part. It is null for a principal value.
  Matrix points;
};

double find_median_abs(Expr value, const Matrix& points) {
  std::vector<double> magnitudes = copy_column(evaluate_at(std::array{value}, points), 0);
  std::erase_if(magnitudes, [](double entry) { return !is_finite(entry); });
  for (double& entry : magnitudes) entry = std::abs(entry);
  return magnitudes.empty() ? 0 : find_median(std::move(magnitudes));
}

// Bisects between samples of opposite signs. Returns no points if `level` changes sign only through a pole.
Matrix find_zeros_between_samples(Expr level, const Matrix& samples) {
  HostFunction evaluate(compile(level, static_cast<int>(samples.get_column_count())));
  const Matrix values = evaluate(samples);
  std::array<std::vector<std::size_t>, 2> rows;
  for (std::size_t row = 0; row < samples.get_row_count(); ++row) {
    if (std::isnormal(values[row][0])) rows[values[row][0] > 0].push_back(row);
  }
  if (rows[0].empty() || rows[1].empty()) return {};
  std::array<Matrix, 2> ends;
  for (std::size_t k = 0; k < 2 * kSurfacePointCount; ++k)
    ends[k % 2].append(samples[rows[k % 2][k / 2 % rows[k % 2].size()]]);
  Matrix middles = ends[0];
  Matrix levels;
  for (int step = 0; step < kSurfaceBisectionCount; ++step) {
    for (std::size_t k = 0; k < kSurfacePointCount; ++k)
      std::ranges::transform(ends[0][k], ends[1][k], middles[k].begin(),
                             [](double a, double b) { return (a + b) / 2; });
    levels = evaluate(middles);
    for (std::size_t k = 0; k < kSurfacePointCount; ++k)
      std::ranges::copy(middles[k], ends[levels[k][0] > 0][k].begin());
  }
  Matrix zeros;
  for (std::size_t k = 0; k < kSurfacePointCount; ++k) {
    if (std::abs(levels[k][0]) <= 1e-6 * std::abs(values[rows[0][k % rows[0].size()]][0])) zeros.append(middles[k]);
  }
  return zeros;
}

// Expands along the rows, and keeps the minor of each subset of columns.
Complex compute_determinant(const std::vector<std::vector<Complex>>& matrix, Graph& graph) {
  std::vector<Complex> minors(std::size_t{1} << matrix.size(), {graph.make_constant(0)});
  minors[0] = {graph.make_constant(1)};
  for (unsigned columns = 1; columns < minors.size(); ++columns) {
    const int row = std::popcount(columns) - 1;
    for (int column = 0, position = 0; column < std::ssize(matrix); ++column) {
      if ((columns >> column & 1) == 0) continue;
      const Complex product = matrix[row][column] * minors[columns ^ 1U << column];
      minors[columns] = (row + position++) % 2 == 0 ? minors[columns] + product : minors[columns] - product;
    }
  }
  return minors.back();
}

class PoleFamilyBuilder {
 public:
  PoleFamilyBuilder(const Model& model, bool takes_principal_value)
      : model_(model),
        takes_principal_value_(takes_principal_value),
        symbolic_(normalize_to_box(model.symbolic_model ? *model.symbolic_model : model)),
        graph_(*symbolic_.graph),
        dimension_(model.get_dimension()),
        box_(get_box(symbolic_)),
        samples_(sample_box(box_, kPoleFamilySampleCount)),
        on_real_axes_(make_point({})),
        family_{.model = symbolic_,
                .squared_magnitude = graph_.make_constant(0),
                .samples = samples_,
                .shapes = {1, 30, 900},
                .max_size = 2} {}

  std::optional<ContourFamily> build() {
    family_.model.is_complex = model_.is_complex;
    family_.model.integrands.assign(model_.integrands.size(), graph_.make_constant(0));
    family_.model.envelopes.assign(symbolic_.integrands.size(), graph_.make_constant(0));
    for (std::size_t entry = 0; entry < symbolic_.integrands.size(); ++entry) {
      const Expr integrand = symbolic_.integrands[entry];
      if (is_zero_entry(model_, entry)) continue;
      if (find_non_analytic_inputs(integrand).contains(dimension_)) return std::nullopt;
      const std::vector<Expr> terms =
          has_pinch(list_surfaces(integrand)) ? split_singular_terms(integrand, dimension_) : std::vector{integrand};
      for (const Expr term : terms) {
        const Complex value = on_real_axes_(term);
        if (terms.size() > 1 &&
            !is_integrable_at_faces(call(Op::hypot, value.re, value.get_imaginary()), box_, samples_.points))
          return std::nullopt;
        if (!add_term(entry, term)) return std::nullopt;
      }
    }
    if (!family_.displayed_value.re || !matches_model()) return std::nullopt;
    mark_singular_upper_limits();
    return std::move(family_);
  }

 private:
  // Returns the values of the inputs, with the imaginary parts `shifts`. A missing or null shift keeps a variable real.
  [[nodiscard]] std::vector<Complex> make_point(std::vector<Expr> shifts) const {
    shifts.resize(dimension_);
    std::vector<Complex> point;
    for (int i = 0; i < dimension_; ++i) point.push_back({graph_.make_input(i), shifts[i]});
    point.push_back(make_imaginary_unit(graph_));
    return point;
  }

  // Returns the length over which the contour can move on an axis. On an unbounded axis it grows with the variable,
  // unless an exponential would then grow too.
  [[nodiscard]] Expr make_length(int axis, const Matrix& points) const {
    const auto [low, high] = box_[axis];
    if (box_[axis].is_bounded()) return graph_.make_parameter(high - low);
    const Expr distance = graph_.make_input(axis) - (is_finite(low) ? low : (is_finite(high) ? high : 0));
    const double median = find_median_abs(distance, points);
    const Expr length = graph_.make_parameter(median > 1e-12 ? 2 * median : 1);
    for (const Expr integrand : symbolic_.integrands) {
      for (const auto& [kind, g] : list_analyticity_conditions(integrand, dimension_)) {
        if (kind == AnalyticityCondition::Kind::kExponent && g.get_variables().contains(axis)) return length;
      }
    }
    return call(Op::sqrt, call(Op::square, 0.5 * length) + call(Op::square, 2 * distance));
  }

  [[nodiscard]] Expr make_squared_slope(Expr level, const Matrix& points, const VariableSet& fixed_inputs = {}) const {
    Expr sum = graph_.make_constant(0);
    for (int i = 0; i < dimension_; ++i) {
      if (!fixed_inputs.contains(i)) sum = sum + call(Op::square, make_length(i, points) * differentiate(level, i));
    }
    return sum;
  }

  std::optional<SingularSurface> find_surface(Expr g) {
    const Complex value = on_real_axes_(g);
    for (const bool is_rotated : {false, true}) {
      const Expr level = is_rotated ? value.get_imaginary() : value.re;
      const Expr offset = is_rotated ? -value.re : value.get_imaginary();
      const Matrix points = level.is_uniform() ? Matrix() : find_zeros_between_samples(level, samples_.points);
      if (points.get_row_count() == 0) continue;
      const double typical_offset = find_median_abs(offset, points);
      if (typical_offset == 0) return SingularSurface{g, is_rotated, level, {}, points};
      if (find_median_abs(offset / call(Op::sqrt, make_squared_slope(level, points)), points) >
          kMaxRelativeDisplacement)
        continue;
      const Matrix offsets = evaluate_at(std::array{offset}, points);
      const Expr side = changes_sign(offsets, 0)
                            ? offset / call(Op::hypot, offset, graph_.make_parameter(0.1 * typical_offset))
                            : graph_.make_constant(offsets[0][0] < 0 ? -1 : 1);
      return SingularSurface{g, is_rotated, level, side, points};
    }
    return std::nullopt;
  }

  std::vector<SingularSurface> list_surfaces(Expr term) {
    std::vector<SingularSurface> surfaces;
    for (const auto& [kind, g] : list_analyticity_conditions(term, dimension_)) {
      if (kind > AnalyticityCondition::Kind::kCut) continue;
      if (!surfaces_.contains(g.get_id())) surfaces_[g.get_id()] = find_surface(g);
      const std::optional<SingularSurface>& surface = surfaces_[g.get_id()];
      if (surface && (surface->side || (takes_principal_value_ && kind == AnalyticityCondition::Kind::kPole)))
        surfaces.push_back(*surface);
    }
    return surfaces;
  }

  // Returns whether two surfaces coincide and need opposite deformations, as in the real part of a propagator.
  [[nodiscard]] bool has_pinch(const std::vector<SingularSurface>& surfaces) const {
    for (const SingularSurface& a : surfaces) {
      for (const SingularSurface& b : surfaces) {
        if (&b >= &a || !a.side || !b.side) continue;
        Expr alignment = graph_.make_constant(0);
        for (int i = 0; i < dimension_; ++i)
          alignment = alignment + differentiate(a.level, i) * differentiate(b.level, i);
        const Expr distance = b.level / call(Op::sqrt, make_squared_slope(b.level, a.points));
        if (find_median_abs(distance, a.points) < kMaxRelativeDisplacement &&
            evaluate_at(std::array{alignment * a.side * b.side}, a.points)[0][0] < 0)
          return true;
      }
    }
    return false;
  }

  // On a contour, a pole of higher order would give Hadamard's finite part.
  bool has_only_simple_pole(Expr term, const SingularSurface& surface) {
    std::array<Matrix, 2> points;
    for (std::size_t row = 0; row < 2 * surface.points.get_row_count(); ++row) {
      const std::span<double> point = points[row % 2].append(surface.points[row / 2]);
      for (int i = 0; i < dimension_; ++i) {
        const double reach = std::min({point[i] - box_[i].low, box_[i].high - point[i], 1 + std::abs(point[i])});
        point[i] += (row % 2 == 0 ? 1e-5 : 1e-8) * reach / std::sqrt(2.0 + i);
      }
    }
    const Complex value = on_real_axes_(term);
    const Expr residue = call(Op::hypot, value.re, value.get_imaginary()) * surface.level;
    return find_median_abs(residue, points[1]) <= 1.2 * find_median_abs(residue, points[0]);
  }

  // Returns the direction on each axis that increases the imaginary part of the level. It fades away from the surface.
  std::vector<Expr> make_field(const SingularSurface& surface, const VariableSet& fixed_inputs) {
    const Expr squared_slope = make_squared_slope(surface.level, surface.points, fixed_inputs);
    const Expr floor =
        graph_.make_parameter(kGradientFloor * kGradientFloor * find_median_abs(squared_slope, surface.points));
    const Expr scale =
        1 / call(Op::sqrt, squared_slope + floor + make_shape_input(symbolic_) * call(Op::square, surface.level));
    std::vector<Expr> field(dimension_);
    for (int i = 0; i < dimension_; ++i) {
      if (fixed_inputs.contains(i) || !surface.level.get_variables().contains(i)) continue;
      const Expr x = graph_.make_input(i);
      const Expr length = make_length(i, surface.points);
      const Expr above = x - symbolic_.lower_limits[i];
      const Expr below = symbolic_.upper_limits[i] - x;
      const Expr distance = is_finite(box_[i].low) ? above : below;
      Expr window = 0.25 * call(Op::square, length);
      if (is_finite(box_[i].low) || is_finite(box_[i].high))
        window = box_[i].is_bounded() ? above * below : call(Op::square, length) * distance / (length + 2 * distance);
      field[i] = window * differentiate(surface.level, i) * scale;
    }
    return field;
  }

  bool add_term(std::size_t entry, Expr term) {
    std::vector<SingularSurface> surfaces = list_surfaces(term);
    VariableSet fixed_inputs = find_fixed_inputs(term, box_, samples_.points);
    // Without a principal value, a real pole must stay where it is. It may be removable.
    for (const auto& [kind, g] : list_analyticity_conditions(term, dimension_)) {
      const auto found = surfaces_.find(g.get_id());
      if (!takes_principal_value_ && found != surfaces_.end() && found->second && !found->second->side)
        fixed_inputs = fixed_inputs | g.get_variables();
    }
    std::vector<std::size_t> real_surfaces;
    std::vector<std::vector<Expr>> fields;
    for (const SingularSurface& surface : surfaces) {
      if (surface.level.get_variables().is_subset_of(fixed_inputs) ||
          (!surface.side && !has_only_simple_pole(term, surface)))
        return false;
      if (!surface.side) real_surfaces.push_back(fields.size());
      fields.push_back(make_field(surface, fixed_inputs));
      for (std::size_t row = 0; row < surface.points.get_row_count(); ++row) {
        family_.samples.points.append(surface.points[row]);
        family_.samples.weights.push_back(0);
      }
    }
    add_envelope(entry, term, surfaces);
    if (real_surfaces.size() > kMaxPrincipalValueSurfaceCount) return false;
    // For a real term, opposite signs give the conjugate.
    const bool uses_symmetry =
        !model_.is_complex && !term.get_variables().contains(dimension_) && !real_surfaces.empty();
    const unsigned sign_count = 1U << (real_surfaces.size() - (uses_symmetry ? 1 : 0));
    for (unsigned signs = 0; signs < sign_count; ++signs) {
      for (std::size_t k = 0; k < real_surfaces.size(); ++k)
        surfaces[real_surfaces[k]].side = graph_.make_constant((signs >> k & 1) == 0 ? 1 : -1);
      add_deformed_term(entry, term * (1.0 / sign_count), surfaces, fields);
    }
    return (term_count_ += sign_count) <= kMaxDeformedTermCount;
  }

  // On the contour, a singular surface is a broad ridge, which the mode search should not resolve into many modes.
  void add_envelope(std::size_t entry, Expr term, const std::vector<SingularSurface>& surfaces) {
    ComplexSubstitution smoothed(make_point({}));
    for (const SingularSurface& surface : surfaces) {
      const Expr squared_slope = make_squared_slope(surface.level, surface.points);
      const Expr floor = graph_.make_parameter(find_median_abs(squared_slope, surface.points));
      smoothed.assign(surface.g, {surface.level, call(Op::sqrt, squared_slope + floor)});
    }
    const Complex value = smoothed(term);
    Expr& envelope = family_.model.envelopes[entry];
    envelope = envelope + (value.is_real() ? value.re : call(Op::exp, make_log_modulus(value)));
  }

  void add_deformed_term(std::size_t entry, Expr term, const std::vector<SingularSurface>& surfaces,
                         const std::vector<std::vector<Expr>>& fields) {
    std::vector<Expr> shifts(dimension_);
    std::vector<int> axes;
    for (int i = 0; i < dimension_; ++i) {
      Expr sum = graph_.make_constant(0);
      for (std::size_t k = 0; k < surfaces.size(); ++k)
        sum = fields[k][i] ? sum + surfaces[k].side * fields[k][i] : sum;
      if (sum.equals_constant(0)) continue;
      shifts[i] = make_size_input(symbolic_) * sum;
      axes.push_back(i);
    }
    std::vector<std::vector<Complex>> jacobian(axes.size());
    for (std::size_t row = 0; row < axes.size(); ++row) {
      for (const int i : axes)
        jacobian[row].push_back({graph_.make_constant(i == axes[row] ? 1 : 0), differentiate(shifts[axes[row]], i)});
    }
    const std::vector<Complex> point = make_point(shifts);
    ComplexSubstitution on_contour(point);
    const Complex value = on_contour(term) * compute_determinant(jacobian, graph_);
    Expr* outputs = &family_.model.integrands[entry * (model_.is_complex ? 2 : 1)];
    outputs[0] = outputs[0] + value.re;
    if (model_.is_complex) outputs[1] = outputs[1] + value.get_imaginary();
    family_.squared_magnitude =
        family_.squared_magnitude + value.re * value.re + call(Op::square, value.get_imaginary());
    for (const auto& [kind, g] : list_analyticity_conditions(term, dimension_)) {
      if (kind == AnalyticityCondition::Kind::kExponent) continue;
      const Complex deformed = on_contour(g);
      const auto surface = std::ranges::find(surfaces, g, &SingularSurface::g);
      family_.conditions.push_back(
          {kind, deformed,
           surface == surfaces.end()
               ? Expr{}
               : surface->side * (surface->is_rotated ? -deformed.re : deformed.get_imaginary())});
    }
    if (!axes.empty() && !family_.displayed_value.re) describe_contour(surfaces.front(), point, axes);
  }

  void describe_contour(const SingularSurface& surface, const std::vector<Complex>& point,
                        const std::vector<int>& axes) {
    std::vector<std::string> names;
    for (const int i : axes) names.push_back(model_.variable_names[i]);
    std::vector<std::string> input_names = symbolic_.variable_names;
    input_names.emplace_back("I");
    const bool is_principal_value = !surfaces_[surface.g.get_id()]->side;
    family_.finding = {DiagnosticCode::kContourDeformation,
                       {fmt::format(fmt::runtime(is_principal_value ? "a principal value where {} vanishes"
                                                                    : "{} nearly vanishes on a surface"),
                                    format_expression(surface.g, input_names)),
                        fmt::to_string(fmt::join(names, ", "))}};
    const int axis = *std::ranges::find_if(axes, [&](int i) { return surface.level.get_variables().contains(i); });
    family_.displayed_axis = axis;
    family_.displayed_value = point[axis];
    family_.displayed_point = {surface.points[0].begin(), surface.points[0].end()};
    const Complex value = on_real_axes_(surface.g);
    const Expr displacement =
        (surface.is_rotated ? value.re : -value.get_imaginary()) / differentiate(surface.level, axis);
    family_.path = {
        .variable = symbolic_.variable_names[axis],
        .singularities = {{surface.points[0][axis], evaluate_at(std::array{displacement}, surface.points)[0][0]}}};
  }

  // The transforms keep the distance from an upper limit exact only if it is the argument of a singular operation. The
  // expansion into parts hides that, so a term of weight 0 restores it where a condition vanishes at a vertex.
  void mark_singular_upper_limits() {
    Matrix vertices;
    for (unsigned bits = 0; bits < 1U << dimension_; ++bits) {
      const std::span<double> vertex = vertices.append(samples_.points[0]);
      for (int i = 0; i < dimension_; ++i) {
        if (box_[i].is_bounded()) vertex[i] = (bits >> i & 1) == 0 ? box_[i].low : box_[i].high;
      }
    }
    Expr marker = graph_.make_constant(0);
    for (const DeformedCondition& condition : family_.conditions) {
      const Matrix values = evaluate_at(std::array{condition.g.re}, vertices);
      const std::vector<Expr> nodes = find_reachable(condition.g.re);
      for (int i = 0; i < dimension_; ++i) {
        const Expr distance = symbolic_.upper_limits[i] - graph_.make_input(i);
        bool is_singular = false;
        for (std::size_t bits = 0; bits < values.get_row_count(); ++bits)
          is_singular = is_singular || ((bits >> i & 1) != 0 && values[bits][0] == 0);
        if (is_singular && box_[i].is_bounded() && std::ranges::count(nodes, distance) > 0)
          marker = marker + call(Op::sqrt, distance);
      }
    }
    if (marker.is_uniform()) return;
    for (Expr& integrand : family_.model.integrands) integrand = integrand * (1 + graph_.make_parameter(0) * marker);
  }

  // The simplifications of the graph assume real values, so the symbolic form can be on another branch.
  [[nodiscard]] bool matches_model() const {
    const Matrix expected = evaluate_at(normalize_to_box(model_).integrands, samples_.points);
    const Matrix actual = evaluate_at(family_.model.integrands, samples_.points);
    int mismatch_count = 0;
    for (std::size_t row = 0; row < expected.get_row_count(); ++row) {
      double scale = 0;
      for (const double value : expected[row]) scale = std::max(scale, std::abs(value));
      const auto is_close = [&](double a, double b) { return std::abs(a - b) <= 1e-4 * scale + 1e-14; };
      if (samples_.weights[row] > 0 && !std::ranges::equal(expected[row], actual[row], is_close)) ++mismatch_count;
    }
    // A sample next to a pole may differ by rounding.
    return mismatch_count <= 2;
  }

  const Model& model_;
  bool takes_principal_value_;
  Model symbolic_;
  Graph& graph_;
  int dimension_;
  std::vector<AxisRange> box_;
  BoxSamples samples_;
  ComplexSubstitution on_real_axes_;
  ContourFamily family_;
  std::map<NodeId, std::optional<SingularSurface>> surfaces_;
  std::size_t term_count_ = 0;
};

}  // namespace

std::optional<ContourFamily> make_pole_family(const Model& model, bool takes_principal_value) {
  const auto has_singularity = [&](Expr integrand) {
    return std::ranges::any_of(list_analyticity_conditions(integrand, model.get_dimension()),
                               [&](const AnalyticityCondition& condition) {
                                 return condition.kind <= AnalyticityCondition::Kind::kCut &&
                                        condition.g.get_variables().contains(model.get_dimension());
                               });
  };
  if (!takes_principal_value && std::ranges::none_of(model.symbolic_model->integrands, has_singularity))
    return std::nullopt;
  return PoleFamilyBuilder(model, takes_principal_value).build();
}

}  // namespace orthant
