#include "fuzz/checkpoint_mutator.hpp"

#include <cstring>
#include <map>
#include <nlohmann/json.hpp>
#include <random>

#include "core/archive.hpp"

namespace orthant::test {
namespace {

constexpr std::string_view kCheckpointHeader = "Orthant checkpoint, format 3\n";
constexpr std::size_t kChecksumLength = 8;

// Fields by their path without list indices, so that the items of a long list count as one field.
using FieldGroups = std::map<std::string, std::vector<Record*>>;

void collect_fields(Record& record, const std::string& path, FieldGroups& groups) {
  groups[path].push_back(&record);
  if (record.is_array()) {
    for (Record& item : record) collect_fields(item, path + "[]", groups);
  } else if (record.is_object()) {
    for (auto field = record.begin(); field != record.end(); ++field) {
      if (field.key() != "version") collect_fields(*field, path + "/" + field.key(), groups);
    }
  }
}

std::shared_ptr<Record> try_decode(std::string_view cbor) try {
  std::shared_ptr<Record> record = Archive::decode(cbor);
  return record->is_object() && !record->empty() ? record : nullptr;
} catch (const CorruptRecord&) {
  return nullptr;
}

class FieldMutator {
 public:
  explicit FieldMutator(unsigned seed) : engine_(seed) {}

  void mutate_record(Record& record) {
    FieldGroups groups;
    collect_fields(record, "", groups);
    // Most mutations go to the methods, although the analysis and the transforms have more fields.
    std::vector<const std::vector<Record*>*> candidates;
    const bool prefers_methods = draw_index(3) != 0;
    for (const auto& [path, fields] : groups) {
      if (path.starts_with("/fingerprint") || path.empty()) continue;
      const bool is_structured_state = path.ends_with("/attempts[]/state") && !fields.front()->empty();
      const bool is_method_state = path.find("/integrator/state/") != std::string::npos;
      if (prefers_methods && (is_structured_state || is_method_state)) candidates.push_back(&fields);
    }
    if (candidates.empty()) {
      for (const auto& [path, fields] : groups) candidates.push_back(&fields);
    }
    const std::vector<Record*>& fields = *candidates[draw_index(candidates.size())];
    mutate_field(*fields[draw_index(fields.size())], *fields[draw_index(fields.size())]);
  }

  std::size_t draw_index(std::size_t count) { return engine_() % count; }

 private:
  template <class Value>
  Value draw_value(std::initializer_list<Value> values) {
    return values.begin()[draw_index(values.size())];
  }

  std::int64_t mutate_integer(std::int64_t value) {
    const auto bits = static_cast<std::uint64_t>(value);
    return static_cast<std::int64_t>(draw_value<std::uint64_t>(
        {0, 1, ~0ULL, bits + 1, bits - 1, 2 * bits, bits / 2, draw_index(70), 1ULL << draw_index(64), 1 << 30}));
  }

  double mutate_number(double value) {
    return draw_value<double>({0, -1, -value, 2 * value, 1e9 * value, 1e-300, 1e300, INFINITY, -INFINITY, NAN});
  }

  template <class Item, class Mutation>
  void mutate_packed_item(std::vector<std::uint8_t>& bytes, const Mutation& mutation) {
    if (bytes.size() < sizeof(Item)) return;
    std::uint8_t* const address = &bytes[sizeof(Item) * draw_index(bytes.size() / sizeof(Item))];
    Item item;
    std::memcpy(&item, address, sizeof(Item));
    item = static_cast<Item>(mutation(item));
    std::memcpy(address, &item, sizeof(Item));
  }

  template <class Sequence>
  void mutate_length(Sequence& items, std::size_t stride) {
    const std::size_t size = items.size();
    const auto new_size =
        draw_value<std::size_t>({0, size / 2, size - std::min(size, stride), size + stride, 2 * size});
    items.resize(new_size);
    for (std::size_t k = size; k < new_size && size > 0; ++k) items[k] = items[k % size];
  }

  // The type of a packed array's items is not stored. A structured method's state is a nested record.
  void mutate_bytes(std::vector<std::uint8_t>& bytes) {
    if (const auto record = try_decode({reinterpret_cast<const char*>(bytes.data()), bytes.size()})) {
      mutate_record(*record);
      bytes = Record::to_cbor(*record);
      return;
    }
    const auto integer_mutation = [this](std::int64_t value) { return mutate_integer(value); };
    switch (draw_index(5)) {
      case 0: return mutate_packed_item<std::uint8_t>(bytes, integer_mutation);
      case 1: return mutate_packed_item<std::int32_t>(bytes, integer_mutation);
      case 2: return mutate_packed_item<double>(bytes, [this](double value) { return mutate_number(value); });
      default: return mutate_length(bytes, 8);
    }
  }

  // `sibling` is a field of the same group, and may be `field`.
  void mutate_field(Record& field, const Record& sibling) {
    if (&field != &sibling && draw_index(8) == 0) {
      field = Record(sibling);
    } else if (field.is_number_integer()) {
      field = mutate_integer(field.get<std::int64_t>());
    } else if (field.is_number()) {
      field = mutate_number(field.get<double>());
    } else if (field.is_binary()) {
      mutate_bytes(field.get_binary());
    } else if (field.is_array()) {
      mutate_length(field.get_ref<Record::array_t&>(), 1);
    } else if (field.is_object() && !field.empty()) {
      field.erase(std::next(field.begin(), static_cast<std::ptrdiff_t>(draw_index(field.size()))));
    } else if (field.is_string()) {
      field =
          draw_value<const char*>({"", "adaptive", "product", "sparse-grid", "lattice", "vegas", "smc", "channels"});
    }
  }

  std::mt19937_64 engine_;
};

}  // namespace

std::optional<std::string> mutate_checkpoint_fields(std::string_view checkpoint, unsigned seed) {
  if (!checkpoint.starts_with(kCheckpointHeader) || checkpoint.size() < kCheckpointHeader.size() + kChecksumLength)
    return std::nullopt;
  checkpoint.remove_prefix(kCheckpointHeader.size());
  checkpoint.remove_suffix(kChecksumLength);
  const std::shared_ptr<Record> record = try_decode(checkpoint);
  if (!record) return std::nullopt;
  FieldMutator mutator(seed);
  do {
    mutator.mutate_record(*record);
  } while (mutator.draw_index(3) == 0);
  std::string bytes(kCheckpointHeader);
  Record::to_cbor(*record, bytes);
  return bytes.append(kChecksumLength, '0');
}

}  // namespace orthant::test
