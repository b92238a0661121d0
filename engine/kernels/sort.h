// Types shared by the CPU and CUDA radix sorts.
#pragma once

#include "kernels/items.h"

namespace orthant {

constexpr int kDigitBits = 8;
constexpr u32 kRadixSize = 1U << kDigitBits;

struct ORTHANT_DEVICE_ALIGNAS(8) KeyIndexPair {
  u32 key;
  u32 index;
};

struct SortPass {
  const KeyIndexPair* in;
  KeyIndexPair* out;
  u32* counts;  // kRadixSize rows of `chunk_count` counts, then kRadixSize row totals.
  u32 size;
  u32 chunk_size;
  u32 chunk_count;
  int shift;
  u32 mask;  // Fewer distinct digits give longer runs of contiguous stores.

  ORTHANT_INLINE u32 get_digit(KeyIndexPair entry) const { return entry.key >> shift & mask; }
  ORTHANT_INLINE u32 begin(u32 chunk) const { return chunk * chunk_size; }
  ORTHANT_INLINE u32 end(u32 chunk) const { return chunk + 1 < chunk_count ? begin(chunk + 1) : size; }
};

}  // namespace orthant
