// A batch of two-dimensional transforms, and back.
#include <cstdio>
#include <orthant/fft.hpp>

int main() {
  orthant::Fft<double> fft({48, 35}, {.batch = 4});  // add .backend = "cuda" for a GPU
  std::vector<std::complex<double>> data(4 * 48 * 35, 1.0);
  fft.forward(data);
  const double sum = data[0].real();
  fft.inverse(data);
  std::printf("the sum is %g, and the first number is %g again\n", sum, data[0].real());
  return std::abs(sum - 48 * 35) < 1e-9 && std::abs(data[0] - 1.0) < 1e-12 ? 0 : 1;
}
