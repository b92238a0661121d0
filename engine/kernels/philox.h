// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011): random bits as a pure function of a counter and a key.
#pragma once

#include "kernels/portable.h"

namespace orthant {

struct PhiloxWords {
  u32 a, b, c, d;
};

ORTHANT_KERNEL PhiloxWords philox(PhiloxWords counter, u64 key) {
  u32 key_low = static_cast<u32>(key);
  u32 key_high = static_cast<u32>(key >> 32);
  ORTHANT_UNROLL
  for (int round = 0; round < 10; ++round) {
    const u64 product_a = 0xD2511F53ULL * counter.a;
    const u64 product_c = 0xCD9E8D57ULL * counter.c;
    counter = {static_cast<u32>(product_c >> 32) ^ counter.b ^ key_low, static_cast<u32>(product_c),
               static_cast<u32>(product_a >> 32) ^ counter.d ^ key_high, static_cast<u32>(product_a)};
    key_low += 0x9E3779B9U;
    key_high += 0xBB67AE85U;
  }
  return counter;
}

}  // namespace orthant
