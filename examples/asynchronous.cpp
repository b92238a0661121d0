// A run on another thread, with progress, cancelled once it has an estimate.
#include <iostream>
#include <orthant/orthant.hpp>

int main() {
  const orthant::Problem endless{.integrand = "abs(sin(sum(i, 1, 8, i*x[i]^2)))",
                                 .over = {"x[1..8] = 0:1"},
                                 .settings = {.rel = 1e-12, .structure = "off"}};
  std::stop_source stop;
  const auto progress = [&](const orthant::Result& so_far) {
    std::cout << so_far.evaluations << " evaluations\n";
    if (so_far.error) stop.request_stop();  // any thread may do this
    return true;
  };
  const orthant::Result result = orthant::integrate_async(endless, progress, stop.get_token()).get();
  std::cout << orthant::to_text(result);
  return result.status == orthant::Status::kCancelled && result.value ? 0 : 1;
}
