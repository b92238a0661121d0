// The exceptions with which a request can fail before it has a result.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <utility>

namespace orthant {

// The base of every exception that Orthant throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

enum class Field { kNone, kIntegrand, kOver, kLet, kParameter, kExpect, kTable, kSweep, kHistogram };

// A byte range within one of a problem's strings.
struct SourceRange {
  Field field = Field::kNone;
  std::size_t index = 0;  // Index of the entry, if `field` is a list.
  std::size_t offset = 0;
  std::size_t length = 0;
};

// Invalid input. what() gives the source location and the suggested fix; get_reason() omits the location, for use in an
// editor.
class InputError : public Error {
 public:
  explicit InputError(const std::string& message) : Error(message), reason_(message) {}
  InputError(const std::string& message, std::string reason, SourceRange source_range, std::string unknown_name = {})
      : Error(message),
        reason_(std::move(reason)),
        source_range_(source_range),
        unknown_name_(std::move(unknown_name)) {}

  [[nodiscard]] const std::string& get_reason() const { return reason_; }
  [[nodiscard]] const SourceRange& get_source_range() const { return source_range_; }
  // Returns the undeclared name if declaring it would fix the error, otherwise an empty string.
  [[nodiscard]] const std::string& get_unknown_name() const { return unknown_name_; }

 private:
  std::string reason_;
  SourceRange source_range_;
  std::string unknown_name_;
};

// A system failure: a device is missing or has failed, or a file cannot be written.
class MachineError : public Error {
 public:
  using Error::Error;
};

}  // namespace orthant
