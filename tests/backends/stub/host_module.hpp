// The format in which the stand-in compiler passes a module to the stand-in driver.
#pragma once

#include <cstdint>

namespace orthant::stub {

constexpr std::uint64_t kHostModuleTag = 0x74736f68;

// A shared object of `size` bytes follows it.
struct HostModuleHeader {
  std::uint64_t tag;
  std::uint64_t size;
};

}  // namespace orthant::stub
