#include "primitives/cuda/function_data.hpp"

namespace orthant::cuda {

struct OpaqueFunctionData::DeviceCopy {
  std::weak_ptr<const OpaqueFunction> function;
  std::vector<std::shared_ptr<const DeviceCopy>> callees;
  Buffer memory;
};

u64 OpaqueFunctionData::retain_copy(const std::shared_ptr<const OpaqueFunction>& function) {
  return reinterpret_cast<u64>(retained_copies_.emplace_back(get_device_copy(function))->memory.data());
}

std::shared_ptr<const OpaqueFunctionData::DeviceCopy> OpaqueFunctionData::get_device_copy(
    const std::shared_ptr<const OpaqueFunction>& function) {
  // A copy stays cached for the lifetime of its function, so that a sweep or a slider uploads each table only once.
  static std::recursive_mutex mutex;
  static auto& copies =
      *new std::map<const OpaqueFunction*, std::shared_ptr<const DeviceCopy>>;  // Never destroyed, like Device.
  const std::scoped_lock lock(mutex);
  std::erase_if(copies, [](const auto& entry) { return entry.second->function.expired(); });
  if (const auto found = copies.find(function.get()); found != copies.end()) return found->second;

  const auto copy = std::make_shared<DeviceCopy>(DeviceCopy{function, {}, {}});
  std::vector<const std::byte*> addresses;
  if (const Program* body = function->get_body()) {
    for (const auto& callee : body->list_functions())
      addresses.push_back(copy->callees.emplace_back(get_device_copy(callee))->memory.data());
  }
  const std::size_t header_bytes = std::span(addresses).size_bytes();
  const std::span<const double> data = function->data();
  if (header_bytes + data.size() > 0) {
    copy->memory = {header_bytes + data.size_bytes(), Buffer::Location::kDevice};
    stream_.copy(copy->memory.data(), static_cast<const void*>(addresses.data()), header_bytes);
    stream_.copy(copy->memory.data() + header_bytes, data.data(), data.size_bytes());
    stream_.wait();
  }
  return copies[function.get()] = copy;
}

}  // namespace orthant::cuda
