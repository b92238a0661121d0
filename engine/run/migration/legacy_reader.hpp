// The primitive types of checkpoint formats 1 and 2. The layouts in this directory are frozen: they must not depend on
// the engine's present types.
#pragma once

#include <nlohmann/json.hpp>

#include "core/archive.hpp"

namespace orthant::legacy {

// A cursor, which can be copied to try a layout. Every function throws CorruptRecord at the end of the data.
class Reader {
 public:
  Reader(std::string_view bytes, int format_version) : bytes_(bytes), format_version_(format_version) {}

  [[nodiscard]] int get_format_version() const { return format_version_; }
  [[nodiscard]] bool is_at_end() const { return bytes_.empty(); }

  template <class Number>
  Number read() {
    Number value;
    std::memcpy(&value, read_bytes(sizeof value).data(), sizeof value);
    return value;
  }
  double read_double() { return read<double>(); }
  std::int32_t read_int() { return read<std::int32_t>(); }
  std::int64_t read_long() { return read<std::int64_t>(); }
  int read_flag() {
    const int flag = read<std::uint8_t>();
    validate_record(flag <= 1, "flag");
    return flag;
  }
  std::string read_string() { return std::string(read_bytes(read_length(1))); }

  // Returns `count` numbers of `item_size` bytes as a packed array.
  Record read_packed(std::size_t count, std::size_t item_size) {
    const std::string_view bytes = read_bytes(count * item_size);
    return Record::binary({bytes.begin(), bytes.end()});
  }
  Record read_array(std::size_t item_size = sizeof(double)) { return read_packed(read_length(item_size), item_size); }

  template <class ReadItem>
  Record read_list(const ReadItem& read_item) {
    Record list = Record::array();
    for (std::size_t count = read_length(1); count > 0; --count) list.push_back(read_item(*this));
    return list;
  }

  // Sets the field `name` of `record`, if the optional has a value.
  template <class ReadValue>
  void read_optional(Record& record, const char* name, const ReadValue& read_value) {
    if (read_flag() == 0) record[name] = std::invoke(read_value, *this);
  }
  void read_optional_doubles(Record& record, std::initializer_list<const char*> names) {
    for (const char* name : names) read_optional(record, name, &Reader::read_double);
  }
  Record read_doubles(std::initializer_list<const char*> names) {
    Record record;
    for (const char* name : names) record[name] = read_double();
    return record;
  }

  // Converts a list of structs to one packed array for each member. `columns` has their names and sizes.
  Record read_table(std::initializer_list<std::pair<const char*, std::size_t>> columns) {
    std::size_t row_size = 0;
    for (const auto& column : columns) row_size += column.second;
    const std::string_view rows = read_bytes(read_length(row_size) * row_size);
    Record table;
    std::size_t offset = 0;
    for (const auto& [name, size] : columns) {
      std::vector<std::uint8_t> column;
      for (std::size_t at = offset; at < rows.size(); at += row_size)
        column.insert(column.end(), &rows[at], &rows[at] + size);
      table[name] = Record::binary(std::move(column));
      offset += size;
    }
    return table;
  }

 private:
  std::size_t read_length(std::size_t item_size) {
    const auto length = read<std::uint64_t>();
    validate_record(length <= bytes_.size() / item_size, "length");
    return length;
  }
  std::string_view read_bytes(std::size_t count) {
    validate_record(count <= bytes_.size(), "length");
    return std::exchange(bytes_, bytes_.substr(count)).substr(0, count);
  }

  std::string_view bytes_;
  int format_version_;
};

inline Record read_vector(Reader& in) { return in.read_array(); }
inline Record read_pair(Reader& in) { return in.read_doubles({"first", "second"}); }

}  // namespace orthant::legacy
