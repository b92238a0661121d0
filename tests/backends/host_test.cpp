// Tests of what the back ends learn from the host: cgroups, launchers and NVRTC's architectures.
#include <sys/wait.h>
#include <unistd.h>

#include "backends/cpu/cgroup.hpp"
#include "backends/cuda/nvrtc.hpp"
#include "backends/mpi/launcher.hpp"
#include "orthant/orthant.hpp"
#include "support/catch.hpp"
#include "support/suite.hpp"

using namespace orthant;

namespace {

using StringMap = std::map<std::string, std::string>;

std::filesystem::path make_directory_tree(const StringMap& files) {
  const std::filesystem::path root = test::make_temporary_directory();
  for (const auto& [path, text] : files) {
    std::filesystem::create_directories((root / path).parent_path());
    write_file(root / path, text + "\n");
  }
  return root;
}

Launch detect_launch_in(const StringMap& environment, bool has_terminal) {
  return detect_launch(
      [&](const char* name) { return environment.contains(name) ? environment.at(name).c_str() : nullptr; },
      has_terminal);
}

}  // namespace

TEST_CASE("cgroup version 2 limits are read from the ancestors of the process's cgroup", "[host]") {
  const auto root =
      make_directory_tree({{"proc/self/cgroup", "0::/slurm/job/step"},
                           {"proc/self/mountinfo",
                            "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                            "30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate"},
                           {"sys/fs/cgroup/slurm/memory.max", "9000"},
                           {"sys/fs/cgroup/slurm/cpu.max", "800000 100000"},
                           {"sys/fs/cgroup/slurm/job/memory.max", "4000"},
                           {"sys/fs/cgroup/slurm/job/memory.current", "3000"},
                           {"sys/fs/cgroup/slurm/job/memory.stat", "anon 1000\ninactive_file 1500\nactive_file 500"},
                           {"sys/fs/cgroup/slurm/job/cpu.max", "250000 100000"},
                           {"sys/fs/cgroup/slurm/job/step/memory.max", "max"},
                           {"sys/fs/cgroup/slurm/job/step/cpu.max", "max 100000"},
                           {"sys/fs/cgroup/slurm/other/memory.max", "1"}});
  CHECK(read_cgroup_free_memory(root).value() == 3000);
  CHECK(read_cgroup_core_count(root).value() == 3);
}

TEST_CASE("cgroup version 1 limits are read where a container mounts only its own subtree", "[host]") {
  const auto root = make_directory_tree(
      {{"proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/a\n3:memory:/docker/a/worker\n0::/"},
       {"proc/self/mountinfo",
        "31 30 0:27 /docker/a /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n"
        "32 30 0:28 /docker/a /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n"
        "33 30 0:29 / /sys/fs/cgroup/unified ro - cgroup2 cgroup2 rw"},
       {"sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712"},
       {"sys/fs/cgroup/memory/worker/memory.limit_in_bytes", "8000"},
       {"sys/fs/cgroup/memory/worker/memory.usage_in_bytes", "3000"},
       {"sys/fs/cgroup/memory/worker/memory.stat", "inactive_file 900\ntotal_inactive_file 1000"},
       {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000"},
       {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000"}});
  CHECK(read_cgroup_free_memory(root).value() == 6000);
  CHECK(read_cgroup_core_count(root).value() == 1);
}

TEST_CASE("absent and unlimited cgroups impose no limit", "[host]") {
  const auto root = GENERATE(true, false)
                        ? make_directory_tree({})
                        : make_directory_tree({{"proc/self/cgroup", "1:cpu,memory:/"},
                                               {"proc/self/mountinfo", "1 0 0:1 / /c rw - cgroup cgroup rw,cpu,memory"},
                                               {"c/memory.limit_in_bytes", "9223372036854771712"},
                                               {"c/cpu.cfs_quota_us", "-1"},
                                               {"c/cpu.cfs_period_us", "100000"}});
  CHECK(!read_cgroup_free_memory(root));
  CHECK(!read_cgroup_core_count(root));
}

TEST_CASE("launchers are distinguished from shells and batch scripts", "[host]") {
  CHECK(detect_launch_in({{"SLURM_NTASKS", "4"}, {"SLURM_PROCID", "0"}}, false) == Launch{});
  CHECK(detect_launch_in({{"PMI_SIZE", "3"}, {"PMI_RANK", "2"}}, true) == Launch{3, 2});
  StringMap environment = {{"SLURM_STEP_NUM_TASKS", "4"}, {"SLURM_PROCID", "1"}};
  CHECK(detect_launch_in(environment, false) == Launch{4, 1, false});
  environment.insert({{"PMIX_RANK", "1"}, {"SLURM_PTY_PORT", "4000"}});
  CHECK(detect_launch_in(environment, true) == Launch{});       // The shell of srun --pty.
  CHECK(detect_launch_in(environment, false) == Launch{4, 1});  // srun, called from that shell.
  environment.insert({{"PMI_SIZE", "2"}, {"PMI_RANK", "0"}, {"MPI_LOCALNRANKS", "2"}});
  CHECK(detect_launch_in(environment, true) == Launch{2, 0});
  environment.insert({{"OMPI_COMM_WORLD_SIZE", "1"}, {"OMPI_COMM_WORLD_RANK", "0"}});
  CHECK(detect_launch_in(environment, true) == Launch{});
}

TEST_CASE("the compilation target suits the GPU, NVRTC and the driver", "[host]") {
  constexpr std::array kVersion12 = {50, 60, 70, 75, 80, 86, 89, 90};
  constexpr std::array kVersion13 = {75, 80, 86, 89, 90, 100, 120, 121};
  CHECK(cuda::choose_target(70, kVersion12, 12040, 12000).value() == "sm_70");
  CHECK(cuda::choose_target(120, kVersion12, 12040, 12080).value() == "compute_90");
  CHECK(cuda::choose_target(120, kVersion13, 13000, 13000).value() == "sm_120");
  CHECK(!cuda::choose_target(70, kVersion13, 13000, 13000));
  CHECK(!cuda::choose_target(87, kVersion12, 12040, 12000));
}

TEST_CASE("a forked process integrates on several threads", "[host]") {
  const Problem problem{"exp(x*y)",
                        {"x=0:1", "y=0:1"},
                        {},
                        {},
                        {.method = "vegas", .backend = "cpu", .rel = 1e-15, .max_evals = 2'000'000, .threads = 3}};
  const double value = integrate(problem).value.value();
  const pid_t child = fork();
  if (child == 0) {
    alarm(100);
    _exit(integrate(problem).value == value ? 0 : 1);
  }
  CHECK(integrate(problem).value.value() == value);
  int wait_status = -1;
  waitpid(child, &wait_status, 0);
  CHECK(wait_status == 0);
}
