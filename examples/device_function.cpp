// A CUDA device function, given as source. It needs a GPU, but no CUDA compiler at build time.
#include <iostream>
#include <orthant/orthant.hpp>

int main() try {
  const char* source = "__device__ double f(const double* x) { return cos(x[0] + x[1] * x[2]); }";
  const orthant::Result result =
      orthant::integrate(orthant::over_box({.cuda_source = source}, {{0, 1}, {0, 1}, {0, 1}}));
  std::cout << orthant::to_text(result);
  return result.status == orthant::Status::kConverged ? 0 : 1;
} catch (const orthant::MachineError& error) {
  std::cout << error.what() << '\n';
  return 77;
}
