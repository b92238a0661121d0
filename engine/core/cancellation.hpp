// Cooperative cancellation, by a stop token or a deadline.
#pragma once

#include <chrono>
#include <stop_token>
#include <utility>

#include "orthant/errors.hpp"

namespace orthant {

struct Cancelled : Error {
  Cancelled() : Error("the operation was cancelled") {}
};

// Makes a stop token and a timeout apply to the current thread during the lifetime of the scope, in addition to those
// of the enclosing scopes.
class CancellationScope {
 public:
  static constexpr double kNoTimeout = 1e300;

  explicit CancellationScope(std::stop_token stop_token, double timeout_seconds = kNoTimeout)
      : stop_token_(std::move(stop_token)), timeout_seconds_(timeout_seconds), parent_(current_) {
    current_ = this;
  }
  // Replaces the scopes of the current thread by `parent`. A worker passes the get_current() of the thread that waits
  // for it, and null makes the current thread uncancellable.
  explicit CancellationScope(const CancellationScope* parent) : parent_(parent) { current_ = this; }
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;
  ~CancellationScope() { current_ = previous_; }

  // Returns the innermost scope of the current thread, or null.
  static const CancellationScope* get_current() { return current_; }
  // Considers this scope and its parents. It is thread-safe.
  [[nodiscard]] bool is_cancelled() const {
    return stop_token_.stop_requested() ||
           (timeout_seconds_ < kNoTimeout &&
            std::chrono::duration<double>(Clock::now() - start_).count() > timeout_seconds_) ||
           (parent_ != nullptr && parent_->is_cancelled());
  }

 private:
  using Clock = std::chrono::steady_clock;

  static inline thread_local const CancellationScope* current_ = nullptr;
  std::stop_token stop_token_;
  double timeout_seconds_ = kNoTimeout;
  Clock::time_point start_ = Clock::now();
  const CancellationScope* parent_;
  const CancellationScope* previous_ = current_;
};

inline bool is_cancellation_requested() {
  return CancellationScope::get_current() != nullptr && CancellationScope::get_current()->is_cancelled();
}

// Throws Cancelled if is_cancellation_requested(). It takes tens of nanoseconds.
inline void check_cancellation() {
  if (is_cancellation_requested()) throw Cancelled();
}

}  // namespace orthant
