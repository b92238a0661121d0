// Structure-aware mutation of checkpoints. Nearly every byte mutation of a CBOR record is rejected by its parser, and
// so never reaches a method's state.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace orthant::test {

// Returns `checkpoint` with a few fields of its record changed and its checksum stale. Returns nothing unless it is a
// valid record in format 3.
std::optional<std::string> mutate_checkpoint_fields(std::string_view checkpoint, unsigned seed);

}  // namespace orthant::test
