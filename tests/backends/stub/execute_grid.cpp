// Executes a CUDA grid on one host thread. It checks a kernel's indexing and barriers, but not its data races.
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <memory>
#include <mutex>
#include <vector>

#include "launch_state.hpp"

namespace orthant::stub {
namespace {

constexpr unsigned kLaneCount = 32;
constexpr std::size_t kStackBytes = 512 << 10;
constexpr std::size_t kGuardBytes = 4096;
constexpr unsigned char kPoisonByte = 0xff;  // Uninitialised numbers are then NaN.

enum class ThreadState { kRunnable, kAtWarpBarrier, kAtBlockBarrier, kFinished };

// Only the first entry uses swapcontext(), which makes a system call.
struct Coroutine {
  std::unique_ptr<char[]> stack;
  std::array<void*, 5> jump_buffer{};
  ThreadState state = ThreadState::kFinished;
};

LaunchState state;
KernelEntry current_entry = nullptr;
void** current_arguments = nullptr;
std::array<void*, 5> scheduler_jump_buffer;
std::array<Coroutine, 1024> coroutines;
std::array<unsigned long long, kLaneCount> sent_values;
std::array<unsigned long long, kLaneCount> received_values;

[[gnu::noinline, noreturn]] void jump_to(void** jump_buffer) { __builtin_longjmp(jump_buffer, 1); }

[[gnu::noinline]] void yield(ThreadState new_state) {
  Coroutine& coroutine = coroutines[state.thread.x];
  coroutine.state = new_state;
  if (__builtin_setjmp(coroutine.jump_buffer.data()) == 0) jump_to(scheduler_jump_buffer.data());
}

void run_threads() {
  while (true) {
    current_entry(&state, current_arguments);
    yield(ThreadState::kFinished);
  }
}

[[gnu::noinline]] void resume(unsigned thread) {
  state.thread.x = thread;
  if (__builtin_setjmp(scheduler_jump_buffer.data()) != 0) return;
  Coroutine& coroutine = coroutines[thread];
  if (coroutine.stack) jump_to(coroutine.jump_buffer.data());
  coroutine.stack = std::make_unique_for_overwrite<char[]>(kStackBytes);
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {coroutine.stack.get(), 0, kStackBytes};
  makecontext(&context, run_threads, 0);
  setcontext(&context);
}

// Runs a warp until no lane waits for the others. Returns false if only some of its lanes reach a warp barrier.
bool run_warp(unsigned first_thread) {
  while (true) {
    unsigned waiting_count = 0;
    for (unsigned thread = first_thread; thread < first_thread + kLaneCount; ++thread) {
      if (coroutines[thread].state != ThreadState::kFinished) resume(thread);
      waiting_count += coroutines[thread].state == ThreadState::kAtWarpBarrier ? 1 : 0;
    }
    if (waiting_count != kLaneCount) return waiting_count == 0;
    received_values = sent_values;
  }
}

bool run_block() {
  const auto end = coroutines.begin() + state.block_size.x;
  for (auto coroutine = coroutines.begin(); coroutine != end; ++coroutine) coroutine->state = ThreadState::kRunnable;
  while (std::any_of(coroutines.begin(), end,
                     [](const Coroutine& coroutine) { return coroutine.state != ThreadState::kFinished; })) {
    for (unsigned thread = 0; thread < state.block_size.x; thread += kLaneCount) {
      if (!run_warp(thread)) return false;
    }
  }
  return true;
}

const unsigned long long* exchange_in_warp(unsigned long long value) {
  sent_values[state.thread.x % kLaneCount] = value;
  yield(ThreadState::kAtWarpBarrier);
  return received_values.data();
}

}  // namespace

bool execute_grid(KernelEntry entry, Index grid_size, unsigned block_size, unsigned shared_bytes, void** arguments) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  std::vector<unsigned char> shared_memory(shared_bytes + kGuardBytes);
  state = {{},
           {},
           {block_size, 1, 1},
           grid_size,
           shared_memory.data(),
           [] { yield(ThreadState::kAtBlockBarrier); },
           exchange_in_warp};
  current_entry = entry;
  current_arguments = arguments;
  for (state.block.y = 0; state.block.y < grid_size.y; ++state.block.y) {
    for (state.block.x = 0; state.block.x < grid_size.x; ++state.block.x) {
      std::ranges::fill(shared_memory, kPoisonByte);
      if (!run_block()) return false;
    }
  }
  return std::count(shared_memory.begin() + shared_bytes, shared_memory.end(), kPoisonByte) == kGuardBytes;
}

}  // namespace orthant::stub
