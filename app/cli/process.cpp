#include "process.hpp"

#include <fmt/core.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>

#include "common/signals.hpp"
#include "orthant/errors.hpp"

namespace orthant::cli {
namespace {

using Clock = std::chrono::steady_clock;

// GNU timeout and job schedulers send a signal twice in quick succession, which is not a request to abort.
constexpr std::chrono::seconds kMinAbortDelay{1};

std::atomic<bool> is_graceful_stop_enabled = false;
std::stop_source stop_source;

}  // namespace

void initialize_signals() {
  std::signal(SIGXFSZ, SIG_IGN);  // Exceeding the file size limit then fails the write.
  set_signal_blocked(SIGPIPE, true);
  start_signal_listener([stop_time = Clock::time_point()](int signal) mutable {
    if (!is_graceful_stop_enabled) terminate_by_signal(signal);
    if (stop_source.request_stop()) stop_time = Clock::now();
    if (signal == SIGQUIT && Clock::now() - stop_time > kMinAbortDelay) terminate_by_signal(signal);
  });
}

std::stop_token enable_graceful_stop() {
  is_graceful_stop_enabled = true;
  return stop_source.get_token();
}

void deliver_pending_sigpipe() { set_signal_blocked(SIGPIPE, false); }

void write_stdout(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    throw MachineError(fmt::format("cannot write to standard output: {}", std::strerror(errno)));
}

void write_stderr(const std::string& text) { std::fputs(text.c_str(), stderr); }

void write_outputs(const OutputWriters& writers) {
  std::exception_ptr first_error;
  for (const std::function<void()>& write : writers) {
    try {
      write();
    } catch (const std::exception& error) {
      if (first_error) write_stderr(fmt::format("orthant: {}\n", error.what()));
      if (!first_error) first_error = std::current_exception();
    }
  }
  if (first_error) std::rethrow_exception(first_error);
}

}  // namespace orthant::cli
