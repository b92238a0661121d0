#include "core/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>

#include "core/cancellation.hpp"
#include "orthant/problem.hpp"

namespace orthant {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxSymlinkDepth = 40;  // Linux's own limit.
constexpr int kPollTimeoutMs = 20;
constexpr std::size_t kReadChunkBytes = 1 << 16;
constexpr mode_t kNewFileMode = 0666;

// Returns `result` of a system call, or throws std::system_error if it is negative.
template <class T>
T check_system_call(T result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

class FileDescriptor {
 public:
  // `descriptor` is the result of open().
  explicit FileDescriptor(int descriptor) : descriptor_(check_system_call(descriptor)) {}
  FileDescriptor(const FileDescriptor&) = delete;
  FileDescriptor& operator=(const FileDescriptor&) = delete;
  ~FileDescriptor() { close(descriptor_); }

  [[nodiscard]] int get() const { return descriptor_; }

 private:
  int descriptor_;
};

void wait_until_ready(int descriptor, short events, bool is_cancellable) {
  for (pollfd request{descriptor, events, 0}; poll(&request, 1, kPollTimeoutMs) <= 0;) {
    if (is_cancellable) check_cancellation();
  }
}

// An inherited descriptor may be non-blocking.
void write_all(int descriptor, std::string_view contents) {
  while (!contents.empty()) {
    const ssize_t byte_count = write(descriptor, contents.data(), contents.size());
    if (byte_count < 0 && (errno == EAGAIN || errno == EINTR)) {
      wait_until_ready(descriptor, POLLOUT, false);
    } else {
      contents.remove_prefix(check_system_call(byte_count));
    }
  }
}

// Skips the names of existing files, which a killed process or another host with the same process id may have left.
int create_temporary_file(const fs::path& directory, mode_t mode, fs::path& temporary_path) {
  static std::atomic<unsigned> temporary_file_count = 0;
  while (true) {
    temporary_path = directory / fmt::format(".orthant-{}-{}.tmp", getpid(), temporary_file_count++);
    const int descriptor = open(temporary_path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor >= 0 || errno != EEXIST) return descriptor;
  }
}

// Makes a rename durable. A directory may be writable but not readable, and some file systems cannot sync one.
void sync_directory(const fs::path& directory) {
  const int descriptor = open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0 && errno == EACCES) return;
  const FileDescriptor file(descriptor);
  if (const int result = fsync(file.get()); errno != EINVAL) check_system_call(result);
}

void replace_file(const fs::path& path, std::string_view contents) {
  struct stat existing{};
  const bool exists = stat(path.c_str(), &existing) == 0;
  if (exists) check_system_call(access(path.c_str(), W_OK));
  const mode_t mode = exists ? existing.st_mode & ALLPERMS : kNewFileMode;
  fs::path temporary_path;
  const FileDescriptor file(create_temporary_file(path.parent_path(), mode, temporary_path));
  try {
    if (exists) fchmod(file.get(), mode);  // open() applied the umask. File systems without permissions refuse this.
    write_all(file.get(), contents);
    check_system_call(fsync(file.get()));
    check_system_call(std::rename(temporary_path.c_str(), path.c_str()));
  } catch (const std::system_error&) {
    unlink(temporary_path.c_str());
    throw;
  }
  sync_directory(path.parent_path());
}

}  // namespace

std::string read_file(const fs::path& path, std::size_t max_bytes, std::string_view description) try {
  const auto validate_size = [&](std::size_t size) {
    if (size > max_bytes)
      throw InputError(
          fmt::format("{} is over the limit of {} MiB for {}", path.string(), max_bytes >> 20, description));
  };
  // Without O_NONBLOCK, opening or reading a pipe could not be cancelled.
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  struct stat status{};
  check_system_call(fstat(file.get(), &status));
  validate_size(status.st_size);
  std::string text;
  text.reserve(status.st_size);
  wait_until_ready(file.get(), POLLIN, true);  // A named pipe reads as empty until a writer has opened it.
  for (std::string chunk(kReadChunkBytes, '\0');; check_cancellation()) {
    const ssize_t byte_count = read(file.get(), chunk.data(), chunk.size());
    if (byte_count == 0) return text;
    if (byte_count < 0 && (errno == EAGAIN || errno == EINTR)) {
      wait_until_ready(file.get(), POLLIN, true);
    } else {
      validate_size(text.append(chunk, 0, check_system_call(byte_count)).size());
    }
  }
} catch (const std::system_error& error) {
  throw InputError(fmt::format("cannot read {}: {}", path.string(), error.code().message()));
}

OutputTarget resolve_output_target(const fs::path& path) {
  using enum OutputTarget::Kind;
  std::error_code ignored;  // Opening the target reports the error.
  fs::path target = fs::absolute(path, ignored);
  for (int depth = 0; depth < kMaxSymlinkDepth; ++depth) {
    const fs::path directory = target.parent_path();
    const fs::file_status status = fs::symlink_status(target, ignored);
    if (!fs::is_symlink(status))
      return {!fs::exists(status) || fs::is_regular_file(status) ? kRegularFile : kStream, target};
    // A link in /proc stands for an open file. Replacing the file that it names would discard the output so far.
    if (struct statfs file_system{};
        statfs(directory.c_str(), &file_system) == 0 && file_system.f_type == PROC_SUPER_MAGIC)
      return {fs::equivalent(directory, "/proc/self/fd", ignored) ? kDescriptor : kStream, target};
    target = directory / fs::read_symlink(target, ignored);
  }
  return {kStream, target};
}

void write_file(const fs::path& path, std::string_view contents) try {
  const auto [kind, target] = resolve_output_target(path);
  if (kind == OutputTarget::Kind::kRegularFile) return replace_file(target, contents);
  std::fflush(stdout);  // Keeps the order of the output, if the target is the same file.
  if (kind == OutputTarget::Kind::kDescriptor) return write_all(std::stoi(target.filename()), contents);
  write_all(FileDescriptor(open(target.c_str(), O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC)).get(), contents);
} catch (const std::system_error& error) {
  throw MachineError(fmt::format("cannot write {}: {}", path.string(), error.code().message()));
}

}  // namespace orthant
