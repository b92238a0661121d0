#include "expression/adaptive_precision.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "expression/differentiate.hpp"
#include "expression/fingerprint.hpp"
#include "expression/precise_evaluator.hpp"
#include "expression/rounding_bound.hpp"
#include "expression/singularities.hpp"
#include "expression/tape.hpp"
#include "orthant/errors.hpp"

namespace orthant {
namespace {

// The cost of a sample with MPFR is several hundred times that in doubles, and the share of such samples is unknown.
// This factor keeps steps short when all need it.
constexpr double kCostFactor = 100;

// The state of one thread.
class AdaptiveEvaluator {
 public:
  AdaptiveEvaluator(const Program& program, const Program& bounded_program, Accuracy accuracy)
      : program_(&program), tape_(bounded_program), accuracy_(accuracy), point_(program.input_count) {}
  // std::function needs a copy constructor. The PreciseEvaluator is created again on demand.
  AdaptiveEvaluator(const AdaptiveEvaluator& other)
      : program_(other.program_), tape_(other.tape_), accuracy_(other.accuracy_), point_(other.point_) {}
  AdaptiveEvaluator& operator=(const AdaptiveEvaluator&) = delete;

  void operator()(std::span<const double* const> arguments, std::span<double> out) {
    // An error below the smallest normal number does not show in a double.
    const double absolute_tolerance = std::max(to_double(accuracy_.absolute), std::numeric_limits<double>::min());
    for (std::size_t start = 0; start < out.size(); start += kSimdBlockSize) {
      const std::size_t count = std::min<std::size_t>(kSimdBlockSize, out.size() - start);
      for (int k = 0; k < program_->input_count; ++k) {
        double* end = std::copy_n(arguments[k] + start, count, tape_.get_input(k));
        std::fill(end, end + round_up_to_lanes(count) - count, end[-1]);
      }
      tape_.run(round_up_to_lanes(count));
      for (std::size_t i = 0; i < count; ++i) {
        const double value = out[start + i] = tape_.get_output(0)[i];
        if (is_finite(value) &&
            tape_.get_output(1)[i] <= std::max(absolute_tolerance, accuracy_.relative * std::abs(value)))
          continue;
        for (int k = 0; k < program_->input_count; ++k) point_[k] = to_extended(tape_.get_input(k)[i]);
        out[start + i] = to_double(evaluate_point(point_, to_extended(absolute_tolerance)));
      }
    }
  }

  ExtendedFloat evaluate_point(std::span<const ExtendedFloat> point, ExtendedFloat absolute_tolerance) const {
    if (!precise_evaluator_) precise_evaluator_.emplace(*program_);
    const auto [value, bound] = precise_evaluator_->evaluate(point, {accuracy_.relative, absolute_tolerance}).front();
    const bool is_noise = precise_evaluator_->get_last_precision_bits() == PreciseEvaluator::kMaxPrecisionBits &&
                          is_finite(bound.mantissa) && op::compare(op::abs(value), bound) < 0;
    return is_noise ? ExtendedFloat{0, 0} : value;
  }

 private:
  const Program* program_;
  Tape tape_;
  Accuracy accuracy_;
  std::vector<ExtendedFloat> point_;
  mutable std::optional<PreciseEvaluator> precise_evaluator_;
};

class AdaptivePrecisionFunction final : public OpaqueFunction {
 public:
  AdaptivePrecisionFunction(Expr f, std::span<const Expr> inputs, Accuracy accuracy)
      : program_(compile(std::span(&f, 1), inputs)),
        bounded_program_(compile(std::array{f, make_rounding_bound(f)}, inputs)),
        accuracy_(accuracy) {}

  [[nodiscard]] std::string get_name() const override { return "precise"; }
  [[nodiscard]] double get_cost() const override { return kCostFactor * bounded_program_.get_cost(); }
  [[nodiscard]] Evaluator make_evaluator() const override {
    return AdaptiveEvaluator(program_, bounded_program_, accuracy_);
  }
  [[nodiscard]] ExtendedFloat evaluate_extended(std::span<const ExtendedFloat> arguments,
                                                const Evaluator& evaluate) const override {
    return evaluate.target<AdaptiveEvaluator>()->evaluate_point(arguments, accuracy_.absolute);
  }

  [[nodiscard]] std::uint64_t get_fingerprint() const override {
    return Fingerprint()
        .add(program_)
        .add(to_bits(accuracy_.relative))
        .add(to_bits(to_double(accuracy_.absolute)))
        .get_value();
  }

  [[nodiscard]] std::shared_ptr<const OpaqueFunction> make_derivative(std::size_t argument) const override {
    Graph graph;
    std::vector<Expr> inputs;
    for (int k = 0; k < program_.input_count; ++k) inputs.push_back(graph.make_input(k));
    const Expr derivative = differentiate(inline_program(program_, graph, inputs).front(), static_cast<int>(argument));
    return std::make_shared<AdaptivePrecisionFunction>(derivative, inputs, accuracy_);
  }

  [[nodiscard]] Interval compute_bounds(std::span<const Interval> arguments) const override {
    return make_bounds_evaluator()(arguments);
  }
  [[nodiscard]] BoundsEvaluator make_bounds_evaluator() const override { return IntervalInterpreter(program_); }
  [[nodiscard]] Smoothness get_smoothness(std::span<const Interval> arguments) const override {
    return classify_smoothness(program_, arguments);
  }

  [[nodiscard]] bool is_host_only() const override { return true; }
  [[nodiscard]] CallKind get_call_kind() const override { reject_device(); }
  [[nodiscard]] std::string generate_device_source(const std::string& /*name*/) const override { reject_device(); }

 private:
  [[noreturn]] static void reject_device() {
    throw InputError("evaluation in higher precision runs on the cpu back end only");
  }

  Program program_;
  Program bounded_program_;  // Its outputs are the value and its rounding bound.
  Accuracy accuracy_;
};

}  // namespace

std::vector<Expr> wrap_in_adaptive_precision(std::span<const Expr> outputs, int dimension, double relative_tolerance,
                                             double absolute_tolerance) {
  const Accuracy accuracy{std::max(relative_tolerance, PreciseEvaluator::kMinRelativeAccuracy),
                          to_extended(absolute_tolerance)};
  std::vector<Expr> wrapped;
  for (const Expr output : outputs) {
    Graph& graph = output.get_graph();
    std::vector<Expr> inputs;
    for (int variable = 0; variable < dimension; ++variable) {
      if (output.get_variables().contains(variable)) inputs.push_back(graph.make_input(variable));
    }
    wrapped.push_back(
        inputs.empty() ? output
                       : graph.invoke(std::make_shared<AdaptivePrecisionFunction>(output, inputs, accuracy), inputs));
  }
  return wrapped;
}

}  // namespace orthant
