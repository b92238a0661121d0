// CPU kernels for one Stockham stage. They are compiled once for each instruction set.
#pragma once

#include "kernels/butterfly.h"

namespace orthant::fft {

// A stage combines `radix` transforms of length `sub_length` into one, in each of `group_count` groups.
template <class Real>
struct Stage {
  int radix;
  u64 sub_length;
  u64 group_count;
  const Complex<Real>* twiddles;
};

// Describes `width` interleaved lines: element i of line c is at [i * pitch + c].
struct ColumnLayout {
  u64 width;
  u64 in_pitch;
  u64 out_pitch;
};

template <class Real>
struct StageKernels {
  using RowKernel = void (*)(const Stage<Real>&, const Complex<Real>* in, Complex<Real>* out);
  using ColumnKernel = void (*)(const Stage<Real>&, const Complex<Real>* in, Complex<Real>* out, ColumnLayout columns);

  RowKernel (*select_row_kernel)(const Stage<Real>&);
  ColumnKernel (*select_column_kernel)(const Stage<Real>&);
  // Turns a forward transform into the inverse: x_k <- x_(-k) / length.
  void (*reverse_and_scale)(Complex<Real>* data, u64 length, ColumnLayout columns);
};

struct FftKernels {
  StageKernels<float> single_precision;
  StageKernels<double> double_precision;
};

}  // namespace orthant::fft
