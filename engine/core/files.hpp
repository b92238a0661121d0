// Reads an entire file. Its counterpart write_file() is part of the public API.
#pragma once

#include <filesystem>
#include <string>

namespace orthant {

// Throws InputError if `path` is unreadable or larger than `max_bytes`. `description`, such as "a table", is used in
// the message. Throws Cancelled on request, also while it waits for a pipe.
std::string read_file(const std::filesystem::path& path, std::size_t max_bytes, std::string_view description);

// What write_file() does with a path, once its symbolic links are resolved.
struct OutputTarget {
  enum class Kind {
    kRegularFile,  // It may not exist yet. It is replaced atomically.
    kDescriptor,   // An open descriptor of this process, such as /dev/stdout. It is written at its current offset.
    kStream,       // A pipe, a device, or a descriptor of another process. It is appended to.
  };

  Kind kind;
  std::filesystem::path path;  // Absolute. For kDescriptor, its file name is the descriptor's number.
};

OutputTarget resolve_output_target(const std::filesystem::path& path);

}  // namespace orthant
