// Tests each documented limit, and each feature at a large size, under limits on memory and CPU time.
#include "support/catch.hpp"
#include "support/shell.hpp"

using namespace orthant;

namespace {

#ifdef ORTHANT_SANITIZED
constexpr bool kCanLimitAddressSpace = false;  // These sanitizers reserve terabytes of address space.
#else
constexpr bool kCanLimitAddressSpace = true;
#endif

test::CommandResult run_with_resource_limits(const std::string& command) {
  if (!kCanLimitAddressSpace) return test::run_shell_command(command);
  return test::run_shell_command("ulimit -v 3000000; ulimit -t 120; export OMP_NUM_THREADS=2 CUDA_VISIBLE_DEVICES=; " +
                                 command);
}

}  // namespace

TEST_CASE("a request that exceeds a limit is rejected with a message that names the limit", "[stress]") {
  const auto [command, expected_exit_code, expected_fragment] = GENERATE(table<std::string, int, std::string>(
      {{"orthant integrate \"$(seq -s+ 15000)\" --over x=0:1", 2, "limit"},
       {"orthant integrate 'x[1]' --over 'x[1..1025]=0:1'", 2, "1024"},
       {"orthant integrate 'x[1]' --over 'x[1..1e14]=0:1'", 2, "limit of 1024"},
       {"orthant integrate 'x[1]' --over 'x[1..16]=0:1' --method cubature", 2, "15"},
       {"orthant integrate \"[$(seq -s, 65)]\" --over x=0:1", 2, "64"},
       {"orthant integrate 'w[1e6]' --let 'w[0]=x' --let 'w[i]=sin(w[i-1])' --over x=0:1", 2, "limit"},
       {"orthant integrate 'sum(i,1,1e9,sin(i*x))' --over x=0:1", 2, "limit"},
       {"orthant integrate 'sum(i,1,1e4,sum(j,1,1e4,sin(i*x+j)))' --over x=0:1", 2, "limit"},
       {"truncate -s 257M t.csv; orthant integrate 't.c2(x)' --table t=t.csv --over x=0:1", 2, "256 MiB"},
       {"truncate -s 17M p.toml; orthant integrate p.toml", 2, "16 MiB"},
       {"orthant integrate 'a*x' --over x=0:1 --sweep a=0:1:40001", 2, "40000"},
       {"orthant integrate x --over x=0:1 --histogram x=0:1:100001", 2, "100000"},
       {"orthant integrate x --over x=0:1 --events 1.1e7 --events-file e.csv", 2, "limit"},
       {"orthant simulate nbody --set bodies=1e9", 2, "range"},
       {"orthant simulate nbody --set bodies=6e7", 3, "memory"},
       {"orthant simulate cascade --set particles=1e8", 3, "memory"},
       {"orthant simulate cascade --set cell=1e-8", 2, "limit"},
       {"orthant simulate guiding-center --set nx=65536 --set ny=1024", 3, "memory"},
       {"orthant simulate guiding-center --set dt=1e-20", 2, "limit"}}));
  if (!kCanLimitAddressSpace && expected_fragment == "memory") return;  // The machine may have enough.
  CAPTURE(command);
  const test::CommandResult result = run_with_resource_limits(command);
  CHECK(result.exit_code == expected_exit_code);
  CHECK_THAT(result.standard_error, ORTHANT_CONTAINS(expected_fragment));
}

TEST_CASE("each feature gives the correct value at its limit or at a very large size", "[stress]") {
  const auto [command, json_path, expected] = GENERATE(table<std::string, std::string, double>(
      {{"orthant integrate 'sum(i,1,1024,x[i])' --over 'x[1..1024]=0:1' --rel 1e-4", "/value", 512},
       {"orthant integrate 'prod(i,1,15,1+x[i]/100)' --over 'x[1..15]=0:1' --method cubature --rel 1e-4", "/value",
        std::pow(1.005, 15)},
       {"orthant integrate \"[x^$(seq -s ',x^' 64)]\" --over x=0:1", "/value/63", 1.0 / 65},
       {"orthant integrate 'w[20000]' --let 'w[0]=0' --let 'w[i]=w[i-1]+x' --over x=0:1", "/value", 10000},
       {"orthant integrate 'sum(i,1,1e5,exp(-x*i/1e5))/1e5' --over x=0:1 --rel 1e-4", "/value", 0.7965996},
       {"seq 0 2000000 | sed 's/.*/& &/' >t.csv; orthant integrate 't.c2(x)' --table t=t.csv --over x=0:2e6", "/value",
        2e12},
       {"orthant integrate 'a*x' --over x=0:1 --sweep a=1:4000:4000", "/sweep/3999/value", 2000},
       {"orthant integrate x --over x=0:1 --histogram x=0:1:100000", "/histograms/0/edges/100000", 1},
       {"orthant integrate x --over x=0:1 --events 1e6 --events-file e.csv && [ $(wc -l <e.csv) = 1000001 ]", "/value",
        0.5},
       {"seq 1000003 >s.csv; orthant fft s.csv", "/re/0", 500003500006},
       {"orthant simulate guiding-center --set nx=1024 --set ny=1024 --set time=0.3", "/measured/initial_energy",
        0.25}}));
  CAPTURE(command);
  const std::size_t flag_offset = std::min(command.find(" &&"), command.size());
  const test::CommandResult result = run_with_resource_limits(std::string(command).insert(flag_offset, " --json"));
  REQUIRE(result.exit_code == 0);
  CHECK_THAT(result.parse_json().at(nlohmann::json::json_pointer(json_path)).get<double>(), WithinRel(expected, 2e-4));
}

TEST_CASE("subdivision stops at the memory limit and keeps the estimate", "[stress]") {
  const test::CommandResult result = test::run_shell_command(fmt::format(
      "{} 'sin(9*x*y)+cos(7*z*w+x)<9*sin(1e3*x*y*z*w)' --over x=0:1 --over y=0:1 "
      "--over z=0:1 --over w=0:1 --method cubature --rel 1e-12 --backend cpu --threads 2 --max-evals 1e9 --json",
      kCanLimitAddressSpace ? "ulimit -v 400000; orthant integrate" : "orthant integrate --max-memory 2M"));
  CHECK(result.exit_code == 1);
  CHECK(result.parse_json()["value"].is_number());
  CHECK(result.parse_json()["evaluations"] < 9e8);
}
