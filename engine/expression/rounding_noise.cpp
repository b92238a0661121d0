#include "expression/rounding_noise.hpp"

#include <cmath>

#include "kernels/sampling.h"

namespace orthant {

std::vector<ExtendedFloat> evaluate_with_rounding_noise(const Program& program, std::span<const ExtendedFloat> inputs,
                                                        double noise, u32 point) {
  ExtendedInterpreter interpreter(program);
  interpreter(inputs, [&](const Program::Instruction& instruction, int slot, ExtendedFloat& value) {
    const Op op = instruction.op;
    if (op != Op::invoke && op != Op::abs && op != Op::negate && get_traits(op).error_ulps == 0) return;
    // An opaque function or a special function accumulates many rounding errors.
    const double noise_factor = op == Op::invoke
                                    ? std::sqrt(program.calls[instruction.call_index].function->get_cost()) / 4
                                    : (is_special(op) ? 8 : 1);
    value = op::multiply(
        value, to_extended(1 + noise * noise_factor *
                                   (2 * to_unit_interval(philox({static_cast<u32>(slot), point, 1, 0}, 0).a) - 1)));
  });
  std::vector<ExtendedFloat> outputs(program.outputs.size());
  for (std::size_t k = 0; k < outputs.size(); ++k) outputs[k] = interpreter.get_output(k);
  return outputs;
}

double estimate_rounding_amplification(int point_count,
                                       const std::function<double(double noise, u32 point)>& evaluate) {
  constexpr double kNoise = 0x1p-46;
  double abs_difference_sum = 0;
  double abs_sum = 0;
  for (int point = 0; point < point_count; ++point) {
    const double exact = evaluate(0, point);
    const double noisy = evaluate(kNoise, point);
    if (!is_finite(exact - noisy)) continue;
    abs_difference_sum += std::abs(exact - noisy);
    abs_sum += std::abs(exact);
  }
  return abs_sum > 0 ? abs_difference_sum / abs_sum / kNoise : 0;
}

}  // namespace orthant
