#include "core/archive.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace orthant {
namespace {

constexpr int kMaxRecordDepth = 64;  // The CBOR parser recurses, so deeper input could overflow the stack.

// Checks the syntax and the nesting depth of a record without building it.
class DepthValidator final : public Record::json_sax_t {
 public:
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool key(string_t& /*name*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return ++depth_ <= kMaxRecordDepth; }
  bool start_array(std::size_t /*size*/) override { return ++depth_ <= kMaxRecordDepth; }
  bool end_object() override { return --depth_ >= 0; }
  bool end_array() override { return --depth_ >= 0; }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Record::exception& /*error*/) override {
    return false;
  }

 private:
  int depth_ = 0;
};

}  // namespace

void validate_record(bool is_valid, std::string_view field) {
  if (!is_valid) throw CorruptRecord(fmt::format("the field '{}' is missing or inconsistent", field));
}

std::string Archive::encode(const Serializer& serializer) {
  Record record;
  Archive archive(record, false);
  serializer(archive);
  std::string cbor;
  Record::to_cbor(record, cbor);
  return cbor;
}

std::shared_ptr<Record> Archive::decode(std::string_view cbor) {
  DepthValidator validator;
  if (!Record::sax_parse(cbor, &validator, Record::input_format_t::cbor))
    throw CorruptRecord("the record is not valid CBOR");
  return std::make_shared<Record>(Record::from_cbor(cbor));
}

Archive Archive::get_field(std::string_view name) const {
  validate_record(has_field(name, true), name);
  return {(*record_)[std::string(name)], is_reading_};
}

bool Archive::has_field(std::string_view name, bool is_present) const {
  return is_reading_ ? record_->contains(std::string(name)) : is_present;
}

std::size_t Archive::serialize_size(std::size_t size) const {
  if (!is_reading_) *record_ = Record::array_t(size);
  validate_record(record_->is_array(), "list");
  return record_->size();
}

Archive Archive::get_item(std::size_t index) const { return {record_->at(index), is_reading_}; }

int Archive::serialize_version(int version) {
  const int stored_version = exchange("version", version);
  if (stored_version > version)
    throw InputError(fmt::format(
        "the checkpoint holds a record of version {} from a later release, and this release reads up to version {}",
        stored_version, version));
  return stored_version;
}

void Archive::serialize_item(int& value) {
  constexpr std::int64_t kMaxMagnitude = 1 << 30;
  const std::int64_t stored_value = serialize_integer(value);
  validate_record(!is_reading_ || (stored_value >= -kMaxMagnitude && stored_value <= kMaxMagnitude), "integer");
  value = static_cast<int>(stored_value);
}

void Archive::serialize_item(std::string& value) {
  if (!is_reading_) *record_ = value;
  validate_record(record_->is_string(), "string");
  record_->get_to(value);
}

void Archive::serialize_item(Diagnostic& diagnostic) {
  const auto code = find_diagnostic_code(exchange("code", std::string(diagnostic.get_code_name())));
  validate_record(code.has_value(), "code");
  diagnostic.code = *code;
  const Archive arguments = get_field("arguments");
  diagnostic.arguments.resize(arguments.serialize_size(diagnostic.arguments.size()));
  for (std::size_t k = 0; k < diagnostic.arguments.size(); ++k) {
    Archive item = arguments.get_item(k);
    if (is_reading_ && item.record_->is_string()) diagnostic.arguments[k] = std::string();
    std::visit([&](auto& value) { item.serialize_item(value); }, diagnostic.arguments[k]);
  }
}

std::int64_t Archive::serialize_integer(std::int64_t value) {
  if (!is_reading_) *record_ = value;
  validate_record(record_->is_number_integer(), "integer");
  return record_->get<std::int64_t>();
}

double Archive::serialize_number(double value) {
  if (!is_reading_) *record_ = value;
  validate_record(record_->is_number(), "number");
  return record_->get<double>();
}

std::span<const std::byte> Archive::serialize_bytes(std::span<const std::byte> bytes) {
  const auto* first = reinterpret_cast<const std::uint8_t*>(bytes.data());
  if (!is_reading_) *record_ = Record::binary({first, first + bytes.size()});
  validate_record(record_->is_binary(), "packed array");
  return std::as_bytes(std::span(record_->get_binary().data(), record_->get_binary().size()));
}

}  // namespace orthant
