#include <sched.h>

#include <cstdlib>

#include <gmock/gmock.h>

#include "tests/support/temporary_directory.h"
#include "worker/hardware/hardware_probe.h"
#include "worker/hardware/host_facts.h"

namespace allot::worker {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

TEST(Topology, StaysInsideOurAffinity) {
  cpu_set_t before;
  ASSERT_EQ(::sched_getaffinity(0, sizeof before, &before), 0);
  const auto last = discover_topology().value().cpus.back().number;
  cpu_set_t one{};
  CPU_SET(last, &one);
  ASSERT_EQ(::sched_setaffinity(0, sizeof one, &one), 0);
  const auto narrowed = discover_topology().value();
  ::sched_setaffinity(0, sizeof before, &before);
  ASSERT_THAT(narrowed.cpus, SizeIs(1));
  EXPECT_EQ(narrowed.cpus[0].number, last);
}

TEST(Topology, PretendsToBeWhatIsDeclared) {
  const Hardware declared{.cpus = {48}, .memory = {393'216}, .sockets = 2, .threads_per_core = 2, .numa_nodes = 4};
  EXPECT_EQ(synthetic_topology(synthetic_description(declared)).value().hardware, declared);
  EXPECT_EQ(synthetic_topology(synthetic_description({.cpus = {7}, .sockets = 2})).value().hardware.cpus, Cpus{7});
  EXPECT_FALSE(synthetic_topology("pack:2 core:4"));
}

TEST(HostFacts, AreSingleWordsForSelectors) {
  const TemporaryDirectory root;
  root.write("etc/os-release", "NAME=\"Rocky Linux\"\nID=\"rocky\"\nVERSION_ID=\"9.3\"\n");
  root.write("proc/cpuinfo",
             "vendor_id\t: GenuineIntel\nmodel name\t: Intel(R) Xeon(R) Gold 6248 CPU @ 2.50GHz\n"
             "flags\t\t: fpu avx avx2 avx512f\n");
  Hardware hardware;
  describe_system(hardware, root.path());
  describe_processor(hardware, root.path());
  hardware.attributes.erase("arch");
  EXPECT_EQ(hardware.attributes, (Labels{{"cpu_model", "Intel_Xeon_Gold_6248_CPU"},
                                         {"cpu_vendor", "intel"},
                                         {"opsys", "linux"},
                                         {"os", "rocky"},
                                         {"os_release", "9.3"}}));
  EXPECT_THAT(hardware.features, ElementsAre("avx", "avx2", "avx512f", "avx512"));
}

void write_group(const TemporaryDirectory& root, const std::string& group, const std::string& file, const char* limit) {
  root.write(group + "/cgroup.procs", "");
  root.write(group + "/" + file, limit);
}

TEST(HostFacts, MemoryLimitIsTheLeastOfAllGroupsAround) {
  const TemporaryDirectory root;
  root.write("proc/self/cgroup", "0::/a/b\n");
  root.write("proc/self/mountinfo", "30 23 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n");
  EXPECT_EQ(memory_limit(root.path()), std::nullopt);
  write_group(root, "sys/fs/cgroup/a", "memory.max", "2147483648\n");
  write_group(root, "sys/fs/cgroup/a/b", "memory.max", "max\n");
  EXPECT_EQ(memory_limit(root.path()), Megabytes{2048});
}

TEST(HostFacts, MemoryLimitOfAContainerUnderCgroupV1) {
  const TemporaryDirectory root;
  root.write("proc/self/cgroup", "5:cpu,cpuacct:/docker/c\n4:memory:/docker/c\n");
  root.write("proc/self/mountinfo", "35 30 0:31 /docker/c /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n");
  write_group(root, "sys/fs/cgroup/memory", "memory.limit_in_bytes", "536870912\n");
  EXPECT_EQ(memory_limit(root.path()), Megabytes{512});
}

TEST(HardwareProbe, ARealNodeKeepsMemoryBackAndALoginNodeOffersNothing) {
  auto hardware = HardwareProbe::create(Role::compute, "n1", "").value();
  const auto all = hardware.detect({.reserved_memory = Megabytes{0}}, CardTable{}).value().hardware.memory;
  EXPECT_EQ(hardware.detect({}, CardTable{}).value().hardware.memory, all - default_reserve(all));
  EXPECT_EQ(default_reserve({1024}), Megabytes{256});
  EXPECT_EQ(default_reserve({1 << 20}), Megabytes{8192});
  EXPECT_EQ(HardwareProbe::create(Role::login, "n1", "")->detect({}, CardTable{}).value().hardware.total(),
            Resources{});
}

}  // namespace
}  // namespace allot::worker
