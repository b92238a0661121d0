#include "methods/qmc/digital_net.hpp"

#include <algorithm>
#include <bit>
#include <boost/random/sobol.hpp>

#include "primitives/random.hpp"

namespace orthant {

std::vector<NetAxis> make_scrambled_net(std::span<const int> sobol_dimensions, u64 seed, u32 stream) {
  constexpr int kBitCount = 32;
  const std::size_t dimension = std::ranges::max(sobol_dimensions) + 1;
  boost::random::sobol_engine<u32, kBitCount> engine(dimension);
  std::array<std::vector<u32>, kBitCount - 1> directions;
  for (std::size_t bit = 0; bit < directions.size(); ++bit) {
    // The engine visits the points in Gray-code order from index 1, so this is the point whose index is 2^bit.
    engine.seed((2U << bit) - 2);
    directions[bit].resize(dimension);
    std::ranges::generate(directions[bit], std::ref(engine));
  }
  Random random(seed, stream);
  std::vector<NetAxis> net(sobol_dimensions.size());
  for (std::size_t axis = 0; axis < net.size(); ++axis) {
    std::array<u32, kBitCount> columns{};  // Of a random triangular matrix with a unit diagonal.
    for (int bit = 0; bit < kBitCount; ++bit)
      columns[bit] = 1U << bit | static_cast<u32>(std::ldexp(random.draw_uniform(), bit));
    for (std::size_t bit = 0; bit < directions.size(); ++bit) {
      u32 direction = 0;
      for (u32 rest = directions[bit][sobol_dimensions[axis]]; rest != 0; rest &= rest - 1)
        direction ^= columns[std::countr_zero(rest)];
      u32* entries = net[axis].entries[bit / kNetDigitBits];
      const u32 digit_bit = 1U << bit % kNetDigitBits;
      for (u32 digit = 0; digit < digit_bit; ++digit) entries[digit_bit | digit] = entries[digit] ^ direction;
    }
  }
  return net;
}

}  // namespace orthant
