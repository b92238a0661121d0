// Compiled once for each instruction set. It must not use inline functions with external linkage, because the linker
// could select this copy for a CPU that cannot run it.
#include <utility>

#include "expression/vectors.hpp"
#include "fft/simd_stages.hpp"

namespace orthant::fft {
namespace {

// A SIMD vector of kCount complex numbers, with real and imaginary components interleaved.
template <class Real, int kCount>
struct PackedComplex {
  using Scalar = Real;
  using Components = Vector<Real, 2 * kCount>;
  static constexpr auto kIndices = std::make_integer_sequence<int, 2 * kCount>();

  Components components;

  // Component i of the result is component kSourceIndex(i) of the concatenation of `a` and `b`.
  template <auto kSourceIndex, int... kI>
  ORTHANT_INLINE static Components shuffle(Components a, Components b, std::integer_sequence<int, kI...> /*indices*/) {
    return __builtin_shufflevector(a, b, kSourceIndex(kI)...);
  }
  template <auto kSourceIndex>
  ORTHANT_INLINE Components permute() const {
    return shuffle<kSourceIndex>(components, components, kIndices);
  }
  template <int... kI>
  ORTHANT_INLINE static PackedComplex broadcast(Complex<Real> z, std::integer_sequence<int, kI...> /*indices*/) {
    return {Components{(kI % 2 == 0 ? z.re : z.im)...}};
  }
  ORTHANT_INLINE static PackedComplex broadcast(Complex<Real> z) { return broadcast(z, kIndices); }
  ORTHANT_INLINE static PackedComplex load(const void* source) {
    PackedComplex packed;
    __builtin_memcpy(&packed.components, source, sizeof(Components));
    return packed;
  }
  ORTHANT_INLINE void store(Complex<Real>* destination) const {
    __builtin_memcpy(static_cast<void*>(destination), &components, sizeof(Components));
  }

  static constexpr int get_swapped_index(int i) { return i ^ 1; }
  static constexpr int get_real_index(int i) { return i & ~1; }
  static constexpr int get_imaginary_index(int i) { return i | 1; }
  static constexpr int get_interleave_low_index(int i) { return i / 4 * 2 + i % 2 + i / 2 % 2 * 2 * kCount; }
  static constexpr int get_interleave_high_index(int i) { return get_interleave_low_index(i) + kCount; }

  ORTHANT_INLINE PackedComplex operator+(PackedComplex b) const { return {components + b.components}; }
  ORTHANT_INLINE PackedComplex operator-(PackedComplex b) const { return {components - b.components}; }
  ORTHANT_INLINE PackedComplex operator*(Real factor) const { return {components * factor}; }
  ORTHANT_INLINE PackedComplex multiply_by_minus_i() const {
    return {permute<get_swapped_index>() * broadcast({1, -1}).components};
  }

