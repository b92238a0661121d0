#include "methods/elimination/factor_function.hpp"

#include <cmath>
#include <numeric>

#include "analysis/structure/local_graph.hpp"
#include "expression/predicates.hpp"
#include "expression/rounding_bound.hpp"

namespace orthant {
namespace {

// The outputs of the program. The support is 0 where a factor is exactly 0, as opposed to underflowing.
enum FactorOutput { kLogModulusOutput, kSupportOutput, kAngleOutput, kAddendOutput, kFactorOutputCount };

constexpr double kBatchOverheadWork = 600;
// A smaller grid is evaluated sooner than a kernel is compiled.
constexpr double kMinBackendWork = 2e8;
constexpr double kMinSplitWork = 8e4;  // Splitting a program costs about this much.
constexpr double kMaxMixedCostFraction = 0.6;
constexpr std::size_t kBackendBatchSize = 1 << 16;
constexpr double kExtendedCostRatio = 20;
constexpr std::size_t kFeatureSampleCount = 96;
// An enclosure that exceeds the sampled range by more than this multiple of that range indicates a missed feature.
constexpr double kMaxEnclosureExcess = 4;
// exp, tanh and erf have almost reached their asymptotes this far from 0.
constexpr double kMaxStepDistance = 4;
constexpr double kMaxFloorRatio = 30;

Program compile_factors(FactorizationContext& context, const Factors& factors, const std::vector<int>& variables,
                        Expr addend, bool& has_angle) {
  const PolarForm form = context.make_polar_form(factors);
  has_angle = !form.angle.equals_constant(0);
  Expr support = context.get_graph().make_constant(1);
  for (const auto& [kind, expression, power] : factors) {
    const Op op = expression.get_op();
    if (kind == Factor::Kind::kPower && power > 0 && is_comparison(op)) support = support * expression;
    for (int side = 0; kind == Factor::Kind::kPower && power > 0 && op == Op::max && side < 2; ++side) {
      if (expression.get_operand(side).equals_constant(0)) support = support * call(Op::less, 0, expression);
    }
  }
  return compile_locally(std::array{form.log_modulus, support, form.angle, addend ? addend : form.angle}, variables);
}

bool is_step_function(Op op) {
  return op == Op::exp || op == Op::expm1 || op == Op::tanh || op == Op::erf || op == Op::erfc || op == Op::atan ||
         op == Op::cosh;
}

// The rounding bound is costly. Severe cancellation needs a sum with a rounded function, as in 1 + cos(x), or a
// difference of terms that contain one, as in 1 - erf(x)^2. The logarithms of whole factors do not count.
bool may_cancel(const Program& program) {
  std::vector<bool> is_function_result(program.get_slot_count());
  std::vector<bool> contains_function(is_function_result.size());
  for (int slot = program.get_first_result_slot(); const Program::Instruction& instruction : program.instructions) {
    const auto has_operand_in = [&](const std::vector<bool>& slots) {
      return std::ranges::any_of(program.get_operands(instruction), [&](int operand) { return slots[operand]; });
    };
    const Op op = instruction.op;
    if ((op == Op::add && has_operand_in(is_function_result)) ||
        (op == Op::subtract && has_operand_in(contains_function)))
      return true;
    is_function_result[slot] = op != Op::log && op != Op::divide && get_traits(op).cost > 1;
    contains_function[slot] = is_function_result[slot] || (op != Op::log && has_operand_in(contains_function));
    ++slot;
  }
  return false;
}

// Writes, for `count` consecutive points of the tensor product of `axes`, the element of `nodes` at their index on
// `axis`.
void fill_grid_column(FactorFunction::Columns axes, std::size_t axis, std::span<const double> nodes, std::size_t first,
                      std::size_t count, double* out) {
  std::size_t repeat_count = 1;
  for (const std::span<const double> later_nodes : axes.subspan(axis + 1)) repeat_count *= later_nodes.size();
  for (const std::size_t end = first + count; first < end;) {
    const std::size_t index = first / repeat_count % nodes.size();
    const std::size_t length =
        std::min(repeat_count == 1 ? nodes.size() - index : repeat_count - first % repeat_count, end - first);
    out = repeat_count == 1 ? std::copy_n(&nodes[index], length, out) : std::fill_n(out, length, nodes[index]);
    first += length;
  }
}

// The values of one slot of a program at the sample points.
struct SlotSamples {
  double low = infinity();
  double high = -infinity();
  double min_abs = infinity();
};

std::vector<SlotSamples> sample_slots(const Program& program, std::span<const NodeSet* const> node_sets) {
  std::vector<SlotSamples> samples(program.get_slot_count());
  std::size_t diagonal_count = 0;
  for (const NodeSet* set : node_sets) diagonal_count = std::max(diagonal_count, set->nodes.size());
  ExtendedInterpreter interpreter(program);
  Random random(0, 0);
  std::vector<double> point(node_sets.size());
  // The points are the diagonal of the grid, its corners, and random nodes.
  for (std::size_t k = 0; k < diagonal_count + (point.size() > 1 ? kFeatureSampleCount : 0); ++k) {
    for (std::size_t axis = 0; axis < point.size(); ++axis) {
      double fraction = (static_cast<double>(k) + 0.5) / static_cast<double>(diagonal_count);
      if (const std::size_t corner = k - diagonal_count; k >= diagonal_count)
        fraction =
            corner >> point.size() == 0 ? static_cast<double>(corner >> axis & 1) * (1 - 1e-9) : random.draw_uniform();
      const std::vector<double>& nodes = node_sets[axis]->nodes;
      point[axis] = nodes[static_cast<std::size_t>(fraction * static_cast<double>(nodes.size()))];
    }
    interpreter(point);
    for (int slot = 0; SlotSamples & range : samples) {
      const double value = to_double(interpreter.get_slot(slot++));
      range = {std::min(range.low, value), std::max(range.high, value), std::min(range.min_abs, std::abs(value))};
    }
  }
  return samples;
}

}  // namespace

FactorFunction::FactorFunction(FactorizationContext& context, const Factors& factors, const std::vector<int>& variables,
                               Expr addend)
    : has_addend_(addend),
      program_(compile_factors(context, factors, variables, addend, has_angle_)),
      tape_(program_),
      cost_(program_.get_cost() + 10) {
  for (const int variable : variables) ranges_.push_back(context.get_range(variable));
}

double FactorFunction::copy_outputs(std::span<const double* const> outputs, std::size_t count, Values& values) const {
  double total = 0;
  const auto copy_row = [&](std::vector<double>& array, FactorOutput output) {
    array.insert(array.end(), outputs[output], outputs[output] + count);
    total += std::reduce(outputs[output], outputs[output] + count);
  };
  copy_row(values.log_moduli, kLogModulusOutput);
  if (has_angle_) copy_row(values.angles, kAngleOutput);
  if (has_addend_) copy_row(values.addends, kAddendOutput);
  return total;
}

void FactorFunction::append_outputs(std::span<const double* const> outputs, std::span<const double* const> inputs,
                                    std::size_t count, Values& values, WorkMeter& meter) const {
  const double total = copy_outputs(outputs, count, values);
  // Where the support is 0, a factor is 0, so the logarithm is not finite.
  std::optional<ExtendedInterpreter> interpreter;
  for (std::size_t k = 0; !is_finite(total) && k < count; ++k) {
    std::array<double, kFactorOutputCount> corrected = {-infinity(), 0, 0, 0};
    if (outputs[kSupportOutput][k] != 0) {
      if (is_finite(outputs[kLogModulusOutput][k] + outputs[kAngleOutput][k] + outputs[kAddendOutput][k])) continue;
      meter.add_work(kExtendedCostRatio * cost_);
      if (!interpreter) interpreter.emplace(program_);
      std::array<double, kMaxFactorArity> point{};
      for (std::size_t axis = 0; axis < inputs.size(); ++axis) point.at(axis) = inputs[axis][k];
      (*interpreter)(point);
      for (std::size_t output = 0; output < corrected.size(); ++output)
        corrected[output] = to_double(interpreter->get_output(output));
      if (!(corrected[kLogModulusOutput] < infinity()) || is_nan(corrected[kAngleOutput] + corrected[kAddendOutput]))
        throw UnusableStructure("a factor is infinite or undefined at a node");
    }
    const std::size_t index = values.log_moduli.size() - count + k;
    values.log_moduli[index] = corrected[kLogModulusOutput];
    if (has_angle_) values.angles[index] = corrected[kAngleOutput];
    if (has_addend_) values.addends[index] = corrected[kAddendOutput];
  }
}

// The first `count` values of each input of the tape must be set.
void FactorFunction::run_tape(std::size_t count, Values& values, WorkMeter& meter) {
  meter.add_work(kBatchOverheadWork + cost_ * static_cast<double>(count), count);
  std::array<const double*, kMaxFactorArity> inputs{};
  for (int axis = 0; axis < program_.input_count; ++axis) {
    double* const row = tape_.get_input(axis);
    std::fill(row + count, row + round_up_to_lanes(count), row[0]);
    inputs.at(axis) = row;
  }
  tape_.run(round_up_to_lanes(count));
  const std::array<const double*, kFactorOutputCount> outputs = {tape_.get_output(0), tape_.get_output(1),
                                                                 tape_.get_output(2), tape_.get_output(3)};
  append_outputs(outputs, std::span(inputs).first(program_.input_count), count, values, meter);
}

void FactorFunction::append_values(Columns columns, std::size_t point_count, Values& values, WorkMeter& meter) {
  for (std::size_t first = 0; first < point_count; first += kSimdBlockSize) {
    const std::size_t count = std::min<std::size_t>(kSimdBlockSize, point_count - first);
    for (int axis = 0; const std::span<const double> column : columns) {
      double* const row = tape_.get_input(axis++);
      column.size() == 1 ? std::fill_n(row, count, column[0]) : std::copy_n(&column[first], count, row);
    }
    run_tape(count, values, meter);
  }
}

std::optional<FactorFunction::Values> FactorFunction::evaluate_split_grid(Columns axes, WorkMeter& meter) {
  const std::size_t point_count = axes[0].size() * axes[1].size();
  if (cost_ * static_cast<double>(point_count) < kMinSplitWork) return std::nullopt;
  if (!std::exchange(has_tried_split_, true)) {
    Graph graph;
    SplitProgram program = split_program(inline_program(program_, graph), 2, 1);
    if (program.mixed.get_cost() < kMaxMixedCostFraction * program_.get_cost())
      split_ = std::make_unique<SplitTape>(
          SplitTape{program, {Tape(program.outer), Tape(program.inner)}, Tape(program.mixed)});
  }
  if (!split_) return std::nullopt;
  std::vector<std::pair<std::size_t, std::vector<double>>> columns;  // The axis and the values of each mixed input.
  for (const std::size_t axis : {1, 0}) {
    const Program& program = axis == 1 ? split_->program.inner : split_->program.outer;
    Tape& tape = split_->axis_tapes[axis];
    const std::size_t first_column = columns.size();
    columns.resize(first_column + program.outputs.size(), {axis, {}});
    for (std::size_t first = 0; first < axes[axis].size(); first += kSimdBlockSize) {
      const std::size_t count = std::min<std::size_t>(kSimdBlockSize, axes[axis].size() - first);
      fill_grid_column(axes.subspan(axis, 1), 0, axes[axis], first, round_up_to_lanes(count), tape.get_input(0));
      tape.run(round_up_to_lanes(count));
      for (std::size_t k = 0; k < program.outputs.size(); ++k)
        std::copy_n(tape.get_output(static_cast<int>(k)), count, std::back_inserter(columns[first_column + k].second));
    }
  }
  Values values;
  values.log_moduli.reserve(point_count);
  Tape& tape = split_->mixed_tape;
  meter.add_work((split_->program.mixed.get_cost() + 15) * static_cast<double>(point_count), point_count);
  for (std::size_t first = 0; first < point_count; first += kSimdBlockSize) {
    const std::size_t count = std::min<std::size_t>(kSimdBlockSize, point_count - first);
    for (int input = 0; const auto& [axis, column] : columns)
      fill_grid_column(axes, axis, column, first, round_up_to_lanes(count), tape.get_input(input++));
    tape.run(round_up_to_lanes(count));
    const std::array<const double*, kFactorOutputCount> outputs = {tape.get_output(0), tape.get_output(1),
                                                                   tape.get_output(2), tape.get_output(3)};
    if (!is_finite(copy_outputs(outputs, count, values))) return std::nullopt;
  }
  return values;
}

FactorFunction::Values FactorFunction::evaluate_grid(Columns axes, WorkMeter& meter, Backend* backend) {
  std::size_t point_count = 1;
  for (const std::span<const double> nodes : axes) point_count *= nodes.size();
  Values values;
  values.log_moduli.reserve(point_count);
  if (backend == nullptr || cost_ * static_cast<double>(point_count) < kMinBackendWork) {
    if (std::optional<Values> split_values = axes.size() == 2 ? evaluate_split_grid(axes, meter) : std::nullopt)
      return std::move(*split_values);
    for (std::size_t first = 0; first < point_count; first += kSimdBlockSize) {
      const std::size_t count = std::min<std::size_t>(kSimdBlockSize, point_count - first);
      for (std::size_t axis = 0; axis < axes.size(); ++axis)
        fill_grid_column(axes, axis, axes[axis], first, count, tape_.get_input(static_cast<int>(axis)));
      run_tape(count, values, meter);
    }
    return values;
  }
  if (!evaluator_) {
    const auto integrand = std::make_shared<Integrand>(Integrand{program_, program_});
    integrand->program.unchecked_output_count = kFactorOutputCount;
    evaluator_ = backend->make_batch_evaluator(integrand);
  }
  std::vector<double> points;
  std::vector<double> outputs;
  for (std::size_t first = 0; first < point_count; first += kBackendBatchSize) {
    const std::size_t count = std::min(kBackendBatchSize, point_count - first);
    const auto list_rows = [count](const std::vector<double>& matrix) {
      std::vector<const double*> rows;
      for (std::size_t offset = 0; offset < matrix.size(); offset += count) rows.push_back(&matrix[offset]);
      return rows;
    };
    meter.add_work(cost_ * static_cast<double>(count), count);
    points.resize(axes.size() * count);
    outputs.resize(kFactorOutputCount * count);
    for (std::size_t axis = 0; axis < axes.size(); ++axis)
      fill_grid_column(axes, axis, axes[axis], first, count, &points[axis * count]);
    evaluator_->evaluate(points, outputs, NonFinitePolicy::kReturnNan);
    append_outputs(list_rows(outputs), list_rows(points), count, values, meter);
  }
  return values;
}

double FactorFunction::estimate_cancellation_error(std::span<const double> nodes,
                                                   std::span<const double> log_fractions) const {
  if (!may_cancel(program_)) return 0;
  Graph graph;
  const Program bound =
      compile(make_rounding_bound(inline_program(program_, graph)[kLogModulusOutput], {.has_underflow = false}), 1);
  ExtendedInterpreter interpreter(bound);
  double error = 0;
  for (std::size_t k = 0; k < nodes.size(); ++k)
    error += std::exp(log_fractions[k]) * std::fmin(to_double(interpreter(&nodes[k])), 1);
  return error;
}

// An exponential that is a factor needs no check, since its logarithm is tabulated and shows where it peaks. The others
// are terms of sums, in which they can be narrow or remote without a trace at the nodes.
bool FactorFunction::has_unsampled_feature(std::span<const NodeSet* const> node_sets) const {
  const auto is_uniform_slot = [&](int slot) {
    return slot >= program_.input_count && slot < program_.get_first_result_slot();
  };
  const auto is_bounded_shape = [&](const Program::Instruction& instruction) {
    return is_step_function(instruction.op) || instruction.op == Op::invoke ||
           (instruction.op == Op::pow && is_uniform_slot(instruction.operands[1])) ||
           (instruction.op == Op::divide && is_uniform_slot(instruction.operands[0]));
  };
  if (std::ranges::none_of(program_.instructions, [&](const Program::Instruction& instruction) {
        return is_bounded_shape(instruction) || instruction.op == Op::log || instruction.op == Op::log1p ||
               instruction.op == Op::divide;
      }))
    return false;
  const std::vector<SlotSamples> samples = sample_slots(program_, node_sets);
  std::vector<Interval> windows;
  for (const NodeSet* set : node_sets) windows.push_back(set->window);
  IntervalInterpreter window_bounds(program_);
  IntervalInterpreter domain_bounds(program_);
  window_bounds(windows);
  domain_bounds(ranges_);
  std::vector<bool> has_extremum(samples.size());
  int slot = program_.get_first_result_slot() - 1;
  for (const Program::Instruction& instruction : program_.instructions) {
    const Op op = instruction.op;
    const SlotSamples& value = samples[++slot];
    const std::span<const int> operands = program_.get_operands(instruction);
    has_extremum[slot] = op == Op::square || op == Op::abs || op == Op::cos || op == Op::sin ||
                         std::ranges::any_of(operands, [&](int operand) { return has_extremum[operand]; });
    // A peak whose width comes from a small constant, as in 1 / (x^2 + 1e-12) or 1 / (1 + 1e12 x^2).
    for (std::size_t side = 0; op == Op::add && side < 2; ++side) {
      const double floor = samples[operands[1 - side]].low;
      if (is_uniform_slot(operands[1 - side]) && floor > 0 && window_bounds.get_slot(operands[side]).low == 0 &&
          samples[operands[side]].low > kMaxFloorRatio * floor)
        return true;
    }
    if (!is_bounded_shape(instruction)) continue;
    const SlotSamples& argument = samples[operands[0]];
    if (is_step_function(op) && argument.low < 0 && argument.high > 0 && argument.min_abs > kMaxStepDistance)
      return true;
    if (!domain_bounds.get_slot(slot).is_bounded()) continue;
    const bool is_peak = op == Op::exp && has_extremum[slot];
    const Interval enclosure = (is_peak ? domain_bounds : window_bounds).get_slot(slot);
    const double margin = kMaxEnclosureExcess * (value.high - value.low) + 16 * kEpsilon * value.min_abs + 1e-300;
    if (enclosure.is_bounded() && (enclosure.high > value.high + margin || enclosure.low < value.low - margin))
      return true;
  }
  return false;
}

}  // namespace orthant
