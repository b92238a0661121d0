// A vector that is aligned to a cache line, so that no SIMD load crosses a line boundary.
#pragma once

#include <boost/align/aligned_allocator.hpp>
#include <vector>

namespace orthant {

template <class T>
using AlignedVector = std::vector<T, boost::alignment::aligned_allocator<T, 64>>;
using AlignedDoubleVector = AlignedVector<double>;

}  // namespace orthant
