// The data tables of a kernel's opaque functions, in device memory.
#pragma once

#include "backends/cuda/stream.hpp"
#include "primitives/cuda/sources.hpp"

namespace orthant::cuda {

// Keeps every table that it has uploaded alive for its own lifetime. Kernels that call the same function share one
// copy.
class OpaqueFunctionData {
 public:
  explicit OpaqueFunctionData(Stream& stream) : stream_(stream) {}

  DataUploader make_uploader() {
    return [this](const std::shared_ptr<const OpaqueFunction>& function) { return from_bits(retain_copy(function)); };
  }

  // Returns the address of the function's own data, which is what bytecode refers to.
  const double* upload_own_data(const std::shared_ptr<const OpaqueFunction>& function) {
    const Program* body = function->get_body();
    return reinterpret_cast<const double*>(retain_copy(function)) +
           (body != nullptr ? body->list_functions().size() : 0);
  }

 private:
  struct DeviceCopy;

  u64 retain_copy(const std::shared_ptr<const OpaqueFunction>& function);
  std::shared_ptr<const DeviceCopy> get_device_copy(const std::shared_ptr<const OpaqueFunction>& function);

  Stream& stream_;
  std::vector<std::shared_ptr<const DeviceCopy>> retained_copies_;
};

}  // namespace orthant::cuda
