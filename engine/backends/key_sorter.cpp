#include "backends/key_sorter.hpp"

#include <array>
#include <bit>

namespace orthant {

KeySorter::KeySorter(Executor& executor, u32 entry_count)
    : executor_(executor),
      chunk_size_(executor.is_gpu() ? 2048 : 32768),
      chunk_count_((entry_count + chunk_size_ - 1) / chunk_size_),
      entries_(executor.make_array<KeyIndexPair>(entry_count)),
      scratch_entries_(executor.make_array<KeyIndexPair>(entry_count)),
      digit_counts_(executor.make_array<u32>(std::size_t{kRadixSize} * (chunk_count_ + 1))) {}

cuda::KernelSource KeySorter::make_kernel_source() {
  return {"#include \"backends/cuda/device/sort.cuh\"\n", kRadixSize};
}

void KeySorter::sort(u32 key_bound) {
  const auto key_bits = static_cast<int>(std::bit_width(key_bound - 1));
  const int pass_count = (key_bits + kDigitBits - 1) / kDigitBits;
  for (int k = 0; k < pass_count; ++k) {
    const int bits_per_pass = (key_bits + pass_count - 1) / pass_count;
    const SortPass pass{entries_.data(),      scratch_entries_.data(),
                        digit_counts_.data(), static_cast<u32>(entries_.size()),
                        chunk_size_,          chunk_count_,
                        k * bits_per_pass,    (1U << bits_per_pass) - 1};
    executor_.is_gpu() ? run_pass_on_gpu(pass) : run_pass_on_cpu(pass);
    std::swap(entries_, scratch_entries_);
  }
}

void KeySorter::run_pass_on_cpu(const SortPass& pass) {
  executor_.run_chunks("sort", chunk_count_, pass.size, [pass](std::size_t chunk, int /*thread*/) {
    std::array<u32, kRadixSize> digit_counts{};
    for (u32 i = pass.begin(chunk), end = pass.end(chunk); i < end; ++i) ++digit_counts[pass.get_digit(pass.in[i])];
    for (u32 digit = 0; digit < kRadixSize; ++digit)
      pass.counts[digit * pass.chunk_count + chunk] = digit_counts[digit];
  });
  u32 running_total = 0;
  for (u32 k = 0; k < kRadixSize * chunk_count_; ++k) running_total += std::exchange(pass.counts[k], running_total);
  executor_.run_chunks("sort", chunk_count_, pass.size, [&pass](std::size_t chunk, int /*thread*/) {
    const SortPass local_pass = pass;
    std::array<u32, kRadixSize> next_offsets{};
    for (u32 digit = 0; digit < kRadixSize; ++digit)
      next_offsets[digit] = local_pass.counts[digit * local_pass.chunk_count + chunk];
    for (u32 i = local_pass.begin(chunk), end = local_pass.end(chunk); i < end; ++i)
      local_pass.out[next_offsets[local_pass.get_digit(local_pass.in[i])]++] = local_pass.in[i];
  });
}

void KeySorter::run_pass_on_gpu(const SortPass& pass) {
  const std::size_t chunk_block_count = (chunk_count_ + kRadixSize / 32 - 1) / (kRadixSize / 32);
  for (const auto& [name, block_count] : {std::pair("count_digits", chunk_block_count),
                                          {"scan_digits", kRadixSize},
                                          {"scatter_digits", chunk_block_count}})
    executor_.launch("sort", executor_.get_kernel(name, name, make_kernel_source), {block_count, 1}, pass.size, pass);
}

}  // namespace orthant
