// Converts checkpoints of formats 1 and 2, which are positional little-endian archives, to records of format 3.
#pragma once

#include "core/archive.hpp"

namespace orthant {

// `payload` lies between the header line and the checksum. These formats do not say which methods and transforms they
// hold, so the possible layouts are tried in turn; `is_smooth` decides between two that have the same bytes. Throws
// CorruptRecord.
std::shared_ptr<Record> migrate_legacy_checkpoint(std::string_view payload, int format_version, bool is_smooth);

}  // namespace orthant