  // A multiplier whose real and imaginary parts are each duplicated into both components of every complex number.
  struct SplitFactor {
    Components real;
    Components imaginary;
  };
  ORTHANT_INLINE SplitFactor to_split_factor() const {
    return {permute<get_real_index>(), permute<get_imaginary_index>()};
  }
  // May read one scalar past the kCount complex numbers at `source`.
  ORTHANT_INLINE static SplitFactor load_split_factor(const Complex<Real>* source) {
    if constexpr (requires { duplicate_even_lanes(Components{}); }) {
      return {duplicate_even_lanes(load(source).components), duplicate_even_lanes(load(&source->im).components)};
    } else {
      return load(source).to_split_factor();
    }
  }
  ORTHANT_INLINE PackedComplex operator*(PackedComplex b) const { return *this * b.to_split_factor(); }
  ORTHANT_INLINE PackedComplex operator*(SplitFactor b) const {
    const Components cross_terms = permute<get_swapped_index>() * b.imaginary;
    const Components real = b.real;
    if constexpr (requires { multiply_subtract_add(components, real, cross_terms); }) {
      return {multiply_subtract_add(components, real, cross_terms)};
    } else {
      return {components * real + cross_terms * broadcast({-1, 1}).components};
    }
  }
};

template <class Real>
constexpr int kLaneCount = kVectorBytes / sizeof(Complex<Real>);

// Stores the kRadix outputs of each lane's butterfly contiguously.
template <int kRadix, class Real, int kCount>
ORTHANT_INLINE void store_by_lane(PackedComplex<Real, kCount>* x, Complex<Real>* out) {
  using P = PackedComplex<Real, kCount>;
  if constexpr (kCount > 1 && kRadix % kCount == 0) {
    // Transpose each kCount x kCount block by interleaving its halves log2(kCount) times.
    ORTHANT_UNROLL_FULLY
    for (int q = 0; q < kRadix; q += kCount) {
      ORTHANT_UNROLL_FULLY
      for (int round = 1; round < kCount; round *= 2) {
        P interleaved[kCount];
        ORTHANT_UNROLL_FULLY
        for (int i = 0; i < kCount / 2; ++i) {
          const auto low = x[q + i].components;
          const auto high = x[q + i + kCount / 2].components;
          interleaved[2 * i] = {P::template shuffle<P::get_interleave_low_index>(low, high, P::kIndices)};
          interleaved[2 * i + 1] = {P::template shuffle<P::get_interleave_high_index>(low, high, P::kIndices)};
        }
        ORTHANT_UNROLL_FULLY
        for (int i = 0; i < kCount; ++i) x[q + i] = interleaved[i];
      }
      ORTHANT_UNROLL_FULLY
      for (int lane = 0; lane < kCount; ++lane) x[q + lane].store(out + lane * kRadix + q);
    }
  } else {
    ORTHANT_UNROLL_FULLY
    for (int i = 0; i < kRadix; ++i) {
      ORTHANT_UNROLL_FULLY
      for (int lane = 0; lane < kCount; ++lane)
        out[lane * kRadix + i] = {x[i].components[2 * lane], x[i].components[2 * lane + 1]};
    }
  }
}

template <int kRadix, class P, class Real>
ORTHANT_INLINE void load(P* x, const Complex<Real>* in, u64 stride) {
  ORTHANT_UNROLL_FULLY
  for (int q = 0; q < kRadix; ++q) x[q] = P::load(in + q * stride);
}

template <int kRadix, class P, class Real>
ORTHANT_INLINE void store(const P* x, Complex<Real>* out, u64 stride) {
  ORTHANT_UNROLL_FULLY
  for (int q = 0; q < kRadix; ++q) x[q].store(out + q * stride);
}

// Calls body(PackedComplex{}, i) for each full vector in [0, count), and then for each remaining element.
template <class Real, class Body>
ORTHANT_INLINE void for_each_vector(u64 count, const Body& body) {
  u64 i = 0;
  for (; i + kLaneCount<Real> <= count; i += kLaneCount<Real>) body(PackedComplex<Real, kLaneCount<Real>>{}, i);
  if constexpr (kLaneCount<Real> > 1) {
    for (; i < count; ++i) body(PackedComplex<Real, 1>{}, i);
  }
}

template <class Real, int kRadix>
void run_first_row_stage(const Stage<Real>& stage, const Complex<Real>* in, Complex<Real>* out) {
  const u64 group_count = stage.group_count;
  for_each_vector<Real>(group_count, [=]<class P>(P, u64 j) ORTHANT_INLINE_LAMBDA {
    P x[kRadix];
    load<kRadix>(x, in + j, group_count);
    apply_butterfly<kRadix>(x);
    store_by_lane<kRadix>(x, out + j * kRadix);
  });
}

template <class Real, int kRadix, bool kMinimizeLoads>
void run_later_row_stage(const Stage<Real>& stage, const Complex<Real>* in, Complex<Real>* out) {
  const auto [radix, sub_length, group_count, table] = stage;
  for (u64 group = 0; group < group_count; ++group, in += sub_length, out += sub_length * kRadix) {
    for_each_vector<Real>(sub_length, [=, length = sub_length, stride = sub_length * group_count,
                                       twiddles = table]<class P>(P, u64 k) ORTHANT_INLINE_LAMBDA {
      P x[kRadix];
      load<kRadix>(x, in + k, stride);
      apply_twiddles<kRadix, kMinimizeLoads>(x, [=](int q) ORTHANT_INLINE_LAMBDA {
        const Complex<Real>* address = twiddles + (q - 1) * get_twiddle_pitch(length) + k;
        if constexpr (kMinimizeLoads) {
          return P::load(address);
        } else {
          return P::load_split_factor(address);
        }
      });
      apply_butterfly<kRadix>(x);
      store<kRadix>(x, out + k, length);
    });
  }
}

template <class Real, int kRadix>
void run_column_stage(const Stage<Real>& stage, const Complex<Real>* in, Complex<Real>* out, ColumnLayout columns) {
  const u64 sub_length = stage.sub_length;
  const u64 in_stride = sub_length * stage.group_count * columns.in_pitch;
  for (u64 group = 0; group < stage.group_count; ++group) {
    for (u64 k = 0; k < sub_length; ++k) {
      const Complex<Real>* source = in + (group * sub_length + k) * columns.in_pitch;
      Complex<Real>* destination = out + (group * sub_length * kRadix + k) * columns.out_pitch;
      const Complex<Real>* twiddles = stage.twiddles + k;
      for_each_vector<Real>(columns.width, [=]<class P>(P, u64 column) ORTHANT_INLINE_LAMBDA {
        P x[kRadix];
        load<kRadix>(x, source + column, in_stride);
        if (k > 0)
          apply_twiddles<kRadix, false>(x, [=](int q) ORTHANT_INLINE_LAMBDA {
            const Complex<Real> w = twiddles[(q - 1) * get_twiddle_pitch(sub_length)];
            return typename P::SplitFactor{w.re - typename P::Components{}, w.im - typename P::Components{}};
          });
        apply_butterfly<kRadix>(x);
        store<kRadix>(x, destination + column, sub_length * columns.out_pitch);
      });
    }
  }
}

template <class Real>
void reverse_and_scale(Complex<Real>* data, u64 length, ColumnLayout columns) {
  const Real scale = Real{1} / static_cast<Real>(length);
  for (u64 k = 0; 2 * k <= length; ++k) {
    Complex<Real>* low = data + k * columns.out_pitch;
    Complex<Real>* high = data + (k == 0 ? 0 : length - k) * columns.out_pitch;
    for_each_vector<Real>(columns.width, [=]<class P>(P, u64 column) ORTHANT_INLINE_LAMBDA {
      const P first = P::load(low + column) * scale;
      (P::load(high + column) * scale).store(low + column);
      first.store(high + column);
    });
  }
}

template <class Selector>
auto dispatch_radix(int radix, const Selector& selector) {
  switch (radix) {
    case 2: return selector.template operator()<2>();
    case 3: return selector.template operator()<3>();
    case 4: return selector.template operator()<4>();
    case 5: return selector.template operator()<5>();
    case 7: return selector.template operator()<7>();
    default: return selector.template operator()<8>();
  }
}

template <class Real>
constexpr StageKernels<Real> make_stage_kernels() {
  constexpr u64 kMaxCachedTwiddleCount = 1024;
  return {[](const Stage<Real>& stage) {
            return dispatch_radix(stage.radix, [&]<int kRadix>() {
              if (stage.sub_length == 1) return &run_first_row_stage<Real, kRadix>;
              return stage.sub_length * kRadix > kMaxCachedTwiddleCount
                         ? &run_later_row_stage<Real, kRadix, (kRadix > 5)>
                         : &run_later_row_stage<Real, kRadix, false>;
            });
          },
          [](const Stage<Real>& stage) {
            return dispatch_radix(stage.radix, []<int kRadix>() { return &run_column_stage<Real, kRadix>; });
          },
          reverse_and_scale<Real>};
}

}  // namespace

namespace ORTHANT_INSTRUCTION_SET {
extern const FftKernels loops = {make_stage_kernels<float>(), make_stage_kernels<double>()};
}

}  // namespace orthant::fft
