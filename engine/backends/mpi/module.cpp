// The MPI implementation of Communicator. It is a separate module, so that a single-process run never loads MPI.
#include <mpi.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>
#include <numeric>

#include "backends/mpi/communicator.hpp"
#include "orthant/errors.hpp"

namespace orthant {
namespace {

bool is_mpi_finalized() {
  int is_finalized = 0;
  MPI_Finalized(&is_finalized);
  return is_finalized != 0;
}

// MPI can be initialised only once, so it stays initialised for later communicators until the process exits.
void initialize_mpi() {
  if (is_mpi_finalized()) throw MachineError("MPI has been finalised; construct Ranks before calling MPI_Finalize()");
  int is_initialized = 0;
  MPI_Initialized(&is_initialized);
  if (is_initialized != 0) return;
  int thread_level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &thread_level);
  static const pid_t owner_process = getpid();  // A forked child inherits the exit handler.
  const auto finalize = [] {
    if (getpid() == owner_process && !is_mpi_finalized()) MPI_Finalize();
  };
  std::atexit(finalize);
  std::at_quick_exit(finalize);
}

// Return codes are not checked, because the default MPI error handler aborts the job.
class MpiCommunicator final : public Communicator {
 public:
  MpiCommunicator() {
    initialize_mpi();
    MPI_Comm_dup(MPI_COMM_WORLD, &world_);
    MPI_Comm_rank(world_, &rank_);
    MPI_Comm_size(world_, &rank_count_);
  }
  MpiCommunicator(const MpiCommunicator&) = delete;
  MpiCommunicator& operator=(const MpiCommunicator&) = delete;
  ~MpiCommunicator() override {
    if (!is_mpi_finalized()) MPI_Comm_free(&world_);
  }

  [[nodiscard]] bool is_finalized() const override { return is_mpi_finalized(); }
  [[nodiscard]] int get_rank() const override { return rank_; }
  [[nodiscard]] int get_rank_count() const override { return rank_count_; }
  [[nodiscard]] TrafficCounters get_traffic() const override { return traffic_; }

  std::vector<std::string> all_gather(std::string_view local_bytes) override {
    const int length = to_mpi_count(local_bytes.size());
    std::vector<int> lengths(rank_count_);
    MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, world_);
    const std::vector<int> offsets = compute_offsets(lengths);
    std::string receive_buffer(offsets.back(), '\0');
    MPI_Allgatherv(local_bytes.data(), length, MPI_BYTE, receive_buffer.data(), lengths.data(), offsets.data(),
                   MPI_BYTE, world_);
    return unpack_messages(receive_buffer, offsets);
  }

  std::vector<std::string> all_to_all(const std::vector<std::string>& send_buffers) override {
    std::string packed_bytes;
    std::vector<int> send_lengths;
    for (const std::string& message : send_buffers) {
      packed_bytes += message;
      send_lengths.push_back(to_mpi_count(message.size()));
    }
    std::vector<int> lengths(rank_count_);
    MPI_Alltoall(send_lengths.data(), 1, MPI_INT, lengths.data(), 1, MPI_INT, world_);
    const std::vector<int> offsets = compute_offsets(lengths);
    std::string receive_buffer(offsets.back(), '\0');
    MPI_Alltoallv(packed_bytes.data(), send_lengths.data(), compute_offsets(send_lengths).data(), MPI_BYTE,
                  receive_buffer.data(), lengths.data(), offsets.data(), MPI_BYTE, world_);
    return unpack_messages(receive_buffer, offsets);
  }

  void all_reduce_sum(std::span<unsigned long long> values) override {
    MPI_Allreduce(MPI_IN_PLACE, values.data(), to_mpi_count(values.size()), MPI_UNSIGNED_LONG_LONG, MPI_SUM, world_);
    traffic_ = {traffic_.collective_count + 1, traffic_.received_bytes + values.size_bytes()};
  }

  void abort(int exit_code) override { MPI_Abort(MPI_COMM_WORLD, exit_code); }

 private:
  static int to_mpi_count(std::size_t count) {
    if (count > INT_MAX)
      throw MachineError("an MPI message of size " + std::to_string(count) +
                         " exceeds the limit of 2 GiB; lower max-memory");
    return static_cast<int>(count);
  }

  // Returns the exclusive prefix sums of `lengths`, followed by their total.
  static std::vector<int> compute_offsets(const std::vector<int>& lengths) {
    std::vector<int> offsets = {0};
    for (const int length : lengths) offsets.push_back(to_mpi_count(static_cast<std::size_t>(offsets.back()) + length));
    return offsets;
  }

  std::vector<std::string> unpack_messages(const std::string& receive_buffer, const std::vector<int>& offsets) {
    std::vector<std::string> messages(rank_count_);
    for (int k = 0; k < rank_count_; ++k) messages[k] = receive_buffer.substr(offsets[k], offsets[k + 1] - offsets[k]);
    traffic_ = {traffic_.collective_count + 2,
                traffic_.received_bytes + receive_buffer.size() - messages[rank_].size() + sizeof(int) * rank_count_};
    return messages;
  }

  MPI_Comm world_ = MPI_COMM_NULL;
  int rank_ = 0;
  int rank_count_ = 1;
  TrafficCounters traffic_;
};

}  // namespace
}  // namespace orthant

extern "C" orthant::Communicator* orthant_open_communicator() { return new orthant::MpiCommunicator; }
