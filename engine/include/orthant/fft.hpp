// The discrete Fourier transform, of any length, on the CPU or a GPU.
#pragma once

#include <complex>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "orthant/errors.hpp"

namespace orthant {

struct FftOptions {
  std::size_t batch = 1;        // Number of arrays, stored contiguously.
  std::string backend = "cpu";  // "cpu" or "cuda".
  int thread_count = 0;         // 0 selects all cores.
};

// An FFT plan for one shape; Real is float or double. Only one thread may use a plan at a time.
// All members throw InputError for invalid arguments, or MachineError if the device or the memory is unavailable.
template <class Real>
class Fft {
 public:
  using Complex = std::complex<Real>;

  // `shape` holds one to three lengths, in row-major order (the last axis is contiguous).
  explicit Fft(const std::vector<std::size_t>& shape, const FftOptions& options = {});
  Fft(Fft&& other) noexcept;
  Fft& operator=(Fft&& other) noexcept;
  ~Fft();

  // X_k = sum_j x_j exp(-2 pi i j k / N), unscaled. `in` and `out` must be identical or must not overlap.
  void forward(std::span<const Complex> in, std::span<Complex> out) { run(in, out, false); }
  void forward(std::span<Complex> data) { run(data, data, false); }
  // Divides by the element count of one array, so that it inverts forward().
  void inverse(std::span<const Complex> in, std::span<Complex> out) { run(in, out, true); }
  void inverse(std::span<Complex> data) { run(data, data, true); }

  // These transform the back end's own memory (from cudaMalloc, for example) without copying. All work that writes `in`
  // must have finished.
  void forward_on_device(const Complex* in, Complex* out);
  void inverse_on_device(const Complex* in, Complex* out);

 private:
  struct State;

  void run(std::span<const Complex> in, std::span<Complex> out, bool is_inverse);

  std::unique_ptr<State> state_;
};

struct Signal {
  std::vector<std::complex<double>> samples;
  std::string warning;  // Not empty if the interpretation of the columns is ambiguous.
};

// Reads a CSV file with one column of real values, or two columns with the real and imaginary parts. If `column` is not
// empty, reads only the column of that name. Throws InputError.
Signal read_signal(const std::filesystem::path& path, const std::string& column = {});

}  // namespace orthant
