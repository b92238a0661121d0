// The libFuzzer entry points. The environment variable ORTHANT_READER selects the reader.
#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "fuzz/checkpoint_mutator.hpp"
#include "fuzz/readers.hpp"

namespace {

std::string_view get_reader_name() {
  static const char* const name = std::getenv("ORTHANT_READER");
  return name == nullptr ? "formula" : name;
}

}  // namespace

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

// The problem that precedes a checkpoint stays as it is, since the checkpoint's fingerprint must match it.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const std::size_t offset = get_reader_name() == "checkpoint" ? input.find('\0') + 1 : 0;
  if (offset == max_size) return size;
  constexpr unsigned kByteMutationPeriod = 16;
  if (offset > 0 && seed % kByteMutationPeriod != 0) {
    const auto checkpoint = orthant::test::mutate_checkpoint_fields(input.substr(offset), seed);
    if (checkpoint && offset + checkpoint->size() <= max_size) {
      std::ranges::copy(*checkpoint, data + offset);
      return offset + checkpoint->size();
    }
  }
  return offset + LLVMFuzzerMutate(data + offset, size - offset, max_size - offset);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const bool is_accepted = orthant::test::run_reader(get_reader_name(), {reinterpret_cast<const char*>(data), size});
  // No mutation of a rejected checkpoint is likely to repair it, so -1 keeps it out of the corpus.
  return is_accepted || get_reader_name() != "checkpoint" ? 0 : -1;
}
