#include "orthant/fft.hpp"

#include <fftw3.h>

#include <numeric>

#include "fft/factors.hpp"
#include "primitives/random.hpp"
#include "support/executors.hpp"

using namespace orthant;

namespace {

using Shape = std::vector<std::size_t>;
using ReferenceData = std::vector<std::complex<long double>>;

ReferenceData transform_with_fftw(ReferenceData data, const Shape& shape, std::size_t batch_size) {
  const std::vector<int> lengths(shape.begin(), shape.end());
  const int array_size = static_cast<int>(data.size() / batch_size);
  auto* raw = reinterpret_cast<fftwl_complex*>(data.data());
  fftwl_plan plan =
      fftwl_plan_many_dft(static_cast<int>(shape.size()), lengths.data(), static_cast<int>(batch_size), raw, nullptr, 1,
                          array_size, raw, nullptr, 1, array_size, FFTW_FORWARD, FFTW_ESTIMATE);
  fftwl_execute(plan);
  fftwl_destroy_plan(plan);
  return data;
}

template <class Real>
double compute_relative_error(const std::vector<std::complex<Real>>& data, const ReferenceData& reference) {
  long double squared_error = 0;
  long double squared_norm = 0;
  for (std::size_t k = 0; k < data.size(); ++k) {
    squared_error += std::norm(std::complex<long double>(data[k]) - reference[k]);
    squared_norm += std::norm(reference[k]);
  }
  return static_cast<double>(std::sqrt(squared_error / squared_norm));
}

// Checks that the relative error is at most 2 u sqrt(log2 N), or three times that for Bluestein's algorithm, which
// takes three transforms.
template <class Real>
void check_shape(const Shape& shape, std::size_t batch_size) {
  CAPTURE(shape, batch_size, sizeof(Real));
  const std::size_t size = std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
  Random random(size, 0);
  std::vector<std::complex<Real>> original(size * batch_size);
  for (auto& x : original)
    x = {static_cast<Real>(random.draw_uniform() - 0.5), static_cast<Real>(random.draw_uniform() - 0.5)};
  const ReferenceData extended_input(original.begin(), original.end());
  const double tolerance =
      std::numeric_limits<Real>::epsilon() * std::sqrt(std::log2(size)) * (fft::is_smooth(size) ? 1 : 3);

  Fft<Real> fft(shape, {.batch = batch_size, .backend = test::get_backend_name()});
  std::vector<std::complex<Real>> data(original.size(), NAN);
  fft.forward(original, data);
  CHECK(compute_relative_error(data, transform_with_fftw(extended_input, shape, batch_size)) <= tolerance);
  fft.inverse(data);
  CHECK(compute_relative_error(data, extended_input) <= 2 * tolerance);
}

}  // namespace

TEST_CASE("the FFT is accurate at any length, and the inverse restores the input", "[fft]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  const std::size_t length =
      GENERATE(1, 2, 8, 64, 1000, 1024, 5040, 65536, 11, 105, 1009, 2187, 4096, 8192, 16384, 100000, 10007);
  check_shape<double>({length}, length < 5000 ? 3 : 1);
  check_shape<float>({length}, 1);
}

TEST_CASE("the FFT transforms batches of two- and three-dimensional arrays", "[fft]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  const Shape shape = GENERATE(Shape{64, 32}, Shape{2048, 3}, Shape{13, 1, 50}, Shape{12, 35, 19}, Shape{1, 1});
  check_shape<double>(shape, 2);
  check_shape<float>(shape, 5);
}

TEST_CASE("the FFT is accurate at a length that needs three GPU passes", "[fft]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  check_shape<double>({3 << 19}, 1);
}

TEST_CASE("the CPU's FFT is accurate at every small length", "[fft]") {
  if (test::get_backend_name() != "cpu") return;  // On a GPU, each length would require a kernel compilation.
  for (std::size_t length = 2; length <= 200; ++length) {
    check_shape<double>({length}, 16);
    check_shape<float>({length, 9}, 2);
  }
}

TEST_CASE("the FFT transforms device memory without a copy", "[fft]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  RunStatistics statistics;
  Executor executor(test::get_executor_kind(), 0, statistics);
  const std::vector<std::complex<double>> ones(8, 1.0);
  const auto data = executor.make_array_from(ones);
  Fft<double> fft({8}, {.backend = test::get_backend_name()});
  fft.forward_on_device(data.data(), data.data());
  CHECK(executor.download(data).front() == 8.0);
  fft.inverse_on_device(data.data(), data.data());
  CHECK(executor.download(data) == ones);
}

TEST_CASE("invalid FFT arguments are rejected", "[fft]") {
  CHECK_THROWS_AS(Fft<double>(Shape{0}), InputError);
  CHECK_THROWS_AS(Fft<double>(Shape{2, 2, 2, 2}), InputError);
  CHECK_THROWS_AS(Fft<double>(Shape{1 << 30, 1 << 30, 1 << 30}), InputError);
  CHECK_THROWS_AS(Fft<double>({8}, {.backend = "kokkos"}), InputError);
  std::vector<std::complex<double>> data(7);
  CHECK_THROWS_WITH(Fft<double>({8}).forward(data), ORTHANT_CONTAINS("takes 8 numbers, not 7"));
}
