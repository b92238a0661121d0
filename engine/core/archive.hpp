// Tagged serialization. A state is a tree of named fields, and one serialize() function both saves and loads it.
#pragma once

#include <bit>
#include <cstring>
#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "core/diagnostics.hpp"
#include "orthant/errors.hpp"

namespace orthant {

static_assert(std::endian::native == std::endian::little, "packed arrays are stored in little-endian byte order");

using Record = nlohmann::json;

// A record lacks a field, or its fields contradict each other.
struct CorruptRecord : Error {
  using Error::Error;
};

// A record is intact, but this release cannot continue from it.
struct ObsoleteRecord : Error {
  using Error::Error;
};

// Throws CorruptRecord, which names `field`, unless `is_valid`.
void validate_record(bool is_valid, std::string_view field);

// A cursor into a record. Numbers, enumerations, strings, optionals, pairs and vectors are built in. Another type needs
// a member serialize(Archive&), or a function serialize(Archive&, Type&).
class Archive {
 public:
  using Serializer = std::function<void(Archive&)>;

  Archive(Record& record, bool is_reading) : record_(&record), is_reading_(is_reading) {}
  // Returns the CBOR encoding of the record that `serializer` writes.
  static std::string encode(const Serializer& serializer);
  // Throws CorruptRecord.
  static std::shared_ptr<Record> decode(std::string_view cbor);

  [[nodiscard]] bool is_reading() const { return is_reading_; }
  // Returns the field `name`. When reading, it must exist.
  [[nodiscard]] Archive get_field(std::string_view name) const;
  // Returns `is_present` when writing, and whether the field `name` exists when reading.
  [[nodiscard]] bool has_field(std::string_view name, bool is_present) const;
  // Makes this record a list of `size` items when writing. Returns the size of the list.
  [[nodiscard]] std::size_t serialize_size(std::size_t size) const;
  [[nodiscard]] Archive get_item(std::size_t index) const;
  // Writes the layout version of this record. When reading, returns the stored one, which must not exceed `version`.
  int serialize_version(int version);

  template <class Value>
  Archive& operator()(std::string_view name, Value& value) {
    get_field(name).serialize_item(value);
    return *this;
  }
  // An empty optional is an absent field.
  template <class Value>
  Archive& operator()(std::string_view name, std::optional<Value>& value) {
    if (!has_field(name, value.has_value()))
      value.reset();
    else
      (*this)(name, value ? *value : value.emplace());
    return *this;
  }
  // Writes `value`, or returns the stored one.
  template <class Value>
  Value exchange(std::string_view name, Value value) {
    (*this)(name, value);
    return value;
  }

  // Stores a long vector of plain structs as one packed array for each member. `columns` alternate between the name
  // and the pointer to a member.
  template <class Row, class... Columns>
  Archive& serialize_table(std::string_view name, std::vector<Row>& rows, Columns... columns) {
    get_field(name).serialize_columns(rows, true, columns...);
    return *this;
  }

  template <class Value>
  void serialize_item(Value& value) {
    if constexpr (std::is_same_v<Value, bool>) {
      value = serialize_integer(value) != 0;
    } else if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value>) {
      value = static_cast<Value>(serialize_integer(static_cast<std::int64_t>(value)));
    } else if constexpr (std::is_floating_point_v<Value>) {
      value = static_cast<Value>(serialize_number(value));
    } else if constexpr (requires { value.serialize(*this); }) {
      value.serialize(*this);
    } else {
      serialize(*this, value);
    }
  }
  // When reading, the magnitude must not exceed 2^30, so that arithmetic on a stored counter cannot overflow.
  void serialize_item(int& value);
  void serialize_item(std::string& value);
  void serialize_item(Diagnostic& diagnostic);
  template <class First, class Second>
  void serialize_item(std::pair<First, Second>& pair) {
    (*this)("first", pair.first)("second", pair.second);
  }
  template <class Item>
  void serialize_item(std::vector<Item>& items) {
    if constexpr (std::is_arithmetic_v<Item>) {
      const std::span<const std::byte> bytes = serialize_bytes(std::as_bytes(std::span(items)));
      if (!is_reading_) return;
      items.resize(bytes.size() / sizeof(Item));
      if (!items.empty()) std::memcpy(items.data(), bytes.data(), items.size() * sizeof(Item));
    } else {
      items.resize(serialize_size(items.size()));
      for (std::size_t k = 0; k < items.size(); ++k) get_item(k).serialize_item(items[k]);
    }
  }

 private:
  std::int64_t serialize_integer(std::int64_t value);
  double serialize_number(double value);
  std::span<const std::byte> serialize_bytes(std::span<const std::byte> bytes);

  template <class Row, class Member, class... Columns>
  void serialize_columns(std::vector<Row>& rows, bool is_first, std::string_view name, Member Row::* member,
                         Columns... columns) {
    std::vector<Member> column(is_reading_ ? 0 : rows.size());
    for (std::size_t k = 0; k < column.size(); ++k) column[k] = rows[k].*member;
    (*this)(name, column);
    if (is_first) rows.resize(column.size());
    validate_record(column.size() == rows.size(), name);
    for (std::size_t k = 0; k < column.size(); ++k) rows[k].*member = column[k];
    if constexpr (sizeof...(columns) > 0) serialize_columns(rows, false, columns...);
  }

  Record* record_;
  bool is_reading_;
};

}  // namespace orthant
