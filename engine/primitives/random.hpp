// A counter-based random number generator for host-side decisions.
#pragma once

#include "kernels/sampling.h"

namespace orthant {

class Random {
 public:
  Random(u64 seed, u32 stream) : seed_(seed), stream_(stream) {}

  // Returns a uniform variate in (0, 1).
  double draw_uniform() {
    const u32 word_index = draw_count_++ % 4;
    if (word_index == 0) words_ = philox({draw_count_, stream_, 0, 1}, seed_);
    return to_unit_interval(word_index < 2 ? (word_index == 0 ? words_.a : words_.b)
                                           : (word_index == 2 ? words_.c : words_.d));
  }
  void serialize(auto& archive) {
    archive("seed", seed_)("stream", stream_)("draw_count", draw_count_)("a", words_.a)("b", words_.b)("c", words_.c)(
        "d", words_.d);
  }
  double draw_sign() { return draw_uniform() < 0.5 ? -1 : 1; }

 private:
  u64 seed_;
  u32 stream_;
  u32 draw_count_ = 0;
  PhiloxWords words_{};
};

}  // namespace orthant
