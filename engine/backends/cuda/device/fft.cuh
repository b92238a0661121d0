// One Stockham pass of a large radix. A block transforms a few lines of that length, in registers and shared memory.
//
// The generated source defines Real, and:
//   kLength           the length of the whole transform
//   kInnerStride      the distance between its consecutive elements
//   kLineLength       the radix of this pass
//   kSubLength        the length of the sub-transforms that this pass combines
//   kLinesPerBlock    the number of lines in a block
//   kThreadsPerLine   the number of threads for each line
//   kPitch            the distance between lines in shared memory, chosen to avoid bank conflicts
//   kPaddingInterval  the number of elements between padding elements in shared memory
//   kUsesChirp        whether Bluestein's chirp products are applied on load and on store
//   kFineRootCount    the length of the table of the roots of unity with the smallest angles
#pragma once

#include "kernels/butterfly.h"

namespace orthant::fft {

using Value = Complex<Real>;

constexpr u64 kLoadStride = kLength / kLineLength * kInnerStride;
constexpr u64 kStoreStride = kSubLength * kInnerStride;

using Pass = PassArguments<Real>;

ORTHANT_KERNEL Value get_root(const Pass& pass, u32 m) {
  return pass.roots[m % kFineRootCount] * pass.roots[kFineRootCount + m / kFineRootCount];
}

ORTHANT_KERNEL void store_output(const Pass& pass, Value value, u64 outer, u64 offset) {
  constexpr bool kIsFinalPass = kSubLength * kLineLength == kLength;
  if (kUsesChirp && kIsFinalPass && pass.output_chirp.factors != nullptr) {
    const u64 size = pass.output_chirp.out_length * kInnerStride;
    if (offset < size)
      pass.output_chirp.out[outer * size + offset] = pass.output_chirp.apply_chirp(value, offset / kInnerStride);
    return;
  }
  if (kIsFinalPass) value = {value.re * pass.scale, value.im * (pass.scale * pass.sign)};
  pass.out[outer * kLength * kInnerStride + offset] = value;
}

template <int kCompletedLength, int kRadix, int... kRemainingRadices>
ORTHANT_KERNEL void run_stages(const Pass& pass, const Value* twiddles) {
  extern __shared__ Value tile[];
  constexpr bool kIsFirstStage = kCompletedLength == 1;
  constexpr bool kIsLastStage = sizeof...(kRemainingRadices) == 0;
  constexpr int kButterflyCount = kLineLength / kRadix;
  constexpr int kButterfliesPerThread = (kButterflyCount + kThreadsPerLine - 1) / kThreadsPerLine;
  // Threads are mapped to lines so that adjacent threads access adjacent elements of global memory.
  constexpr bool kIsLineInterleaved = (kIsFirstStage ? kLoadStride : kStoreStride) > 1;
  const u32 line_in_block = kIsLineInterleaved ? threadIdx.x % kLinesPerBlock : threadIdx.x / kThreadsPerLine;
  const u32 thread = kIsLineInterleaved ? threadIdx.x / kLinesPerBlock : threadIdx.x % kThreadsPerLine;
  const u64 line = static_cast<u64>(blockIdx.x) * kLinesPerBlock + line_in_block;
  const u64 outer = line / kLoadStride;
  const u64 column = line % kLoadStride;
  const u64 sub_column = column % kStoreStride;
  const auto get_shared = [&](u32 i) -> Value& { return tile[line_in_block * kPitch + i + i / kPaddingInterval]; };
  const auto is_in_range = [&](u32 j) {
    return line < pass.line_count && (kButterflyCount % kThreadsPerLine == 0 || j < kButterflyCount);
  };

  Value x[kButterfliesPerThread][kRadix];
  ORTHANT_UNROLL
  for (int b = 0; b < kButterfliesPerThread; ++b) {
    const u32 j = thread + b * kThreadsPerLine;
    if (!is_in_range(j)) continue;
    ORTHANT_UNROLL
    for (int q = 0; q < kRadix; ++q) {
      const u32 i = j + q * kButterflyCount;
      const u64 offset = column + i * kLoadStride;
      if constexpr (kUsesChirp && kIsFirstStage && kSubLength == 1) {
        x[b][q] = pass.input_chirp.compute_element(outer, offset / kInnerStride, offset % kInnerStride);
      } else {
        x[b][q] = kIsFirstStage ? pass.in[outer * kLength * kInnerStride + offset] : get_shared(i);
        if (kIsFirstStage && kSubLength == 1) x[b][q].im *= pass.sign;
      }
    }
  }
  if (!kIsFirstStage && !kIsLastStage) __syncthreads();
  ORTHANT_UNROLL
  for (int b = 0; b < kButterfliesPerThread; ++b) {
    const u32 j = thread + b * kThreadsPerLine;
    const u32 k = j % kCompletedLength;
    if (!is_in_range(j)) continue;
    if constexpr (!kIsFirstStage) {
      apply_twiddles<kRadix, true>(x[b],
                                   [&](int q) { return twiddles[(q - 1) * get_twiddle_pitch(kCompletedLength) + k]; });
    } else if constexpr (kSubLength > 1) {
      const u32 frequency = sub_column / kInnerStride;
      apply_twiddles<kRadix, true>(x[b], [&](int q) { return get_root(pass, q * kButterflyCount * frequency); });
      const Value common_root = get_root(pass, j * frequency);
      ORTHANT_UNROLL
      for (int q = 0; q < kRadix; ++q) x[b][q] = x[b][q] * common_root;
    }
    apply_butterfly<kRadix>(x[b]);
    ORTHANT_UNROLL
    for (int q = 0; q < kRadix; ++q) {
      const u32 i = (j - k) * kRadix + k + q * kCompletedLength;
      if constexpr (kIsLastStage) {
        store_output(pass, x[b][q], outer, (column - sub_column) * kLineLength + sub_column + i * kStoreStride);
      } else {
        get_shared(i) = x[b][q];
      }
    }
  }
  if constexpr (!kIsLastStage) {
    __syncthreads();
    run_stages<kCompletedLength * kRadix, kRemainingRadices...>(
        pass, twiddles + (kRadix - 1) * get_twiddle_pitch(kCompletedLength));
  }
}

}  // namespace orthant::fft
