#include "expression/opaque_function.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "expression/fingerprint.hpp"
#include "expression/interval.hpp"

namespace orthant {

ExtendedFloat OpaqueFunction::evaluate_extended(std::span<const ExtendedFloat> arguments,
                                                const Evaluator& evaluate) const {
  std::vector<double> values(arguments.size());
  std::vector<const double*> rows(arguments.size());
  for (std::size_t k = 0; k < values.size(); ++k) rows[k] = &(values[k] = to_double(arguments[k]));
  double result = 0;
  evaluate(rows, {&result, 1});
  return to_extended(result);
}

std::uint64_t OpaqueFunction::get_fingerprint() const {
  Fingerprint fingerprint;
  fingerprint.add(static_cast<std::uint64_t>(get_call_kind()));
  for (const double value : data()) fingerprint.add(to_bits(value));
  if (const Program* body = get_body()) fingerprint.add(*body);
  return fingerprint.get_value();
}

std::shared_ptr<const OpaqueFunction> OpaqueFunction::make_derivative(std::size_t /*argument*/) const {
  return nullptr;
}

// Nothing is known about the function, except that its value in doubles is its definition.
Interval OpaqueFunction::compute_bounds(std::span<const Interval> arguments) const {
  if (!std::ranges::all_of(arguments, &Interval::is_point)) return {.may_be_undefined = true};
  std::vector<ExtendedFloat> point;
  for (const Interval& argument : arguments) point.push_back(to_extended(argument.low));
  return make_point_interval(evaluate_extended(point, make_evaluator()));
}

OpaqueFunction::BoundsEvaluator OpaqueFunction::make_bounds_evaluator() const {
  return [this](std::span<const Interval> arguments) { return compute_bounds(arguments); };
}

Interval OpaqueFunction::get_domain(std::size_t /*argument*/) const { return {}; }
std::vector<double> OpaqueFunction::find_knots(std::size_t /*argument*/, Interval /*range*/) const { return {}; }

std::string OpaqueFunction::generate_extended_device_source(const std::string& name, std::size_t argument_count) const {
  return fmt::format(R"(ORTHANT_NOINLINE ExtendedFloat {0}(const double* data, const ExtendedFloat* in) {{
  double values[{1}];
  for (int k = 0; k < {1}; ++k) values[k] = to_double(in[k]);
  return to_extended({0}(data, values));
}}
)",
                     name, argument_count);
}

}  // namespace orthant
