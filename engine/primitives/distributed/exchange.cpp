#include "primitives/distributed/exchange.hpp"

#include <algorithm>

#include "primitives/distributed/distributed.hpp"

namespace orthant {
namespace {

enum class Outcome : u64 { kSuccess, kUndefinedSample, kCancelled };

// Metadata appended to the payload of each rank.
struct Trailer {
  u64 call_signature;
  u64 perturbed_sample_count;
  Outcome outcome;  // With kUndefinedSample, the payload holds the undefined point instead of a result.
};

Trailer remove_trailer(std::string& payload) {
  Trailer trailer{};
  std::memcpy(&trailer, payload.data() + payload.size() - sizeof trailer, sizeof trailer);
  payload.resize(payload.size() - sizeof trailer);
  return trailer;
}

}  // namespace

std::vector<std::string> Exchange::all_gather_bytes(u64 call_signature,
                                                    const std::function<std::string()>& compute_local) const {
  const u64 initial_perturbed_count = statistics_.perturbed_sample_count;
  Trailer local_trailer{call_signature, 0, Outcome::kSuccess};
  std::string bytes;
  try {
    const CancellationScope scope(CollectiveCancellationScope::get_suspended());
    bytes = compute_local();
  } catch (const UndefinedSample& sample) {
    bytes = to_bytes(sample.point);
    local_trailer.outcome = Outcome::kUndefinedSample;
  } catch (const Cancelled&) {
    local_trailer.outcome = Outcome::kCancelled;
  }
  local_trailer.perturbed_sample_count = statistics_.perturbed_sample_count - initial_perturbed_count;
  statistics_.perturbed_sample_count = initial_perturbed_count;

  const Stopwatch stopwatch;
  std::vector<std::string> payloads = communicator_.all_gather(bytes + to_bytes(std::vector{local_trailer}));
  statistics_.record_launch("mpi", "exchange", stopwatch.get_elapsed_seconds(), 0);
  std::vector<Trailer> trailers(payloads.size());
  std::ranges::transform(payloads, trailers.begin(), remove_trailer);
  if (std::ranges::count(trailers, call_signature, &Trailer::call_signature) != std::ssize(trailers))
    throw MachineError(
        "the ranks have diverged: their call signatures differ; run all ranks with the same problem, tables and "
        "machine type");
  if (std::ranges::count(trailers, Outcome::kCancelled, &Trailer::outcome) > 0) throw Cancelled();
  for (std::size_t rank = 0; rank < trailers.size(); ++rank) {
    statistics_.perturbed_sample_count += trailers[rank].perturbed_sample_count;
    if (trailers[rank].outcome == Outcome::kSuccess) continue;
    std::vector<double> point;
    append_from_bytes(payloads[rank], point);
    throw UndefinedSample(std::move(point));
  }
  return payloads;
}

}  // namespace orthant
