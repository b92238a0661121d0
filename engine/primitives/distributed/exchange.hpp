// Partitioning of work over MPI ranks, and the exchange of the results as bytes.
#pragma once

#include <cstring>
#include <functional>

#include "backends/mpi/communicator.hpp"
#include "primitives/backend.hpp"

namespace orthant {

template <class T>
std::string to_bytes(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

template <class T>
void append_from_bytes(std::string_view bytes, std::vector<T>& values) {
  const std::size_t old_size = values.size();
  values.resize(old_size + bytes.size() / sizeof(T));
  if (!bytes.empty()) std::memcpy(static_cast<void*>(values.data() + old_size), bytes.data(), bytes.size());
}

class Exchange {
 public:
  Exchange(Communicator& communicator, RunStatistics& statistics)
      : communicator_(communicator), statistics_(statistics) {}

  [[nodiscard]] Communicator& get_communicator() const { return communicator_; }
  // Returns the index of the first item of `rank` when `item_count` items are partitioned evenly.
  [[nodiscard]] u64 get_partition_start(int rank, u64 item_count) const {
    return item_count * rank / communicator_.get_rank_count();
  }
  // Returns the first index and the size of the calling rank's partition.
  [[nodiscard]] std::pair<u64, u64> get_local_range(u64 item_count) const {
    const u64 first = get_partition_start(communicator_.get_rank(), item_count);
    return {first, get_partition_start(communicator_.get_rank() + 1, item_count) - first};
  }

  // Calls `compute_local`, which returns a vector, and concatenates the vectors of all ranks in rank order. An
  // UndefinedSample or Cancelled thrown on any rank is rethrown on all. `call_signature` is a checksum of the caller's
  // arguments: if it differs between ranks, they have diverged and MachineError is thrown.
  template <class Compute>
  auto all_gather(u64 call_signature, const Compute& compute_local) const {
    decltype(compute_local()) gathered;
    for (const std::string& bytes : all_gather_bytes(call_signature, [&] { return to_bytes(compute_local()); }))
      append_from_bytes(bytes, gathered);
    return gathered;
  }

 private:
  [[nodiscard]] std::vector<std::string> all_gather_bytes(u64 call_signature,
                                                          const std::function<std::string()>& compute_local) const;

  Communicator& communicator_;
  RunStatistics& statistics_;
};

std::unique_ptr<RegionStore> make_distributed_region_store(std::unique_ptr<RegionStore> local_store, int dimension,
                                                           std::size_t output_count, Exchange exchange);

}  // namespace orthant
