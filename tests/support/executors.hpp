// Selects the back end for the FFT and simulation tests. ORTHANT_TEST_BACKEND=cuda selects the GPU; CTest runs the
// tests on both the CPU and the GPU.
#pragma once

#include "backends/executor.hpp"
#include "orthant/devices.hpp"
#include "support/catch.hpp"

namespace orthant::test {

inline std::string get_backend_name() {
  const char* name = std::getenv("ORTHANT_TEST_BACKEND");
  return name == nullptr ? "cpu" : name;
}

inline Executor::Kind get_executor_kind() {
  return get_backend_name() == "cuda" ? Executor::Kind::kCuda : Executor::Kind::kCpu;
}

inline bool is_backend_available() {
  static const bool is_available = get_backend_name() == "cpu" || devices().at(1).is_available;
  return is_available;
}

}  // namespace orthant::test

#define ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE() \
  if (!test::is_backend_available()) ORTHANT_SKIP("no GPU is available")
