#include "expression/variable_set.hpp"

#include <algorithm>
#include <bit>

namespace orthant {

std::uint64_t VariableSet::get_bits(int word_index) const {
  const auto word = std::ranges::lower_bound(words_, word_index, {}, &Word::index);
  return word != words_.end() && word->index == word_index ? word->bits : 0;
}

int VariableSet::size() const {
  int count = 0;
  for (const Word& word : words_) count += std::popcount(word.bits);
  return count;
}

bool VariableSet::contains(int variable) const {
  return (get_bits(variable / kWordSize) >> variable % kWordSize & 1) != 0;
}

bool VariableSet::is_subset_of(const VariableSet& other) const {
  return std::ranges::all_of(words_, [&](const Word& word) { return (word.bits & ~other.get_bits(word.index)) == 0; });
}

std::vector<int> VariableSet::to_vector() const {
  std::vector<int> variables;
  for (const Word& word : words_) {
    for (std::uint64_t bits = word.bits; bits != 0; bits &= bits - 1)
      variables.push_back(word.index * kWordSize + std::countr_zero(bits));
  }
  return variables;
}

VariableSet operator|(const VariableSet& a, const VariableSet& b) {
  VariableSet result;
  auto next = b.words_.begin();
  for (VariableSet::Word word : a.words_) {
    while (next != b.words_.end() && next->index < word.index) result.words_.push_back(*next++);
    if (next != b.words_.end() && next->index == word.index) word.bits |= next++->bits;
    result.words_.push_back(word);
  }
  result.words_.insert(result.words_.end(), next, b.words_.end());
  return result;
}

}  // namespace orthant
