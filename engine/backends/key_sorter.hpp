// A stable radix sort of small integer keys, in time linear in the key count.
#pragma once

#include "backends/executor.hpp"
#include "kernels/sort.h"

namespace orthant {

class KeySorter {
 public:
  KeySorter(Executor& executor, u32 entry_count);

  // The caller fills the entries before sort(), and calls get_entries() again to read the result.
  [[nodiscard]] KeyIndexPair* get_entries() const { return entries_.data(); }
  // Returns a function that restores the current entries.
  std::function<void()> save_entries() {
    return [this, entries = executor_.clone_array(entries_)] { entries_ = entries; };
  }
  // Every key must be less than `key_bound`.
  void sort(u32 key_bound);

  static cuda::KernelSource make_kernel_source();

 private:
  void run_pass_on_cpu(const SortPass& pass);
  void run_pass_on_gpu(const SortPass& pass);

  Executor& executor_;
  u32 chunk_size_;
  u32 chunk_count_;
  Array<KeyIndexPair> entries_;
  Array<KeyIndexPair> scratch_entries_;
  Array<u32> digit_counts_;
};

}  // namespace orthant
