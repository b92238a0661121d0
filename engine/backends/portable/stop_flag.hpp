// Cancellation of a kernel that is running on a portable device.
#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "backends/portable/device.hpp"
#include "core/cancellation.hpp"

namespace orthant::portable {

// A flag in memory that kernels poll. The launching thread is blocked, so a second thread watches its CancellationScope
// and sets the flag.
class StopFlag {
 public:
  // `device` must be a host device.
  explicit StopFlag(std::shared_ptr<PortableDevice> device);

  [[nodiscard]] const volatile u32* get_address() const { return flag_.get(); }
  // Calls `launch`, and sets the flag if the caller is cancelled meanwhile. Then throws Cancelled if it was set.
  void run_monitored(const std::function<void()>& launch);

 private:
  void monitor(const std::stop_token& stop_token);
  void set_scope(const CancellationScope* scope);

  std::shared_ptr<u32> flag_;
  std::mutex mutex_;
  std::condition_variable_any wake_condition_;
  const CancellationScope* scope_ = nullptr;  // Of the launch in progress.
  std::jthread monitor_thread_;               // Declared last, so that it is joined first.
};

}  // namespace orthant::portable
