#include "diagnosis/box_integrand.hpp"

#include "expression/predicates.hpp"

namespace orthant {
namespace {

constexpr double kCostPerAxis = 10;  // Of drawing and copying a coordinate.

}  // namespace

BoxIntegrand::BoxIntegrand(const Model& model, Expr divisor) : substitution_(*model.graph) {
  Graph& graph = *model.graph;
  Expr jacobian = graph.make_constant(1);
  for (int axis = 0; axis < model.get_dimension(); ++axis) {
    const Expr input = graph.make_input(axis);
    Expr origin = model.lower_limits[axis];
    Expr end = model.upper_limits[axis];
    if (is_infinite_constant(origin)) std::swap(origin, end);
    Expr width = graph.make_constant(1);
    if (is_infinite_constant(origin)) {
      box_.push_back({-infinity(), infinity()});
      origin = graph.make_constant(0);
    } else if (is_infinite_constant(end)) {
      box_.push_back({std::min(end.get_value(), 0.0), std::max(end.get_value(), 0.0)});
    } else {
      box_.push_back({0, 1});
      width = end - origin;
    }
    box_coordinates_.push_back((input - origin) / width);
    jacobian = jacobian * width;
    substitution_.add_replacement(input, substitution_.apply(origin) + substitution_.apply(width) * input);
  }
  const auto get_part = [&](std::size_t k) { return substitution_.apply(model.integrands[k] / divisor * jacobian); };
  const Expr real_part = get_part(0);
  const Expr imaginary_part = model.is_complex ? get_part(1) : graph.make_constant(0);
  const Expr modulus = model.is_complex ? call(Op::hypot, real_part, imaginary_part) : call(Op::abs, real_part);
  const std::array outputs = {call(Op::log, modulus), real_part / modulus, imaginary_part / modulus};
  Program program = compile(outputs, model.get_dimension());
  cost_ = program.get_cost() + kCostPerAxis * model.get_dimension();
  function_.emplace(std::move(program));
}

bool BoxIntegrand::contains(std::span<const double> point) const {
  for (std::size_t axis = 0; axis < box_.size(); ++axis) {
    if (!(point[axis] > box_[axis].low && point[axis] < box_[axis].high)) return false;
  }
  return true;
}

// A user's function must not be called outside the limits.
std::vector<PolarValue> BoxIntegrand::evaluate(const Matrix& points) {
  Matrix inner_points;
  std::vector<std::size_t> indices;
  for (std::size_t k = 0; k < points.get_row_count(); ++k) {
    if (!contains(points[k])) continue;
    inner_points.append(points[k]);
    indices.push_back(k);
  }
  const Matrix outputs = (*function_)(inner_points);
  std::vector<PolarValue> values(points.get_row_count());
  for (std::size_t k = 0; k < indices.size(); ++k) {
    if (is_finite(outputs[k][0] + outputs[k][1] + outputs[k][2]))
      values[indices[k]] = {outputs[k][0], {outputs[k][1], outputs[k][2]}};
  }
  return values;
}

Matrix BoxIntegrand::evaluate_expressions(std::vector<Expr> expressions, const Matrix& points) {
  for (Expr& expression : expressions) expression = substitution_.apply(expression);
  return HostFunction(compile(expressions, static_cast<int>(box_.size())))(points);
}

Matrix BoxIntegrand::map_to_box(std::span<const double> coordinates) const {
  Matrix points;
  for (std::size_t start = 0; start < coordinates.size(); start += box_.size())
    points.append(coordinates.subspan(start, box_.size()));
  return HostFunction(compile(box_coordinates_, static_cast<int>(box_.size())))(points);
}

}  // namespace orthant
