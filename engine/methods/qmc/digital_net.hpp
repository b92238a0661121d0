// Sobol's sequence with the direction numbers of Joe and Kuo (2008) and a random linear scrambling (Matousek, 1998).
#pragma once

#include <span>
#include <vector>

#include "kernels/sampling.h"

namespace orthant {

// Axis k gets dimension sobol_dimensions[k] of the sequence. The low dimensions are the most uniform.
std::vector<NetAxis> make_scrambled_net(std::span<const int> sobol_dimensions, u64 seed, u32 stream);

}  // namespace orthant
