// The set of inputs that a node of the expression graph depends on.
#pragma once

#include <compare>
#include <cstdint>
#include <vector>

namespace orthant {

// A sparse bit set of input indices.
class VariableSet {
 public:
  VariableSet() = default;
  explicit VariableSet(int variable) : words_{{variable / kWordSize, std::uint64_t{1} << variable % kWordSize}} {}

  [[nodiscard]] bool empty() const { return words_.empty(); }
  [[nodiscard]] int size() const;
  [[nodiscard]] bool contains(int variable) const;
  [[nodiscard]] bool is_subset_of(const VariableSet& other) const;
  // Returns the indices in ascending order.
  [[nodiscard]] std::vector<int> to_vector() const;

  friend VariableSet operator|(const VariableSet& a, const VariableSet& b);
  auto operator<=>(const VariableSet&) const = default;

 private:
  static constexpr int kWordSize = 64;

  struct Word {
    int index;
    std::uint64_t bits;

    auto operator<=>(const Word&) const = default;
  };

  [[nodiscard]] std::uint64_t get_bits(int word_index) const;

  std::vector<Word> words_;  // The nonzero words, in ascending order of index.
};

}  // namespace orthant
