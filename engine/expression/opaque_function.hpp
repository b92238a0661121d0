// A function that is a single node of the expression graph: a loop over data, a table lookup, or a library user's
// function.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/bytecode.h"

namespace orthant {

struct Interval;
struct Program;

// Instances are immutable, so any thread may use them.
class OpaqueFunction {
 public:
  // Reads one row of values per argument and writes the row `out`, which may alias an argument. Each thread needs its
  // own Evaluator.
  using Evaluator = std::function<void(std::span<const double* const> arguments, std::span<double> out)>;
  // Like compute_bounds(), but allocates no memory after its first call. Each thread needs its own.
  using BoundsEvaluator = std::function<Interval(std::span<const Interval> arguments)>;
  enum class Smoothness { kSmooth, kKinked, kDiscontinuous };

  OpaqueFunction() = default;
  OpaqueFunction(const OpaqueFunction&) = delete;
  OpaqueFunction& operator=(const OpaqueFunction&) = delete;
  virtual ~OpaqueFunction() = default;

  // Returns the name that the user wrote, for messages.
  [[nodiscard]] virtual std::string get_name() const = 0;
  // Returns the cost of one call, in units of Program::get_cost().
  [[nodiscard]] virtual double get_cost() const = 0;
  [[nodiscard]] virtual Evaluator make_evaluator() const = 0;
  // The default implementation converts `arguments` to doubles and calls `evaluate`.
  [[nodiscard]] virtual ExtendedFloat evaluate_extended(std::span<const ExtendedFloat> arguments,
                                                        const Evaluator& evaluate) const;

  // Returns a hash of the function's definition that is the same in every process. The default implementation hashes
  // get_call_kind(), data() and get_body().
  [[nodiscard]] virtual std::uint64_t get_fingerprint() const;
  // Returns the partial derivative with respect to `argument`, or null if it has no closed form.
  [[nodiscard]] virtual std::shared_ptr<const OpaqueFunction> make_derivative(std::size_t argument) const;

  // Returns bounds on the value for arguments in the given intervals. The integrand analysis uses this and the
  // following queries.
  [[nodiscard]] virtual Interval compute_bounds(std::span<const Interval> arguments) const;
  [[nodiscard]] virtual BoundsEvaluator make_bounds_evaluator() const;
  // Returns the smoothness over the given intervals, ignoring the knots.
  [[nodiscard]] virtual Smoothness get_smoothness(std::span<const Interval> arguments) const = 0;
  // Returns the values of an argument at which the function is not smooth, the most significant first.
  [[nodiscard]] virtual std::vector<double> find_knots(std::size_t /*argument*/, Interval /*range*/) const;
  // A narrow peak or dip along one argument. find_narrow_extrema() returns them in order of decreasing height.
  struct NarrowExtremum {
    double center;
    double half_width;
  };
  [[nodiscard]] virtual std::vector<NarrowExtremum> find_narrow_extrema(std::size_t /*argument*/) const { return {}; }
  // Returns the interval of `argument` outside which the function is undefined.
  [[nodiscard]] virtual Interval get_domain(std::size_t argument) const;
  // Returns the domain as text, or an empty string if it is unrestricted.
  [[nodiscard]] virtual std::string describe_domain() const { return {}; }

  // Returns true if only the cpu back end can evaluate the function. The members below then do not apply.
  [[nodiscard]] virtual bool is_host_only() const { return false; }
  // On a device, the `data` parameter holds the data address of each opaque function that get_body() calls, followed by
  // data().
  [[nodiscard]] virtual std::span<const double> data() const { return {}; }
  [[nodiscard]] virtual const Program* get_body() const { return nullptr; }
  // Returns the bytecode instruction kind that evaluates the function. In bytecode, `data` is data() alone.
  [[nodiscard]] virtual CallKind get_call_kind() const = 0;
  // Defines `double name(const double* data, const double* in)`. Opaque function k of get_body() is already defined as
  // name_k.
  [[nodiscard]] virtual std::string generate_device_source(const std::string& name) const = 0;
  // Defines the ExtendedFloat overload for `argument_count` arguments. It must follow the double overload.
  [[nodiscard]] virtual std::string generate_extended_device_source(const std::string& name,
                                                                    std::size_t argument_count) const;
  // Returns the source that must precede those definitions, at global scope.
  [[nodiscard]] virtual std::string get_device_preamble() const { return {}; }
};

}  // namespace orthant
