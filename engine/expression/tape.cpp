#include "expression/tape.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "expression/register_allocator.hpp"

namespace orthant {
namespace {

using Fusion = TapeInstruction::Fusion;

constexpr int kRowPitch =
    kSimdBlockSize + kSimdLaneCount;  // The padding keeps rows from mapping to the same cache sets.
constexpr int kZeroSlot = -1;         // The slot of a broadcast constant 0.
constexpr int kOneSlot = -2;
constexpr std::size_t kMinFusedTermCount = 3;
constexpr std::size_t kMaxFusedTermCount = 16;  // The operands of all terms are live at once.

// An instruction whose operands are slots, before workspace offsets are assigned.
struct VirtualInstruction {
  Op op;
  Fusion fusion = Fusion::kNone;
  std::array<int, 3> operands;
  bool is_absorbed = false;
  const Program::Call* call = nullptr;
  // For kSumOfProducts: the three factors of each term, of which the last is broadcast, and whether it is added or
  // subtracted.
  std::vector<int> factors = {};
  std::vector<Op> term_signs = {};

  [[nodiscard]] std::span<const int> get_source_slots() const {
    if (!factors.empty()) return factors;
    return call != nullptr ? std::span(call->arguments)
                           : std::span(operands.data(), fusion == Fusion::kNone ? get_arity(op) : 3);
  }
};

// Replaces the chain of additions and subtractions that ends in `sum`, and their products, by one instruction that
// keeps their order. find_producer(slot) returns null unless the slot has a single use.
template <class Lookup, class Predicate>
void fuse_sum_of_products(VirtualInstruction& sum, const Lookup& find_producer, const Predicate& is_broadcast) {
  const auto is_sum = [](const VirtualInstruction* instruction) {
    return instruction != nullptr && (instruction->op == Op::add || instruction->op == Op::subtract);
  };
  const auto is_squared_difference = [&](int slot) {
    const VirtualInstruction* square = find_producer(slot);
    return square != nullptr && square->op == Op::square && is_sum(find_producer(square->operands[0]));
  };
  std::vector<VirtualInstruction*> links;
  std::vector<std::pair<Op, int>> terms;
  int rest = kZeroSlot;
  for (VirtualInstruction* link = &sum; is_sum(link) && terms.size() + 1 < kMaxFusedTermCount;
       link = find_producer(rest)) {
    const int side =
        link->op == Op::add && !is_sum(find_producer(link->operands[0])) && is_sum(find_producer(link->operands[1]))
            ? 1
            : 0;
    if (is_squared_difference(link->operands[1 - side])) break;  // That has a fusion of its own.
    links.push_back(link);
    terms.emplace_back(link->op, link->operands[1 - side]);
    rest = link->operands[side];
  }
  terms.emplace_back(Op::add, rest);
  if (terms.size() < kMinFusedTermCount) return;
  for (VirtualInstruction* link : std::span(links).subspan(1)) link->is_absorbed = true;
  sum.fusion = Fusion::kSumOfProducts;
  for (const auto& [sign, slot] : std::views::reverse(terms)) {
    VirtualInstruction* product = find_producer(slot);
    sum.term_signs.push_back(sign);
    if (product == nullptr || (product->op != Op::multiply && product->op != Op::square)) {
      sum.factors.insert(sum.factors.end(), {slot, kOneSlot, kOneSlot});
      continue;
    }
    std::array factors = {product->operands[0], product->operands[get_arity(product->op) - 1], kOneSlot};
    for (int side = 0; side < 2 && product->op == Op::multiply && factors[2] == kOneSlot; ++side) {
      VirtualInstruction* scaled = find_producer(factors[side]);
      if (scaled == nullptr || scaled->op != Op::multiply || is_broadcast(factors[1 - side]) ||
          is_broadcast(scaled->operands[0]) == is_broadcast(scaled->operands[1]))
        continue;
      const int scale_side = is_broadcast(scaled->operands[0]) ? 0 : 1;
      factors = {scaled->operands[1 - scale_side], factors[1 - side], scaled->operands[scale_side]};
      scaled->is_absorbed = true;
    }
    sum.factors.insert(sum.factors.end(), factors.begin(), factors.end());
    product->is_absorbed = true;
  }
}

// Fuses sums of products, a * b + c and (a - b)^2 + c into single instructions. Each fusion saves a pass over the
// block.
template <class Predicate>
std::vector<VirtualInstruction> fuse_instructions(const Program& program, const Predicate& is_broadcast) {
  std::vector<int> use_counts(program.get_slot_count());
  std::vector<VirtualInstruction> virtual_instructions;
  for (const auto& [op, operands, call_index] : program.instructions) {
    virtual_instructions.push_back(
        {op, Fusion::kNone, operands, false, call_index < 0 ? nullptr : &program.calls[call_index]});
    for (const int slot : virtual_instructions.back().get_source_slots()) ++use_counts[slot];
  }
  for (const int slot : program.outputs) ++use_counts[slot];
  const auto find_single_use_producer = [&](int slot) {
    return slot >= program.get_first_result_slot() && use_counts[slot] == 1
               ? &virtual_instructions[slot - program.get_first_result_slot()]
               : nullptr;
  };
  for (VirtualInstruction& virtual_instruction : std::views::reverse(virtual_instructions)) {
    if (!virtual_instruction.is_absorbed)
      fuse_sum_of_products(virtual_instruction, find_single_use_producer, is_broadcast);
  }
  for (VirtualInstruction& virtual_instruction : virtual_instructions) {
    if (virtual_instruction.is_absorbed) continue;
    if (VirtualInstruction* producer =
            virtual_instruction.op == Op::square ? find_single_use_producer(virtual_instruction.operands[0]) : nullptr;
        producer != nullptr && producer->op == Op::subtract && producer->fusion == Fusion::kNone) {
      virtual_instruction = {
          Op::square, Fusion::kSquareDifference, {producer->operands[0], producer->operands[1], kZeroSlot}};
      producer->is_absorbed = true;
    }
    for (int side = 1; side >= 0 && virtual_instruction.op == Op::add && virtual_instruction.fusion == Fusion::kNone;
         --side) {
      VirtualInstruction* producer = find_single_use_producer(virtual_instruction.operands[side]);
      if (producer == nullptr || (producer->op != Op::multiply && producer->op != Op::square)) continue;
      const bool is_unfused_square = producer->op == Op::square && producer->fusion == Fusion::kNone;
      virtual_instruction = {Op::add,
                             producer->fusion == Fusion::kNone ? Fusion::kMultiplyAdd : producer->fusion,
                             {producer->operands[0], producer->operands[is_unfused_square ? 0 : 1],
                              virtual_instruction.operands[1 - side]}};
      producer->is_absorbed = true;
    }
  }
  return virtual_instructions;
}

}  // namespace

template <class Real>
BasicTape<Real>::BasicTape(const Program& program, int first_broadcast_input) {
  const int first_result_slot = program.get_first_result_slot();
  const auto is_broadcast = [&](int slot) {
    return slot < 0 || (slot >= std::min(first_broadcast_input, program.input_count) && slot < first_result_slot);
  };
  const std::vector<VirtualInstruction> virtual_instructions = fuse_instructions(program, is_broadcast);
  int first_row_offset = 2 * kSimdLaneCount;  // The broadcast constants 0 and 1 come first.
  std::vector<int> offsets(program.get_slot_count());
  for (int slot = 0; slot < first_result_slot; ++slot)
    offsets[slot] =
        std::exchange(first_row_offset, first_row_offset + (is_broadcast(slot) ? kSimdLaneCount : kRowPitch));
  RegisterAllocator allocator(0, {.allows_aliasing = true});
  const auto get_row_offset = [&](int row) { return first_row_offset + row * kRowPitch; };
  const auto append = [&](TapeInstruction instruction, std::span<const int> slots) {
    for (std::size_t k = 0; k < slots.size(); ++k) {
      instruction.operands[k] = slots[k] < 0 ? (kZeroSlot - slots[k]) * kSimdLaneCount : offsets[slots[k]];
      instruction.masks[k] = is_broadcast(slots[k]) ? 0 : -1;
    }
    instructions_.push_back(instruction);
  };
  const auto emit = [&](const VirtualInstruction& instruction, int out) {
    const auto term_count = static_cast<int>(instruction.term_signs.size());
    append({instruction.op, instruction.fusion, out, {}, {}, term_count},
           term_count > 0 ? std::span<const int>() : instruction.get_source_slots());
    for (std::size_t k = 0; k < instruction.term_signs.size(); ++k) {
      std::array factors = {instruction.factors[3 * k], instruction.factors[3 * k + 1], instruction.factors[3 * k + 2]};
      if (is_broadcast(factors[0])) std::swap(factors[0], factors[1]);
      append({instruction.term_signs[k], factors[2] == kOneSlot ? Fusion::kNone : Fusion::kScaledProduct, 0, {}, {}, 0},
             factors);
    }
    return out;
  };
  const auto copy_to_row = [&](int slot) {
    return emit({Op::add, Fusion::kNone, {slot, kZeroSlot, 0}}, get_row_offset(allocator.allocate_unused()));
  };
  const auto emit_call = [&](const Program::Call& call, int out) {
    std::vector<int> rows;
    for (const int slot : call.arguments) rows.push_back(is_broadcast(slot) ? copy_to_row(slot) : offsets[slot]);
    calls_.push_back(
        {static_cast<int>(instructions_.size()), call.function, call.function->make_evaluator(), std::move(rows), out});
    return out;
  };
  std::vector<int> rows_by_slot;
  allocator.assign_registers(
      program, rows_by_slot,
      [&](int i) {
        const VirtualInstruction& instruction = virtual_instructions[i];
        const int out = get_row_offset(rows_by_slot[first_result_slot + i]);
        offsets[first_result_slot + i] =
            instruction.call != nullptr ? emit_call(*instruction.call, out) : emit(instruction, out);
      },
      [&](int i) {
        return virtual_instructions[i].is_absorbed ? std::span<const int>()
                                                   : virtual_instructions[i].get_source_slots();
      });
  // Every output gets a separate row, which the caller may overwrite.
  for (const int slot : program.outputs)
    output_offsets_.push_back(slot >= first_result_slot && std::ranges::count(output_offsets_, offsets[slot]) == 0
                                  ? offsets[slot]
                                  : copy_to_row(slot));

  input_offsets_.assign(offsets.begin(), offsets.begin() + program.input_count);
  workspace_.resize(kValuesPerDouble<Real> * get_row_offset(allocator.get_register_count()));
  fill_broadcast_row(kSimdLaneCount, 1);
  for (int slot = program.input_count; slot < first_result_slot; ++slot)
    fill_broadcast_row(offsets[slot], static_cast<Real>(to_double(program.uniforms[slot - program.input_count].value)));
}

template <class Real>
void BasicTape<Real>::run(int count) {
  int executed_count = 0;
  for (const Call& call : calls_) {
    loops_->run_tape(instructions_.data() + executed_count, call.next_instruction - executed_count, workspace_.data(),
                     count);
    executed_count = call.next_instruction;
    run_call(call, count);
  }
  loops_->run_tape(instructions_.data() + executed_count, static_cast<int>(instructions_.size()) - executed_count,
                   workspace_.data(), count);
}

template <class Real>
void BasicTape<Real>::run_call(const Call& call, int count) {
  if constexpr (kIsSingle<Real>) {
    widened_rows_.resize((call.argument_offsets.size() + 1) * kSimdBlockSize);
    for (int start = 0; start < count; start += kSimdBlockSize) {
      const auto chunk_size = static_cast<std::size_t>(std::min(count - start, kSimdBlockSize));
      double* row = widened_rows_.data();
      argument_rows_.clear();
      for (const int offset : call.argument_offsets) {
        std::copy_n(get_row(offset) + start, chunk_size, row);
        argument_rows_.push_back(std::exchange(row, row + kSimdBlockSize));
      }
      call.evaluate(argument_rows_, {row, chunk_size});
      std::copy_n(row, chunk_size, get_row(call.out) + start);
    }
  } else {
    argument_rows_.clear();
    for (const int offset : call.argument_offsets) argument_rows_.push_back(get_row(offset));
    call.evaluate(argument_rows_, {get_row(call.out), static_cast<std::size_t>(count)});
  }
}

template <class Real>
void BasicTape<Real>::broadcast(int i, Real value) {
  fill_broadcast_row(input_offsets_[i], value);
}

template class BasicTape<double>;
template class BasicTape<float>;

}  // namespace orthant
