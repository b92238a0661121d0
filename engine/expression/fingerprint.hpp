// Content hashes that are the same in every process and release, so that they can be stored in files.
#pragma once

#include <cstdint>
#include <string_view>

namespace orthant {

struct Program;

class Fingerprint {
 public:
  Fingerprint& add(std::uint64_t word);
  Fingerprint& add(std::string_view text);
  // Operations are hashed by name, so the result does not depend on the order of the enumeration Op.
  Fingerprint& add(const Program& program);

  [[nodiscard]] std::uint64_t get_value() const { return value_; }

 private:
  std::uint64_t value_ = 1;
};

}  // namespace orthant
