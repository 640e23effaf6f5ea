#include "worker/steps/task_binding.h"

#include <gmock/gmock.h>

namespace allot::worker {
namespace {

using steps::BindTo;
using testing::ElementsAre;

// Two sockets of two cores, whose second threads are numbered from 14.
std::vector<Cpu> eight_cpus() {
  std::vector<Cpu> cpus;
  for (std::uint32_t core = 0; core < 4; ++core) {
    for (const std::uint32_t number : {10 + core, 14 + core}) {
      cpus.push_back({.number = number, .core = core, .numa_node = core / 2, .socket = core / 2});
    }
  }
  return cpus;
}

std::vector<std::string> bound(const StepShare& share, const steps::Binding& binding) {
  const auto sets = bind_tasks(eight_cpus(), share, binding);
  return sets ? transformed(*sets, &CpuSet::text) : std::vector{sets.error().cause};
}

TEST(TaskBinding, TasksDivideTheStepsCpus) {
  EXPECT_THAT(bound({.tasks = 2}, {.to = BindTo::own_cpus}), ElementsAre("10,11,14,15", "12,13,16,17"));
  EXPECT_THAT(bound({.tasks = 2, .cpu_places = {2, 3}}, {.to = BindTo::own_cpus}), ElementsAre("11", "15"));
  EXPECT_THAT(bound({.tasks = 2, .cpu_places = {2, 3}}, {}), ElementsAre("11,15", "11,15"));
  EXPECT_THAT(bound({.tasks = 3, .cpu_places = {0, 1}}, {.to = BindTo::own_cpus}), ElementsAre("10", "14", "10"));
}

TEST(TaskBinding, ATaskGetsAllThatTheStepHasOfItsCoreOrSocket) {
  const StepShare three{.tasks = 3, .cpu_places = {0, 1, 2}};
  EXPECT_THAT(bound(three, {.to = BindTo::cores}), ElementsAre("10,14", "10,14", "11"));
  EXPECT_THAT(bound(three, {.to = BindTo::sockets}), testing::Each("10,11,14"));
}

TEST(TaskBinding, HintsAndDistributionsChooseThreadsAndSockets) {
  EXPECT_THAT(bound({.tasks = 4}, {.to = BindTo::own_cpus, .one_thread_per_core = true}),
              ElementsAre("10", "11", "12", "13"));
  EXPECT_THAT(bound({.tasks = 4}, {.to = BindTo::own_cpus, .across_sockets = true}),
              ElementsAre("10,14", "12,16", "11,15", "13,17"));
}

TEST(TaskBinding, MasksNeverLeadOutsideTheStep) {
  const auto masks = [](std::vector<steps::CpuMask> given) {
    return bound({.tasks = 3}, {.to = BindTo::masks, .masks = std::move(given)});
  };
  EXPECT_THAT(masks({{{17}}, {{10, 11}}}), ElementsAre("17", "10,11", "17"));
  EXPECT_THAT(masks({{{0}}, {{1, 7}}}), ElementsAre("10", "14,17", "10"));
  for (const auto& wrong : std::vector<std::vector<steps::CpuMask>>{{}, {{}}, {{{8}}}, {{{0}}, {{17}}}}) {
    EXPECT_THAT(masks(wrong), ElementsAre(testing::HasSubstr("not the step's")));
  }
}

TEST(TaskBinding, ATaskSeesItsCardsWhateverTheirVendor) {
  const auto seen = [](const Labels& of_job, std::vector<std::size_t> places) {
    return join(narrow_gpu_variables(of_job, 4, places), " ",
                [](const auto& variable) { return variable.first.substr(0, 3) + "=" + variable.second; });
  };
  EXPECT_EQ(seen({{"CUDA_VISIBLE_DEVICES", "1,2,5,7"}}, {2, 3}), "CUD=5,7");
  EXPECT_EQ(seen({{"CUDA_VISIBLE_DEVICES", "1,2,5,7"}}, {}), "CUD=");
  Labels amd{
      {"CUDA_VISIBLE_DEVICES", "0,1,2,3"}, {"HIP_VISIBLE_DEVICES", "0,1,2,3"}, {"ROCR_VISIBLE_DEVICES", "4,5,6,7"}};
  EXPECT_EQ(seen(amd, {2, 3}), "CUD=0,1 HIP=0,1 ROC=6,7");
  amd["CUDA_VISIBLE_DEVICES"] = "";
  EXPECT_EQ(seen(amd, {2, 3}), "CUD= HIP=0,1 ROC=6,7");
  const Labels mixed{
      {"CUDA_VISIBLE_DEVICES", "3"}, {"HIP_VISIBLE_DEVICES", "0,1,2"}, {"ROCR_VISIBLE_DEVICES", "4,5,6"}};
  EXPECT_EQ(seen(mixed, {0, 1}), "CUD= HIP=0,1 ROC=4,5");
  EXPECT_EQ(seen(mixed, {2, 3}), "CUD=3 HIP=0 ROC=6");
}

}  // namespace
}  // namespace allot::worker
