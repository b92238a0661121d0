// Tests of the distributed back end. They are hidden, since every rank of an MPI job must run them; [ranks] starts one.
#include <dlfcn.h>

#include "orthant/integrate.hpp"
#include "orthant/ranks.hpp"
#include "primitives/cpu/cpu_backend.hpp"
#include "primitives/distributed/distributed.hpp"
#include "primitives/primitive_checks.hpp"
#include "run/ranks.hpp"
#include "support/catch.hpp"

using namespace orthant;

TEST_CASE("every rank receives all values of a batch", "[.][collective]") {
  const Ranks ranks;
  REQUIRE(ranks.size() > 1);
  RunStatistics statistics;
  test::check_batch_evaluator(
      *make_distributed_backend(make_cpu_backend(1, statistics), *get_active_communicator(), statistics));
}

TEST_CASE("all ranks are cancelled together when one is", "[.][collective]") {
  const Ranks ranks;
  RunStatistics statistics;
  const auto cancel_first_rank = [&](double timeout_seconds, const std::function<void()>& action) {
    const CancellationScope scope({}, ranks.get_rank() == 0 ? timeout_seconds : CancellationScope::kNoTimeout);
    const CollectiveCancellationScope collective_scope;
    action();
  };
  test::check_cancellation_safety(
      *make_distributed_backend(make_cpu_backend(1, statistics), *get_active_communicator(), statistics),
      cancel_first_rank);
}

TEST_CASE("Ranks objects can be nested and can outlive MPI_Finalize", "[.][finalize]") {
  const Problem problem{"exp(x)", {"x=0:1"}, {}, {}, {.backend = "cpu"}};
  const Ranks ranks;
  CHECK(Ranks().size() == 2);
  CHECK(integrate(problem).ranks == 2);
  reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "MPI_Finalize"))();
  CHECK(integrate(problem).status == Status::kConverged);
  CHECK_THROWS_WITH(Ranks(), ORTHANT_CONTAINS("MPI_Finalize"));
}
