// Work that cannot be interrupted, such as compilation, on a thread that its requester can abandon.
#pragma once

#include <functional>
#include <future>

#include "core/cancellation.hpp"

namespace orthant {

// How often a waiting thread checks for cancellation.
constexpr std::chrono::milliseconds kCancellationPollInterval(10);

// Runs `task` on a new thread. exit() waits for that thread before it destroys static objects.
void start_background_thread(std::function<void()> task);

// Calls `function` on a background thread. Destroying the returned future does not block.
template <class Callable>
auto run_in_background(Callable function) {
  const auto task = std::make_shared<std::packaged_task<decltype(function())()>>(std::move(function));
  auto future = task->get_future().share();
  start_background_thread([task] { (*task)(); });
  return future;
}

template <class Future>
bool is_ready(const Future& future) {
  return future.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

// Returns future.get(). Throws Cancelled if the caller is cancelled before `future` is ready.
template <class T>
T wait_for_result(const std::shared_future<T>& future) {
  while (future.wait_for(kCancellationPollInterval) != std::future_status::ready) check_cancellation();
  return future.get();
}

}  // namespace orthant
