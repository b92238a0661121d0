// Receives the signals that ask a process to end, on a thread of its own.
#pragma once

#include <functional>

namespace orthant {

// Calls `on_signal` with the number of each such signal. Call it before any other thread exists, so that all threads
// inherit the blocked signals. A signal handler would not do: NVRTC replaces the handlers while it compiles.
void start_signal_listener(std::function<void(int)> on_signal);

// Applies to the calling thread, and to the threads that it starts later. A pending signal takes effect when unblocked.
void set_signal_blocked(int signal, bool is_blocked);
// Ends the process as `signal` does by default, so that the parent process sees the cause.
[[noreturn]] void terminate_by_signal(int signal);

}  // namespace orthant
