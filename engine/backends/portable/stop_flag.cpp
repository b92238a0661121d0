#include "backends/portable/stop_flag.hpp"

#include "backends/background_task.hpp"

namespace orthant::portable {

StopFlag::StopFlag(std::shared_ptr<PortableDevice> device) {
  auto* flag = static_cast<u32*>(device->allocate_host_accessible(sizeof(u32)));
  if (flag == nullptr) throw MachineError("the device could not allocate host-accessible memory");
  flag_.reset(flag, [owner = std::move(device)](u32* memory) { owner->release(memory); });
  *flag_ = 0;
  monitor_thread_ = std::jthread([this](const std::stop_token& stop_token) { monitor(stop_token); });
}

void StopFlag::run_monitored(const std::function<void()>& launch) {
  *flag_ = 0;
  set_scope(CancellationScope::get_current());
  try {
    launch();
  } catch (...) {
    set_scope(nullptr);
    throw;
  }
  set_scope(nullptr);
  if (std::exchange(*flag_, 0) != 0) throw Cancelled();
}

void StopFlag::set_scope(const CancellationScope* scope) {
  const std::scoped_lock lock(mutex_);
  scope_ = scope;
}

void StopFlag::monitor(const std::stop_token& stop_token) {
  std::unique_lock lock(mutex_);
  while (!stop_token.stop_requested()) {
    wake_condition_.wait_for(lock, stop_token, kCancellationPollInterval, [] { return false; });
    if (scope_ != nullptr && scope_->is_cancelled()) std::atomic_ref(*flag_).store(1);
  }
}

}  // namespace orthant::portable
