// What the stand-in driver shares with a kernel that it executes on the host.
#pragma once

namespace orthant::stub {

struct Index {
  unsigned x, y, z;
};

struct LaunchState {
  Index thread, block, block_size, grid_size;
  void* dynamic_shared_memory;
  void (*synchronize_block)();
  // Waits for the warp, and returns the `value` of each of its lanes. The array is valid until the next call.
  const unsigned long long* (*exchange_in_warp)(unsigned long long value);
};

// Reads the kernel's arguments, and runs the current thread.
using KernelEntry = void (*)(LaunchState* state, void** arguments);

// Runs the blocks one after another, each thread as a coroutine. Returns false if part of a warp misses a
// barrier, or if a thread writes beyond the shared memory.
bool execute_grid(KernelEntry entry, Index grid_size, unsigned block_size, unsigned shared_bytes, void** arguments);

}  // namespace orthant::stub
