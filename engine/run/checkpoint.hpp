// A checkpoint file holds a header, a fingerprint of the problem, the state of the computation, and a checksum.
#pragma once

#include <functional>

#include "backends/mpi/communicator.hpp"
#include "core/archive.hpp"
#include "core/run_statistics.hpp"
#include "transforms/transform_set.hpp"

namespace orthant {

class Checkpoint {
 public:
  // `communicator` may be null. Otherwise only rank 0 accesses the file.
  Checkpoint(const Problem& problem, const Model& model, Communicator* communicator);

  // Must precede read() and write(). A user's function has no text to compare, so the checkpoint stores the
  // integrands at representative points of `transforms`.
  void describe_integrands(const TransformSet& transforms);

  // Returns false if the file does not exist. Throws InputError if it is corrupt or belongs to another problem.
  [[nodiscard]] bool read(const Archive::Serializer& serializer);
  // Throws MachineError on failure if the file does not exist yet. Later failures must not abort the run, so they are
  // only recorded for report_write_failure().
  void write(const Archive::Serializer& serializer);
  void report_write_failure(Result& result) const;
  // The interval is extended so that writing takes at most about a tenth of the run time.
  [[nodiscard]] bool is_write_due() const {
    return time_since_write_.get_elapsed_seconds() >= std::max(interval_seconds_, 10 * last_write_seconds_);
  }

 private:
  [[nodiscard]] bool owns_file() const { return communicator_ == nullptr || communicator_->get_rank() == 0; }

  // Returns the integrands at `points`, row after row.
  [[nodiscard]] std::vector<double> evaluate_integrands(const Matrix& points) const;
  [[nodiscard]] bool matches_stored_samples(Archive archive) const;

  Communicator* communicator_;
  std::optional<Program> integrands_;  // Only if the problem has functions.
  Matrix sample_points_;
  std::vector<double> sample_values_;
  bool is_smooth_ = true;
  std::filesystem::path path_;
  double interval_seconds_;
  std::vector<std::pair<std::string, std::string>>
      fingerprint_;  // Name and value of each input that the state depends on.
  Stopwatch time_since_write_;
  double last_write_seconds_ = 0;
  bool file_exists_ = false;
  std::string last_write_error_;  // Empty if the last write succeeded.
};

// Reads or writes the tolerances and limits that affect a run's decisions: rel, abs, max_evals and max_memory.
void serialize_limits(Archive& archive, Settings& settings);

}  // namespace orthant
