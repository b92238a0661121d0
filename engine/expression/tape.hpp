// Evaluates a program over a block of points at a time, in a workspace that is small enough to stay in cache.
#pragma once

#include <climits>
#include <span>
#include <vector>

#include "core/aligned_allocator.hpp"
#include "expression/program.hpp"
#include "expression/simd.hpp"

namespace orthant {

// Not thread-safe: each thread needs its own copy. For floats, opaque functions are still called with doubles.
template <class Real>
class BasicTape {
 public:
  // Inputs from index `first_broadcast_input` on have one value for the whole block, set by broadcast(). run()
  // preserves the input rows.
  explicit BasicTape(const Program& program, int first_broadcast_input = INT_MAX);

  [[nodiscard]] Real* get_input(int i) { return get_row(input_offsets_[i]); }
  void broadcast(int i, Real value);
  // `count` must be a multiple of kSimdLaneCount, and at most kSimdBlockSize, both times kValuesPerDouble.
  void run(int count);
  [[nodiscard]] Real* get_output(int i) { return get_row(output_offsets_[i]); }

 private:
  struct Call {
    int next_instruction;
    std::shared_ptr<const OpaqueFunction> function;
    OpaqueFunction::Evaluator evaluate;
    std::vector<int> argument_offsets;  // Offsets of rows in `workspace_`.
    int out;
  };

  [[nodiscard]] Real* get_row(int offset) { return workspace_.data() + kValuesPerDouble<Real> * offset; }
  void fill_broadcast_row(int offset, Real value) {
    std::fill_n(get_row(offset), kValuesPerDouble<Real> * kSimdLaneCount, value);
  }
  void run_call(const Call& call, int count);

  std::vector<Call> calls_;
  AlignedDoubleVector widened_rows_;  // The arguments of a call, if they are floats, and its result.
  std::vector<const double*> argument_rows_;
  const SamplingLoops<Real>* loops_ = &get_sampling_loops<Real>();
  std::vector<TapeInstruction> instructions_;
  std::vector<int> input_offsets_;
  std::vector<int> output_offsets_;
  AlignedVector<Real> workspace_;
};

using Tape = BasicTape<double>;

constexpr int round_up_to_lanes(std::size_t count) {
  return static_cast<int>((count + kSimdLaneCount - 1) / kSimdLaneCount * kSimdLaneCount);
}

}  // namespace orthant
