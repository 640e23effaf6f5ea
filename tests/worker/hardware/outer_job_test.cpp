#include "worker/hardware/outer_job.h"

#include <gmock/gmock.h>

namespace allot::worker {
namespace {

// A node of 8 cpus, 64000M and 2 GPUs, as a job with these variables offers it.
Machine confined(const Labels& variables, const std::optional<Hardware>& asked = {}) {
  Machine machine{.hardware = {.cpus = {8}, .memory = {64'000}, .gpus = {{}, {}}},
                  .cpus = std::vector<Cpu>(8),
                  .cards = {{.name = "A"}, {.name = "B"}}};
  const auto variable = [&](const char* name) {
    return variables.contains(name) ? std::optional{variables.at(name)} : std::nullopt;
  };
  confine(machine, allowance_in(variable), asked);
  return machine;
}

TEST(OuterJob, TheSchedulersWordCountsBeforeTheSiteFiles) {
  const Hardware asked{.cpus = {4}, .memory = {1000}, .gpus = {{}}};
  EXPECT_EQ(confined({}, asked).hardware.total(), asked.total());
  EXPECT_EQ(confined({{"NSLOTS", "junk"}}, asked).hardware.cpus, Cpus{4});
  const Labels slurm{{"SLURM_CPUS_ON_NODE", "6"}, {"SLURM_MEM_PER_CPU", "500"}, {"CUDA_VISIBLE_DEVICES", "0,1"}};
  EXPECT_EQ(confined(slurm, asked).hardware.total(), (Resources{{6}, {3000}, one_gpu * 2}));
}

TEST(OuterJob, NeverGivesMoreThanTheNodeHasNorGpusThatWereNotAskedFor) {
  const Machine machine = confined({{"SLURM_CPUS_ON_NODE", "16"}, {"SLURM_MEM_PER_NODE", "99000"}});
  EXPECT_EQ(machine.hardware.total(), (Resources{{8}, {64'000}}));
  EXPECT_TRUE(machine.cards.empty());
}

TEST(OuterJob, JobsAreBoundOnlyIfAllTheCpusAreOurs) {
  EXPECT_EQ(confined({{"LSB_DJOB_NUMPROC", "8"}}).cpus.size(), 8);
  EXPECT_TRUE(confined({{"PBS_NUM_PPN", "2"}}).cpus.empty());
}

}  // namespace
}  // namespace allot::worker
