// Communication between the ranks of an MPI job. Calls are collective: all ranks must make them, in the same order.
// This is the only back-end header that the MPI module includes.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace orthant {

class Communicator {
 public:
  Communicator() = default;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

  // Returns true once the program has called MPI_Finalize(). No collective call is allowed then.
  [[nodiscard]] virtual bool is_finalized() const = 0;
  [[nodiscard]] virtual int get_rank() const = 0;
  [[nodiscard]] virtual int get_rank_count() const = 0;

  // all_gather() and all_to_all() return the bytes received from each rank, indexed by rank.
  virtual std::vector<std::string> all_gather(std::string_view local_bytes) = 0;
  virtual std::vector<std::string> all_to_all(const std::vector<std::string>& send_buffers) = 0;
  virtual void all_reduce_sum(std::span<unsigned long long> values) = 0;

  // Terminates every rank with `exit_code`. This call is not collective.
  virtual void abort(int exit_code) = 0;

  bool all_reduce_or(bool local_value) {
    unsigned long long true_count = local_value ? 1 : 0;
    all_reduce_sum({&true_count, 1});
    return true_count > 0;
  }

  // Cumulative counters of the calling rank.
  struct TrafficCounters {
    std::uint64_t collective_count = 0;
    std::uint64_t received_bytes = 0;
  };
  [[nodiscard]] virtual TrafficCounters get_traffic() const = 0;
};

}  // namespace orthant
