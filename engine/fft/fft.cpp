#include "orthant/fft.hpp"

#include <fmt/format.h>

#include "fft/plan.hpp"

namespace orthant {
namespace {

constexpr double kMaxAxisLength = 1 << 30;
constexpr double kMemoryCheckThresholdBytes = 1e7;

Executor::Kind parse_executor_kind(const std::string& backend) {
  if (backend != "cpu" && backend != "cuda")
    throw InputError(fmt::format("the FFT has no back end '{}'; choose cpu or cuda", backend));
  return backend == "cuda" ? Executor::Kind::kCuda : Executor::Kind::kCpu;
}

template <class Real>
std::size_t get_checked_size(const std::vector<std::size_t>& shape, std::size_t batch_size, const Executor& executor) {
  if (shape.empty() || shape.size() > 3)
    throw InputError(fmt::format("an FFT has one, two or three axes, not {}", shape.size()));
  if (batch_size == 0) throw InputError("an FFT's batch must be at least 1, not 0");
  auto size = static_cast<double>(batch_size);
  for (const std::size_t length : shape) {
    if (length == 0 || static_cast<double>(length) > kMaxAxisLength)
      throw InputError(fmt::format("an FFT's lengths must be from 1 to 2^30, not {}", length));
    size *= static_cast<double>(length);
  }
  if (size > 0x1p40) throw InputError(fmt::format("an FFT takes at most 2^40 numbers, not {:g}", size));
  const double bytes = 2 * sizeof(Real) * fft::Plan<Real>::estimate_workspace_size(shape, batch_size, executor);
  if (bytes > kMemoryCheckThresholdBytes) executor.require_memory(bytes, "this FFT");
  return static_cast<std::size_t>(size);
}

}  // namespace

template <class Real>
struct Fft<Real>::State {
  using KernelComplex = fft::Complex<Real>;

  State(const std::vector<std::size_t>& shape, const FftOptions& options)
      : executor(parse_executor_kind(options.backend), options.thread_count, statistics),
        size(get_checked_size<Real>(shape, options.batch, executor)),
        plan(executor, shape, options.batch) {}

  void run(const Complex* in, Complex* out, bool inverse) {
    plan.run(reinterpret_cast<const KernelComplex*>(in), reinterpret_cast<KernelComplex*>(out), inverse);
  }

  RunStatistics statistics;
  Executor executor;
  std::size_t size;
  fft::Plan<Real> plan;
  Array<Complex> device_buffer;
};

template <class Real>
Fft<Real>::Fft(const std::vector<std::size_t>& shape, const FftOptions& options)
    : state_(std::make_unique<State>(shape, options)) {}
template <class Real>
Fft<Real>::Fft(Fft&& other) noexcept = default;
template <class Real>
Fft<Real>& Fft<Real>::operator=(Fft&& other) noexcept = default;
template <class Real>
Fft<Real>::~Fft() = default;

template <class Real>
void Fft<Real>::forward_on_device(const Complex* in, Complex* out) {
  state_->run(in, out, false);
}

template <class Real>
void Fft<Real>::inverse_on_device(const Complex* in, Complex* out) {
  state_->run(in, out, true);
}

template <class Real>
void Fft<Real>::run(std::span<const Complex> in, std::span<Complex> out, bool is_inverse) {
  State& state = *state_;
  if (in.size() != state.size || out.size() != state.size) {
    throw InputError(
        fmt::format("this FFT takes {} numbers, not {}", state.size, in.size() != state.size ? in.size() : out.size()));
  }
  if (!state.executor.is_gpu()) return state.run(in.data(), out.data(), is_inverse);
  if (state.device_buffer.size() == 0) state.device_buffer = state.executor.template make_array<Complex>(state.size);
  Complex* data = state.device_buffer.data();
  state.executor.upload(data, in.data(), state.size);
  state.run(data, data, is_inverse);
  state.executor.download(out.data(), data, state.size);
}

template class Fft<float>;
template class Fft<double>;

}  // namespace orthant
