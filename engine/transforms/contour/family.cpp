#include "transforms/contour/family.hpp"

#include <complex>

#include "analysis/non_smooth_loci.hpp"
#include "analysis/roots.hpp"
#include "core/cancellation.hpp"
#include "expression/exponential_factors.hpp"
#include "expression/like_terms.hpp"
#include "expression/predicates.hpp"
#include "primitives/random.hpp"

namespace orthant {
namespace {

constexpr u32 kContourStream = 31;
constexpr int kMaxContourDimension = 8;  // The Jacobian determinant has 2^d minors.
constexpr std::size_t kMaxContourNodeCount = 1500;
constexpr int kFamilyInputCount = 3;  // After the variables.
constexpr int kFaceRayCount = 96;
constexpr std::array kFaceDistances = {1e-5, 1e-10};
// The sizes grow by a factor of 4 at first, and by sqrt(2) near the largest.
constexpr std::array kLog2RelativeSizes = {-20.0, -18.0, -16.0, -14.0, -12.0, -10.0, -8.0, -7.0, -6.0,
                                           -5.0,  -4.0,  -3.0,  -2.5,  -2.0,  -1.5,  -1.0, -0.5, 0.0};
constexpr double kConfirmingSizeRatio = 0.7;
// Away from a singular surface, a condition may rotate by this cosine and shrink by this factor.
constexpr double kMinRotationCosine = 0.35;
constexpr double kMinModulusRatio = 0.1;
constexpr double kMaxVarianceGrowth = 1e6;
constexpr int kPathVertexCount = 200;

bool is_condition_kept(AnalyticityCondition::Kind kind, std::complex<double> initial, std::complex<double> deformed,
                       double clearance) {
  if (initial == deformed || !is_finite(std::abs(initial))) return true;
  if (kind == AnalyticityCondition::Kind::kSign) return initial.real() * deformed.real() > 0;
  const bool crosses_cut = kind == AnalyticityCondition::Kind::kCut && initial.real() < 0 && deformed.real() < 0 &&
                           (initial.imag() < 0) != (deformed.imag() < 0);
  const std::complex<double> ratio = deformed / initial;
  return !crosses_cut &&
         (clearance > 0 || (ratio.real() > kMinRotationCosine * std::abs(ratio) && std::abs(ratio) > kMinModulusRatio));
}

Matrix select_contour(Matrix points, double size, double shape) {
  for (std::size_t row = 0; row < points.get_row_count(); ++row)
    std::ranges::copy(std::array{size, shape}, points[row].end() - 2);
  return points;
}

std::vector<Complex> list_real_inputs(Graph& graph, int count) {
  std::vector<Complex> inputs;
  for (int i = 0; i < count; ++i) inputs.push_back({graph.make_input(i)});
  return inputs;
}

Model instantiate_contour(const ContourFamily& family, double size, double shape) {
  Model model = family.model;
  std::vector<Complex> inputs = list_real_inputs(*model.graph, model.get_dimension() + 1);
  inputs.insert(inputs.end(), {{model.graph->make_parameter(size)}, {model.graph->make_parameter(shape)}});
  ComplexSubstitution substitute(inputs);
  for (Expr& integrand : model.integrands) integrand = substitute(integrand).re;
  for (Expr& envelope : model.envelopes) envelope = substitute(envelope).re;
  model.first_integrand_without_density = model.integrands.front();
  model.density = model.graph->make_constant(1);
  model.symbolic_model.reset();
  return model;
}

std::vector<Point> trace_contour(const ContourFamily& family, double size, double shape) {
  const auto [low, high] = get_box(family.model)[family.displayed_axis];
  const double center = family.displayed_point[family.displayed_axis];
  const double reach = 3 * std::abs(center - (is_finite(low) ? low : (is_finite(high) ? high : 0))) + 1e-3;
  Matrix points;
  for (int k = 0; k < kPathVertexCount; ++k)
    points.append(family.displayed_point)[family.displayed_axis] = std::lerp(
        is_finite(low) ? low : center - reach, is_finite(high) ? high : center + reach, (k + 0.01) / kPathVertexCount);
  const Matrix values = evaluate_at(std::array{family.displayed_value.re, family.displayed_value.get_imaginary()},
                                    select_contour(points, size, shape));
  std::vector<Point> vertices;
  for (int k = 0; k < kPathVertexCount; ++k) vertices.push_back({values[k][0], values[k][1]});
  return vertices;
}

// Returns the sums in the integrands that are a constant times the distance of variable `axis` from its upper limit, as
// 1 - x - y is on a simplex, and that constant.
std::vector<std::pair<Expr, double>> find_upper_limit_distances(const Model& model, int axis) {
  std::vector<std::pair<Expr, double>> distances;
  IntervalBounds bounds({});
  const Expr x = model.graph->make_input(axis);
  const std::optional<LinearCombination> distance = collect_terms(model.upper_limits[axis] - x, bounds);
  for (const Expr node : find_reachable(model.integrands)) {
    if (!distance || node.get_last_input() != axis || (node.get_op() != Op::add && node.get_op() != Op::subtract))
      continue;
    std::optional<LinearCombination> terms = collect_terms(node, bounds);
    if (!terms) continue;
    const double coefficient = -(*terms)[{{x.get_id(), 1}}].coefficient;
    accumulate_terms(*terms, *distance, -coefficient);
    if (coefficient != 0 && std::ranges::all_of(*terms, [](const auto& term) { return term.second.is_cancelled(); }))
      distances.emplace_back(node, coefficient);
  }
  return distances;
}

// Restricts the limits of `model` to g > 0. Returns false if they would get a kink, and leaves them in any state.
bool restrict_limits(Model& model, Expr g, IntervalBounds& bounds) {
  using enum Roots::PositiveRegion;
  if (bounds(g).low >= 0) return true;
  const int axis = g.get_last_input();
  if (axis < 0 || axis >= model.get_dimension()) return false;
  Expr& lower = model.lower_limits[axis];
  Expr& upper = model.upper_limits[axis];
  const std::optional<Roots> roots = RootSolver(bounds).solve(g);
  if (!roots || roots->positive_region == kUnknown || !lower.is_uniform() || !upper.is_uniform() ||
      lower.get_value() > upper.get_value())
    return false;
  const auto is_ordered = [&](Expr a, Expr b) { return bounds(a).high <= bounds(b).low; };
  const Expr first = roots->positive_region == kBelow ? lower : roots->values.front();
  const Expr last = roots->positive_region == kAbove ? upper : roots->values.back();
  if (!is_ordered(lower, first) && !is_ordered(first, lower)) return false;
  if (!is_ordered(last, upper) && !is_ordered(upper, last)) return false;
  if (is_ordered(lower, first)) lower = first;
  if (is_ordered(last, upper)) upper = last;
  return std::ranges::all_of(roots->existence_conditions, [&](Expr condition) { return bounds(condition).low >= 0; }) &&
         (is_ordered(lower, upper) || restrict_limits(model, upper - lower, bounds));
}

// Turns the conditions that all integrands share into limits, since a contour cannot cross a jump.
Model convert_conditions_to_limits(Model model) {
  IntervalBounds bounds(bound_variables(model.lower_limits, model.upper_limits));
  ComplexSubstitution substitute(list_real_inputs(*model.graph, model.get_dimension() + 1));
  for (const SupportConstraint& constraint : find_support_constraints(model.integrands.front())) {
    const auto has_constraint = [&](Expr f) { return std::ranges::count(find_support_constraints(f), constraint) > 0; };
    Model restricted = model;
    if (!constraint.comparison || !std::ranges::all_of(model.integrands, has_constraint) ||
        !restrict_limits(restricted, constraint.g, bounds))
      continue;
    model = std::move(restricted);
    substitute.assign(constraint.comparison, {model.graph->make_constant(constraint.comparison_value)});
  }
  for (Expr& integrand : model.integrands) integrand = substitute(integrand).re;
  return model;
}

}  // namespace

Model normalize_to_box(const Model& original_model) {
  const Model model = convert_conditions_to_limits(original_model);
  Model normalized = model;
  Graph& graph = *model.graph;
  Expr jacobian = graph.make_constant(1);
  ComplexSubstitution substitute(list_real_inputs(graph, model.get_dimension() + 1));
  for (int i = 0; i < model.get_dimension(); ++i) {
    const Expr u = graph.make_input(i);
    const Expr lower = substitute(model.lower_limits[i]).re;
    const Expr upper = substitute(model.upper_limits[i]).re;
    std::array limits = {lower, upper};
    if (is_infinite_constant(lower) != is_infinite_constant(upper) && !(lower.is_uniform() && upper.is_uniform())) {
      substitute.assign(u, {limits[is_infinite_constant(lower) ? 1 : 0] + u});
      limits[is_infinite_constant(lower) ? 1 : 0] = graph.make_constant(0);
    } else if (!lower.is_uniform() || !upper.is_uniform()) {
      substitute.assign(u, {lower + (upper - lower) * u});
      // The difference would cancel next to a singular corner.
      for (const auto& [node, coefficient] : find_upper_limit_distances(model, i))
        substitute.assign(node, {coefficient * (upper - lower) * (1 - u)});
      jacobian = jacobian * (upper - lower);
      limits = {graph.make_constant(0), graph.make_constant(1)};
    }
    if (limits[0] != lower || limits[1] != upper) normalized.variable_names[i] = "u(" + model.variable_names[i] + ")";
    if (limits[0].get_value() > limits[1].get_value()) {
      std::swap(limits[0], limits[1]);
      jacobian = -jacobian;
    }
    normalized.lower_limits[i] = limits[0];
    normalized.upper_limits[i] = limits[1];
  }
  for (Expr& integrand : normalized.integrands) {
    if (!integrand.equals_constant(0)) integrand = substitute(integrand).re * jacobian;
  }
  return normalized;
}

std::vector<AxisRange> get_box(const Model& model) {
  std::vector<AxisRange> box;
  for (int i = 0; i < model.get_dimension(); ++i)
    box.push_back({model.lower_limits[i].get_value(), model.upper_limits[i].get_value()});
  return box;
}

BoxSamples sample_box(std::span<const AxisRange> box, int count) {
  Random random(1, kContourStream);
  BoxSamples samples{Matrix(count, box.size() + kFamilyInputCount), std::vector<double>(count)};
  for (int row = 0; row < count; ++row) {
    // Every fourth point is drawn toward the faces.
    const bool is_graded = row % 4 == 3;
    double& weight = samples.weights[row] = is_graded ? 0 : 1;
    for (std::size_t i = 0; i < box.size(); ++i) {
      const auto [low, high] = box[i];
      double u = random.draw_uniform();
      if (is_graded && random.draw_sign() > 0) u = 1 / (1 + std::exp(24 * (u - 0.5)));
      const double odds = u / (1 - u);
      double& x = samples.points[row][i];
      if (box[i].is_bounded()) {
        x = std::lerp(low, high, u);
      } else if (is_finite(low) || is_finite(high)) {
        x = is_finite(low) ? low + odds * odds : high - odds * odds;
        weight *= odds * odds / (u * (1 - u));
      } else {
        x = std::pow((odds - 1 / odds) / 4, 3);
        weight *= std::pow(odds - 1 / odds, 2) * (odds + 1 / odds) / (u * (1 - u));
      }
    }
  }
  return samples;
}

Matrix evaluate_at(std::span<const Expr> outputs, const Matrix& points) {
  return HostFunction(compile(outputs, static_cast<int>(points.get_column_count())))(points);
}

bool changes_sign(const Matrix& values, std::size_t column) {
  std::array<bool, 2> has_sign = {};
  for (std::size_t row = 0; row < values.get_row_count(); ++row) {
    if (std::abs(values[row][column]) > 0) has_sign[values[row][column] > 0] = true;
  }
  return has_sign[0] && has_sign[1];
}

VariableSet find_fixed_inputs(Expr f, std::span<const AxisRange> box, const Matrix& points) {
  const int dimension = static_cast<int>(box.size());
  std::vector<Interval> intervals;
  for (const auto [low, high] : box) intervals.push_back({low, high});
  IntervalBounds bounds(intervals);
  VariableSet inputs = find_non_analytic_inputs(f);
  for (const auto& [kind, g] : list_analyticity_conditions(f, dimension)) {
    if (kind == AnalyticityCondition::Kind::kSign
            ? bounds(g).straddles_zero()
            : kind == AnalyticityCondition::Kind::kCut && g.get_last_input() < dimension &&
                  changes_sign(evaluate_at(std::array{g}, points), 0))
      inputs = inputs | g.get_variables();
  }
  return inputs;
}

bool is_integrable_at_faces(Expr magnitude, std::span<const AxisRange> box, const Matrix& points) {
  Random random(2, kContourStream);
  Matrix rays;
  std::vector<double> volumes;
  for (int ray = 0; ray < kFaceRayCount; ++ray) {
    std::vector<double> faces;  // NaN for an axis that stays in the interior.
    for (const auto [low, high] : box)
      faces.push_back(std::array{low, high, not_a_number()}[static_cast<int>(3 * random.draw_uniform())]);
    if (std::ranges::none_of(faces, [](double face) { return is_finite(face); })) continue;
    for (const double distance : kFaceDistances) {
      const std::span<double> point = rays.append(points[4 * static_cast<std::size_t>(ray)]);
      double& volume = volumes.emplace_back(1);
      for (std::size_t i = 0; i < box.size(); ++i) {
        if (!is_finite(faces[i])) continue;
        point[i] = faces[i] + distance * (point[i] - faces[i]);
        volume *= distance;
      }
    }
  }
  const Matrix values = evaluate_at(std::array{magnitude}, rays);
  for (std::size_t row = 0; row < volumes.size(); row += 2) {
    if (values[row + 1][0] * volumes[row + 1] > 0.7 * values[row][0] * volumes[row]) return false;
  }
  return true;
}

std::optional<ContourDeformation> choose_contour(const ContourFamily& family) {
  std::vector<Expr> outputs = {family.squared_magnitude};
  for (const DeformedCondition& condition : family.conditions)
    outputs.insert(outputs.end(), {condition.g.re, condition.g.get_imaginary(),
                                   condition.clearance ? condition.clearance : family.model.graph->make_constant(0)});
  const Matrix& points = family.samples.points;
  HostFunction evaluate(compile(outputs, static_cast<int>(points.get_column_count())));
  const Matrix initial = evaluate(select_contour(points, 0, 1));
  // Returns infinity if a condition fails.
  const auto measure_variance = [&](double size, double shape) {
    check_cancellation();
    const Matrix values = evaluate(select_contour(points, size, shape));
    double variance = 0;
    for (std::size_t row = 0; row < points.get_row_count(); ++row) {
      const double weight = family.samples.weights[row];
      if (!is_finite(values[row][0]) && is_finite(initial[row][0])) return infinity();
      if (weight > 0 && is_finite(values[row][0])) variance += weight * weight * values[row][0];
      for (std::size_t k = 1; const DeformedCondition& condition : family.conditions) {
        if (!is_condition_kept(condition.kind, {initial[row][k], initial[row][k + 1]},
                               {values[row][k], values[row][k + 1]}, values[row][k + 2]))
          return infinity();
        k += 3;
      }
    }
    return variance;
  };
  struct Choice {
    double variance = infinity();
    double size = 0;
    double shape = 0;
  } best;
  for (const double shape : family.shapes) {
    double min_variance = infinity();
    for (const double log2_size : kLog2RelativeSizes) {
      const double size = family.max_size * std::exp2(log2_size);
      const double variance = measure_variance(size, shape);
      if (!is_finite(variance) || variance > kMaxVarianceGrowth * min_variance) break;
      min_variance = std::min(min_variance, variance);
      if (variance <= best.variance) best = {variance, size, shape};
    }
  }
  // At the smallest sizes, a sample is unlikely to show a singularity that the contour crosses.
  if (best.size < family.max_size * 0x1p-12) return std::nullopt;
  IntegrationPath path = family.path;
  path.contours = {trace_contour(family, best.size, best.shape)};
  path.confirming_contours = {trace_contour(family, kConfirmingSizeRatio * best.size, best.shape)};
  return ContourDeformation{instantiate_contour(family, best.size, best.shape),
                            instantiate_contour(family, kConfirmingSizeRatio * best.size, best.shape), family.finding,
                            path};
}

std::optional<ContourDeformation> deform_contour(const Model& model, const Settings& settings) {
  const bool is_enabled = settings.uses_analysis() && settings.structure == "auto";
  if ((!is_enabled && !settings.principal_value) || model.get_dimension() > kMaxContourDimension ||
      !model.histograms.empty() || settings.events > 0 ||
      find_reachable(model.integrands).size() > kMaxContourNodeCount)
    return std::nullopt;
  for (int i = 0; i < model.get_dimension(); ++i) {
    if (model.lower_limits[i] == model.upper_limits[i]) return std::nullopt;
  }
  std::optional<ContourFamily> family;
  if (model.symbolic_model || settings.principal_value) family = make_pole_family(model, settings.principal_value);
  if (!family && is_enabled && settings.method == "auto") family = make_oscillation_family(model);
  return family ? choose_contour(*family) : std::nullopt;
}

}  // namespace orthant
