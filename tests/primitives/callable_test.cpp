// Tests of a library user's slow callable.
#include <thread>

#include "orthant/orthant.hpp"
#include "support/catch.hpp"

using namespace orthant;

TEST_CASE("the result does not depend on the speed of a callable", "[backends]") {
  const auto integrate_with_delay = [method = GENERATE("auto", "vegas")](std::chrono::microseconds delay) {
    const auto batch = [delay](std::span<const double* const> x, std::span<double> out) {
      std::this_thread::sleep_for(delay * out.size());
      for (std::size_t i = 0; i < out.size(); ++i) out[i] = std::abs(x[0][i] - x[1][i] * x[1][i]);
    };
    return integrate(over_box({.batch = batch}, {{0, 1}, {0, 1}}, {.method = method, .rel = 1e-5}));
  };
  const Result fast = integrate_with_delay(std::chrono::microseconds(0));
  const Result slow = integrate_with_delay(std::chrono::microseconds(3));
  CHECK(slow.value == fast.value);
  CHECK(slow.evaluations == fast.evaluations);
}

TEST_CASE("a stop request interrupts a batch of a slow callable", "[backends]") {
  std::stop_source stop_source;
  std::size_t point_count = 0;
  const auto function = [&](std::span<const double> x) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    if (++point_count == 10) stop_source.request_stop();
    return x[0];
  };
  const Problem problem = over_box({.batch = make_batch_function(function)}, {{0, 1}}, {.threads = 1});
  CHECK(integrate(problem, nullptr, {}, stop_source.get_token()).status == Status::kCancelled);
  CHECK(point_count < 16);
}

TEST_CASE("the progress handler can stop a run inside a batch of a slow callable", "[backends]") {
  std::size_t point_count = 0;
  const auto function = [&](std::span<const double> x) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    ++point_count;
    return x[0];
  };
  const Problem problem = over_box({.batch = make_batch_function(function)}, {{0, 1}}, {.threads = 1});
  CHECK(integrate(problem, [](const Result&) { return false; }).status == Status::kCancelled);
  CHECK(point_count < 16);
}
