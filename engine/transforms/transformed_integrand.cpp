#include "transforms/transformed_integrand.hpp"

#include <algorithm>
#include <cmath>

#include "core/archive.hpp"
#include "expression/adaptive_precision.hpp"
#include "expression/regroup.hpp"
#include "primitives/point_sets.hpp"
#include "transforms/graph_record.hpp"

namespace orthant {
namespace {

constexpr std::size_t kMaxExtendedChecks = 24;
// Relative to the largest pilot value. It allows for the rounding of another processor.
constexpr double kPilotMatchTolerance = 1e-7;

std::vector<double> evaluate_abs_sums(const Integrand& integrand, const Matrix& points, RunStatistics& statistics) {
  std::array<std::optional<CheckedEvaluator>, 1> evaluators = {CheckedEvaluator(integrand)};
  std::vector<double> values;
  for (std::size_t first = 0; first < points.get_row_count(); first += kSimdBlockSize) {
    const std::size_t count = std::min<std::size_t>(kSimdBlockSize, points.get_row_count() - first);
    for (int axis = 0; axis < integrand.get_dimension(); ++axis) {
      for (int i = 0; i < round_up_to_lanes(count); ++i)
        evaluators[0]->get_input(axis)[i] = points[first + i % count][axis];
    }
    evaluators[0]->run(round_up_to_lanes(count), first);
    values.resize(first + count);
    for (std::size_t k = 0; k < integrand.get_output_count(); ++k) {
      for (std::size_t i = 0; i < count; ++i) values[first + i] += std::abs(evaluators[0]->get_output(k)[i]);
    }
  }
  CheckedEvaluator::report_faults(evaluators, statistics);
  return values;
}

// Overflow yields non-finite values, but underflow is silent. It is detected by inspecting the constants and by
// recomputing some samples in extended-exponent arithmetic.
bool has_underflow(const Integrand& integrand, const Matrix& points, const std::vector<double>& values,
                   std::size_t probe_count) {
  const auto is_out_of_range = [](const Program::Uniform& uniform) { return std::abs(uniform.value.exponent) > 1000; };
  if (std::ranges::any_of(integrand.program.uniforms, is_out_of_range)) return true;
  ExtendedInterpreter interpreter(integrand.program);
  double scale = 0;
  double max_difference = 0;
  std::size_t checked_count = 0;
  // Underflow yields a zero result or a zero intermediate value, so mainly the small samples are checked.
  const double largest_value = std::ranges::max(values, {}, [](double v) { return std::abs(v); });
  for (std::size_t k = 0; k < values.size() && checked_count < probe_count + kMaxExtendedChecks; ++k) {
    if (k >= probe_count + 4 && std::abs(values[k]) > 1e-100 * std::abs(largest_value)) continue;
    interpreter(points[k].data());
    double exact = 0;
    for (std::size_t output = 0; output < integrand.get_output_count(); ++output)
      exact += std::abs(to_double(interpreter.get_output(output)));
    ++checked_count;
    if (!is_finite(exact)) continue;
    scale = std::max({scale, std::abs(exact), std::abs(largest_value)});
    const double difference = std::abs(exact - values[k]);
    // Rounding alone can change a sum with cancellation, but does not reduce it to zero.
    if (difference > 1e-4 * std::abs(exact) && (values[k] == 0 || k < probe_count))
      max_difference = std::max(max_difference, difference);
  }
  return max_difference > 1e-14 * scale;
}

}  // namespace

TransformedIntegrand compile_transformed_integrand(const VariableTransform& transform,
                                                   const SampleArithmetic& arithmetic) {
  const int dimension = static_cast<int>(transform.x.size());
  const bool is_adaptive = arithmetic.relative_tolerance > 0;
  const std::vector<Expr> outputs =
      is_adaptive ? wrap_in_adaptive_precision(transform.weighted_integrands, dimension, arithmetic.relative_tolerance,
                                               arithmetic.absolute_tolerance)
                  : transform.weighted_integrands;
  return {transform.weighted_integrands,
          transform.x,
          std::make_shared<Integrand>(Integrand{compile(outputs, dimension), compile(transform.x, dimension),
                                                arithmetic.use_extended && !is_adaptive}),
          {}};
}

TransformedIntegrand make_transformed_integrand(const VariableTransform& transform, const SampleArithmetic& arithmetic,
                                                int sample_count, const Matrix& probe_points, Random& random) {
  const int dimension = static_cast<int>(transform.x.size());
  TransformedIntegrand transformed = compile_transformed_integrand(transform, arithmetic);
  PilotSample& pilot = transformed.pilot;
  pilot.points = draw_uniform_points(random, sample_count, dimension);
  Matrix all_points = probe_points;
  for (int k = 0; k < sample_count; ++k) all_points.append(pilot.points[k]);
  RunStatistics statistics;
  std::vector<double> values = evaluate_abs_sums(*transformed.integrand, all_points, statistics);
  if (!arithmetic.use_extended && arithmetic.relative_tolerance == 0 &&
      has_underflow(*transformed.integrand, all_points, values, probe_points.get_row_count())) {
    transformed.integrand->needs_extended_range = true;
    values = evaluate_abs_sums(*transformed.integrand, all_points, statistics);
  }
  pilot.values.assign(values.end() - sample_count, values.end());
  double mean_square = 0;
  for (const double value : pilot.values) {
    pilot.abs_integral += std::abs(value) / sample_count;
    mean_square += value * value / sample_count;
  }
  pilot.relative_effective_sample_size = mean_square > 0 ? pilot.abs_integral * pilot.abs_integral / mean_square : 0;
  return transformed;
}

std::vector<Expr> regroup_if_accurate(const TransformedIntegrand& transformed, int first_input, int last_input) {
  const int dimension = transformed.integrand->get_dimension();
  std::vector<Expr> regrouped = regroup_operands(transformed.weighted_integrands, dimension, first_input, last_input);
  const Matrix expected = HostFunction(transformed.integrand->program)(transformed.pilot.points);
  const Matrix actual = HostFunction(compile(regrouped, dimension))(transformed.pilot.points);
  for (std::size_t k = 0; k < regrouped.size(); ++k) {
    double difference = 0;
    double abs_sum = 0;
    for (std::size_t row = 0; row < expected.get_row_count(); ++row) {
      difference += std::abs(actual[row][k] - expected[row][k]);
      abs_sum += std::abs(expected[row][k]);
    }
    if (!(difference <= kRoundingFactor * abs_sum)) return transformed.weighted_integrands;
  }
  return regrouped;
}

void serialize_transformed_integrand(Archive archive, TransformedIntegrand& transformed, const Model& model,
                                     SampleArithmetic arithmetic,
                                     const std::function<VariableTransform()>& make_transform) {
  arithmetic.use_extended =
      archive.exchange("needs_extended_range", transformed.integrand && transformed.integrand->needs_extended_range);
  const bool has_graph = archive.has_field("graph", true);
  const std::size_t d = model.get_dimension();
  std::vector<Expr> roots = transformed.x;
  roots.insert(roots.end(), transformed.weighted_integrands.begin(), transformed.weighted_integrands.end());
  if (has_graph) serialize_graph(archive.get_field("graph"), roots, model);
  if (archive.is_reading()) {
    validate_record(!has_graph || roots.size() == d + model.integrands.size(), "graph");
    const auto first_integrand = roots.begin() + (has_graph ? model.get_dimension() : 0);
    transformed = compile_transformed_integrand(has_graph ? VariableTransform{{*model.graph, {}},
                                                                              {roots.begin(), first_integrand},
                                                                              {},
                                                                              {first_integrand, roots.end()}}
                                                          : make_transform(),
                                                arithmetic);
  }
  archive("pilot", transformed.pilot);
  const PilotSample& pilot = transformed.pilot;
  validate_record(!pilot.values.empty() && pilot.points.get_row_count() == pilot.values.size() &&
                      pilot.points.get_column_count() == d,
                  "pilot");
  if (has_graph) return;
  RunStatistics statistics;
  const double tolerance = kPilotMatchTolerance * std::ranges::max(pilot.values);
  if (!std::ranges::equal(evaluate_abs_sums(*transformed.integrand, pilot.points, statistics), pilot.values,
                          [&](double a, double b) { return std::abs(a - b) <= tolerance; }))
    throw ObsoleteRecord("the transformed integrand differs from the stored one");
}

}  // namespace orthant
