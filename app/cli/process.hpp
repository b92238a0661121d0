// Signals and standard streams. Together they let a run keep its outputs, whatever ends it.
#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

namespace orthant::cli {

// Call it first in main(). Signals still terminate the process, until enable_graceful_stop().
void initialize_signals();
// From now on a signal only requests a stop on the returned token, so that the run can write its results.
std::stop_token enable_graceful_stop();
// If a write has found a pipe closed, ends the process by SIGPIPE, silently, as other programs in a pipeline end.
void deliver_pending_sigpipe();

// Throws MachineError if `text` cannot be written.
void write_stdout(const std::string& text);
// Ignores a failure, such as that of a terminal that has hung up.
void write_stderr(const std::string& text);

using OutputWriters = std::vector<std::function<void()>>;
// Calls every writer, even if some throw. Rethrows the first exception, and prints the others.
void write_outputs(const OutputWriters& writers);

}  // namespace orthant::cli
