// Factorization of a transform length into stages, and the twiddle factors of the stages.
#pragma once

#include <vector>

#include "kernels/butterfly.h"

namespace orthant::fft {

// Describes outer_count * inner_count lines of `length` elements. The stride within a line is `inner_count`.
struct LineLayout {
  std::size_t outer_count;
  std::size_t length;
  std::size_t inner_count;
  bool is_chirped = false;  // If true, the lines are transformed only by SmoothTransform::run_with_chirp_products().

  [[nodiscard]] std::size_t size() const { return outer_count * length * inner_count; }
};

// Returns whether `length` has no prime factor above 7.
bool is_smooth(std::size_t length);
// Factors a smooth `length` into nearly equal powers of two up to `max_radix`, followed by its factors 7, 5 and 3.
std::vector<int> factor_into_radices(std::size_t length, int max_radix);

// Computes exp(-2 pi i m / n) in extended precision, from two tables of about sqrt(n) entries each.
class RootTable {
 public:
  explicit RootTable(std::size_t n);

  [[nodiscard]] std::size_t get_fine_count() const { return fine_.size(); }
  template <class Real>
  [[nodiscard]] Complex<Real> at(std::size_t m) const {
    const Complex<long double> root = fine_[m & (get_fine_count() - 1)] * coarse_[m >> fine_bits_];
    return {static_cast<Real>(root.re), static_cast<Real>(root.im)};
  }

 private:
  int fine_bits_;
  std::vector<Complex<long double>> fine_;
  std::vector<Complex<long double>> coarse_;
};

// Returns the twiddle factors of all stages, concatenated. A stage has one row, padded to the twiddle pitch, for each 0
// < q < radix. Element k of the row is exp(-2 pi i q k / (sub_length radix)).
template <class Real>
std::vector<Complex<Real>> make_twiddles(const std::vector<int>& radices) {
  std::vector<Complex<Real>> table;
  std::size_t sub_length = 1;
  for (const int radix : radices) {
    const RootTable roots(sub_length * radix);
    const std::size_t offset = table.size();
    table.resize(offset + (radix - 1) * get_twiddle_pitch(sub_length));
    for (std::size_t q = 1; q < static_cast<std::size_t>(radix); ++q) {
      for (std::size_t k = 0; k < sub_length; ++k)
        table[offset + (q - 1) * get_twiddle_pitch(sub_length) + k] = roots.at<Real>(q * k);
    }
    sub_length *= radix;
  }
  table.emplace_back();  // Padding, because a vector load may read past the last factor.
  return table;
}

// Transforms the lines of a LineLayout on one executor. `in` may equal `out`. The inverse divides by the line length.
template <class Real>
class LineTransform {
 public:
  virtual ~LineTransform() = default;
  virtual void run(const Complex<Real>* in, Complex<Real>* out, bool inverse) = 0;
};

template <class Real>
class SmoothTransform : public LineTransform<Real> {
 public:
  // Applies `input_chirp`, transforms its output forward in place, and then applies `output_chirp` if that has factors.
  virtual void run_with_chirp_products(const ChirpProduct<Real>& input_chirp,
                                       const ChirpProduct<Real>& output_chirp) = 0;
};

// Stockham passes alternate between two buffers. The last pass reads and writes the same indices, so it can run in
// place and always writes to `out`.
constexpr bool writes_scratch(std::size_t pass, std::size_t pass_count) {
  return pass % 2 == 0 && pass + 1 < pass_count;
}

}  // namespace orthant::fft
