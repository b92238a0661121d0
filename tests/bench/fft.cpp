// Compares the FFT with FFTW on one core, or with cuFFT.
//   orthant-fft-bench cpu|cuda [float] [SHAPE...]   a SHAPE is written as 1000 or 64x64
#include "orthant/fft.hpp"

#include <dlfcn.h>
#include <fftw3.h>
#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <sstream>

#include "backends/executor.hpp"
#include "primitives/random.hpp"

namespace {

using namespace orthant;
using Shape = std::vector<int>;

constexpr std::size_t kGpuBytes = std::size_t{1} << 31;

// Runs the two `candidates` alternately, and returns the median time of each in seconds.
std::array<double, 2> compare_timings(const std::array<std::function<void()>, 2>& candidates,
                                      std::size_t repeat_count) {
  std::array<std::vector<double>, 2> times;
  for (int round = 0; round < 2 * 11; ++round) {
    const Stopwatch stopwatch;
    for (std::size_t k = 0; k < repeat_count; ++k) candidates[round % 2]();
    times[round % 2].push_back(stopwatch.get_elapsed_seconds() / static_cast<double>(repeat_count));
  }
  for (auto& samples : times) std::ranges::sort(samples);
  return {times[0][5], times[1][5]};
}

template <class Real>
Array<std::complex<Real>> make_random_array(Executor& executor, std::size_t size) {
  Random random(1, 0);
  std::vector<std::complex<Real>> values(std::min<std::size_t>(size, 1 << 22));
  for (auto& x : values)
    x = {static_cast<Real>(random.draw_uniform() - 0.5), static_cast<Real>(random.draw_uniform() - 0.5)};
  const auto array = executor.make_array<std::complex<Real>>(size);
  for (std::size_t offset = 0; offset < size; offset += values.size())
    executor.upload(array.data() + offset, values.data(), std::min(values.size(), size - offset));
  return array;
}

template <class Real>
void compare_with_fftw(Shape shape, std::size_t size) {
  RunStatistics statistics;
  Executor host(Executor::Kind::kCpu, 1, statistics);
  const auto in = host.make_array<std::complex<Real>>(size);
  const auto out = host.make_array<std::complex<Real>>(size);
  const int rank = static_cast<int>(shape.size());
  std::function<void()> run_peer;
  if constexpr (std::is_same_v<Real, float>) {
    run_peer = std::bind_front(
        fftwf_execute, fftwf_plan_dft(rank, shape.data(), reinterpret_cast<fftwf_complex*>(in.data()),
                                      reinterpret_cast<fftwf_complex*>(out.data()), FFTW_FORWARD, FFTW_MEASURE));
  } else {
    run_peer = std::bind_front(fftw_execute,
                               fftw_plan_dft(rank, shape.data(), reinterpret_cast<fftw_complex*>(in.data()),
                                             reinterpret_cast<fftw_complex*>(out.data()), FFTW_FORWARD, FFTW_MEASURE));
  }
  host.upload(in.data(), make_random_array<Real>(host, size).data(), size);
  Fft<Real> fft({shape.begin(), shape.end()}, {.thread_count = 1});
  const auto [orthant_seconds, peer_seconds] =
      compare_timings({[&] { fft.forward({in.data(), size}, {out.data(), size}); }, run_peer}, 1 + 1'000'000 / size);
  const double gigaflop_count = 5e-9 * static_cast<double>(size) * std::log2(size);
  fmt::print("{:>12}  {:6.1f} GFLOP/s, FFTW {:6.1f}: {:4.0f}%\n", fmt::to_string(fmt::join(shape, "x")),
             gigaflop_count / orthant_seconds, gigaflop_count / peer_seconds, 100 * peer_seconds / orthant_seconds);
}

template <class Function>
Function* load_cufft_function(const char* name) {
  static void* library = dlopen("libcufft.so", RTLD_NOW);
  if (library == nullptr) throw MachineError("libcufft.so is not on the library path");
  return reinterpret_cast<Function*>(dlsym(library, name));
}

template <class Real>
void compare_with_cufft(Shape shape, std::size_t size) {
  constexpr bool kIsSinglePrecision = std::is_same_v<Real, float>;
  const std::size_t batch_size = std::max<std::size_t>(kGpuBytes / (2 * sizeof(Real) * size), 1);
  static RunStatistics statistics;
  static Executor& gpu = *new Executor(Executor::Kind::kCuda, 0, statistics);
  static const auto& in = *new Array(make_random_array<Real>(gpu, kGpuBytes / (2 * sizeof(Real))));
  if (size > in.size()) throw InputError(fmt::format("the shape has {} elements; the limit is {}", size, in.size()));
  const auto out = gpu.make_array<std::complex<Real>>(size * batch_size);
  int plan = 0;
  cuda::check_status(load_cufft_function<int(int*, int, int*, int*, int, int, int*, int, int, int, int)>(
                         "cufftPlanMany")(&plan, static_cast<int>(shape.size()), shape.data(), nullptr, 1, 0, nullptr,
                                          1, 0, kIsSinglePrecision ? 0x29 : 0x69, static_cast<int>(batch_size)),
                     "plan with cuFFT");
  const auto execute =
      load_cufft_function<int(int, void*, void*, int)>(kIsSinglePrecision ? "cufftExecC2C" : "cufftExecZ2Z");
  const auto run_peer = [&] {
    cuda::check_status(execute(plan, in.data(), out.data(), -1), "run cuFFT");
    cuda::Device::get_current().call(&cuda::DriverApi::synchronize, nullptr);
  };
  Fft<Real> fft({shape.begin(), shape.end()}, {.batch = batch_size, .backend = "cuda"});
  const auto download_last_element = [&] {
    std::complex<Real> value;
    gpu.download(&value, out.data() + size * batch_size - 1, 1);
    return value;
  };
  fft.forward_on_device(in.data(), out.data());
  const std::complex<Real> orthant_value = download_last_element();
  const auto [orthant_seconds, peer_seconds] =
      compare_timings({[&] { fft.forward_on_device(in.data(), out.data()); }, run_peer}, 1);
  const double terabytes = 4e-12 * sizeof(Real) * static_cast<double>(size * batch_size);
  fmt::print("{:>12}  {:5.2f} TB/s, cuFFT {:5.2f}: {:4.0f}%, differing by {:.0e}\n",
             fmt::to_string(fmt::join(shape, "x")), terabytes / orthant_seconds, terabytes / peer_seconds,
             100 * peer_seconds / orthant_seconds, std::abs(orthant_value - download_last_element()) / std::sqrt(size));
  load_cufft_function<int(int)>("cufftDestroy")(plan);
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> arguments(argv + 1, argv + argc);
  const bool use_gpu = std::erase(arguments, "cuda") > 0;
  const bool use_float = std::erase(arguments, "float") > 0;
  std::erase(arguments, "cpu");
  if (arguments.empty()) {
    for (int length = 64; length <= 1 << 20; length *= 2) arguments.push_back(std::to_string(length));
    arguments.insert(arguments.end(),
                     {"1000", "2187", "5040", "100000", "1009", "256x256", "1024x1024", "128x128x128"});
  }
  for (const std::string& argument : arguments) {
    Shape shape;
    std::istringstream parts(argument);
    for (std::string part; std::getline(parts, part, 'x');) shape.push_back(std::stoi(part));
    const std::size_t size = std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
    if (use_gpu) {
      use_float ? compare_with_cufft<float>(shape, size) : compare_with_cufft<double>(shape, size);
    } else {
      use_float ? compare_with_fftw<float>(shape, size) : compare_with_fftw<double>(shape, size);
    }
    std::fflush(stdout);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
