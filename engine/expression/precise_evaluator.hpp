// Evaluation of a program at one point to a requested accuracy.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "expression/program.hpp"

namespace orthant {

// A value is accurate enough if its error bound is within either tolerance.
struct Accuracy {
  double relative = 0;
  ExtendedFloat absolute = {0, 0};
};

struct PreciseValue {
  ExtendedFloat value;
  ExtendedFloat error_bound;  // Infinite if the error is unknown, or if `value` is not finite.

  [[nodiscard]] bool meets(const Accuracy& accuracy) const;
};

// Evaluates with an extended exponent and the running bound of make_rounding_bound(). While an output misses the
// accuracy, it evaluates again with MPFR at a rising precision. Inputs and uniforms are exact. Tables and users'
// functions are evaluated in doubles. Not thread-safe: each thread needs its own instance.
class PreciseEvaluator {
 public:
  static constexpr int kMaxPrecisionBits = 4096;
  // A result is an ExtendedFloat, so a smaller relative accuracy is raised to this.
  static constexpr double kMinRelativeAccuracy = 2 * kEpsilon;

  // Does not keep a reference to `program`.
  explicit PreciseEvaluator(const Program& program);
  PreciseEvaluator(PreciseEvaluator&&) noexcept;
  PreciseEvaluator& operator=(PreciseEvaluator&&) noexcept;
  ~PreciseEvaluator();

  // Returns one value for each output, valid until the next call. If the accuracy is not reached at kMaxPrecisionBits,
  // `error_bound` says what was reached. Throws Cancelled.
  std::span<const PreciseValue> evaluate(std::span<const ExtendedFloat> point, const Accuracy& accuracy);
  std::span<const PreciseValue> evaluate(std::span<const double> point, const Accuracy& accuracy);

  // Returns the precision that the last call ended with. It is 53 if MPFR was not needed.
  [[nodiscard]] int get_last_precision_bits() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace orthant
