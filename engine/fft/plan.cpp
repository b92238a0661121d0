#include "fft/plan.hpp"

#include <bit>
#include <numeric>

#include "fft/cpu_lines.hpp"
#include "fft/gpu_lines.hpp"

namespace orthant::fft {
namespace {

constexpr std::size_t kMaxSinglePassLength = 256;  // Every GPU transforms a line of this length in one pass.

template <class Real>
std::unique_ptr<SmoothTransform<Real>> make_smooth_transform(Executor& executor, LineLayout layout) {
  return executor.is_gpu() ? make_gpu_line_transform<Real>(executor, layout)
                           : make_cpu_line_transform<Real>(executor, layout);
}

// Returns the smallest of 2^k, 3 * 2^k and 5 * 2^k that can hold the convolution of a line of `length` elements.
std::size_t get_padded_length(std::size_t length) {
  std::size_t min_length = std::bit_ceil(2 * length);
  for (const std::size_t odd_factor : {3, 5})
    min_length = std::min(min_length, odd_factor * std::bit_ceil((2 * length - 2) / odd_factor + 1));
  return min_length;
}

// With jk = (j^2 + k^2 - (k - j)^2) / 2, a transform of any length is a convolution with a chirp (Bluestein).
template <class Real>
class BluesteinTransform : public LineTransform<Real> {
  using C = Complex<Real>;

 public:
  BluesteinTransform(Executor& executor, LineLayout layout)
      : layout_(layout),
        padded_layout_{layout.outer_count, get_padded_length(layout.length), layout.inner_count, true},
        padded_transform_(make_smooth_transform<Real>(executor, padded_layout_)),
        workspace_(executor.make_array<C>(padded_layout_.size())) {
    const RootTable roots(2 * layout.length);
    std::vector<C> chirp(layout.length);
    std::vector<Complex<double>> spectrum(padded_layout_.length);
    for (std::size_t k = 0; k < layout.length; ++k) {
      const Complex<double> root = roots.at<double>(k * k % (2 * layout.length));
      chirp[k] = {static_cast<Real>(root.re), static_cast<Real>(root.im)};
      spectrum[k] = spectrum[k == 0 ? 0 : padded_layout_.length - k] = root.conjugate();
    }
    chirp_ = executor.make_array_from(chirp);
    RunStatistics unused_statistics;
    Executor host(Executor::Kind::kCpu, 1, unused_statistics);
    make_cpu_line_transform<double>(host, {1, padded_layout_.length, 1})->run(spectrum.data(), spectrum.data(), false);
    std::vector<C> rounded_spectrum(spectrum.size());
    for (std::size_t k = 0; k < rounded_spectrum.size(); ++k)
      rounded_spectrum[k] = {static_cast<Real>(spectrum[k].re), static_cast<Real>(spectrum[k].im)};
    spectrum_ = executor.make_array_from(rounded_spectrum);
  }

  // An inverse transform is a forward transform with conjugated input and output. The convolution's inverse transform
  // uses the same identity.
  void run(const C* in, C* out, bool inverse) override {
    const Real sign = inverse ? -1 : 1;
    const auto scale =
        static_cast<Real>(1 / static_cast<double>(padded_layout_.length) / (inverse ? layout_.length : 1));
    const u64 inner_count = layout_.inner_count;
    C* workspace = workspace_.data();
    padded_transform_->run_with_chirp_products(
        {in, workspace, chirp_.data(), layout_.length, padded_layout_.length, inner_count, sign, 1, 1}, {});
    padded_transform_->run_with_chirp_products(
        {workspace, workspace, spectrum_.data(), padded_layout_.length, padded_layout_.length, inner_count, 1, -1,
         scale},
        {workspace, out, chirp_.data(), padded_layout_.length, layout_.length, inner_count, -1, sign, 1});
  }

 private:
  LineLayout layout_;
  LineLayout padded_layout_;
  std::unique_ptr<SmoothTransform<Real>> padded_transform_;
  Array<C> workspace_;
  Array<C> chirp_;
  Array<C> spectrum_;
};

}  // namespace

template <class Real>
Plan<Real>::Plan(Executor& executor, const std::vector<std::size_t>& shape, std::size_t batch_size) {
  const std::size_t size = std::accumulate(shape.begin(), shape.end(), batch_size, std::multiplies());
  std::size_t inner_count = 1;
  for (auto length = shape.rbegin(); length != shape.rend(); inner_count *= *length++) {
    if (*length == 1 && (size > batch_size || !axis_transforms_.empty())) continue;
    const LineLayout layout{size / *length / inner_count, *length, inner_count};
    if (*length > 1 && is_smooth(*length)) {
      axis_transforms_.push_back(make_smooth_transform<Real>(executor, layout));
    } else {
      axis_transforms_.push_back(std::make_unique<BluesteinTransform<Real>>(executor, layout));
    }
  }
}

template <class Real>
double Plan<Real>::estimate_workspace_size(const std::vector<std::size_t>& shape, std::size_t batch_size,
                                           const Executor& executor) {
  constexpr double kMaxStripWidth = 32;
  const bool is_gpu = executor.is_gpu();
  const double size =
      std::accumulate(shape.begin(), shape.end(), static_cast<double>(batch_size), std::multiplies<double>());
  double element_count = 0;
  for (const std::size_t length : shape) {
    const auto line_length = static_cast<double>(is_smooth(length) ? length : get_padded_length(length));
    const double copy_count = (is_smooth(length) ? 0 : 1) + (is_gpu && line_length > kMaxSinglePassLength ? 1 : 0);
    element_count += line_length * (copy_count * size / static_cast<double>(length) + (is_smooth(length) ? 3 : 7));
    // Each thread has two buffers for a strip of lines.
    if (!is_gpu)
      element_count +=
          2 * line_length * std::min(size / static_cast<double>(length), kMaxStripWidth * executor.get_thread_count());
  }
  return element_count;
}

template class Plan<float>;
template class Plan<double>;

}  // namespace orthant::fft
