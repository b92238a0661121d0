#include "backends/background_task.hpp"

#include <pthread.h>

#include <list>
#include <mutex>

namespace orthant {
namespace {

struct ThreadList {
  std::mutex mutex;
  std::list<std::future<void>> threads;  // Destroying a future from std::async() joins its thread.
};

// It is never destroyed, and a child process replaces it, because the parent's threads do not exist there.
ThreadList*& get_thread_list() {
  static ThreadList* list = [] {
    pthread_atfork(nullptr, nullptr, [] { get_thread_list() = new ThreadList; });
    return new ThreadList;
  }();
  return list;
}

struct ExitBarrier {
  ExitBarrier() = default;
  ExitBarrier(const ExitBarrier&) = delete;
  ExitBarrier& operator=(const ExitBarrier&) = delete;
  ~ExitBarrier() {
    // A thread can start another one, so the list is taken until it stays empty.
    while (!take_threads().empty()) {
    }
  }

  static std::list<std::future<void>> take_threads() {
    const std::scoped_lock lock(get_thread_list()->mutex);
    return std::exchange(get_thread_list()->threads, {});
  }
};

// NVRTC and the driver register exit handlers while they work, and later handlers run first. Only the thread-local
// destructors of the exiting thread precede them all, so the thread that loads this library gets such a barrier. The
// static barrier serves an exit() on another thread.
struct ExitBarriers {
  ExitBarriers() noexcept { thread_local const ExitBarrier loading_thread_barrier; }
  ExitBarrier static_barrier;
};
const ExitBarriers exit_barriers;

}  // namespace

void start_background_thread(std::function<void()> task) {
  ThreadList& list = *get_thread_list();
  const std::scoped_lock lock(list.mutex);
  list.threads.remove_if(is_ready<std::future<void>>);
  // The thread destroys `task` itself, so that the list does not keep its captures alive.
  list.threads.push_back(std::async(
      std::launch::async, [owned_task = std::move(task)]() mutable { std::exchange(owned_task, nullptr)(); }));
}

}  // namespace orthant
