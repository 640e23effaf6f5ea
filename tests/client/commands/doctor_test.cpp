#include <gmock/gmock.h>

#include "client/commands/doctor/findings.h"

// What no test can arrange for real: other releases, and every kind of cgroup.
namespace allot::doctor {
namespace {

Facts sound_cluster() {
  Facts facts{.host = "login", .release = "1.0", .diagnosis = {.release = "1.0"}};
  for (const std::string name : {"n10", "n2", "login"}) {
    const Hardware hardware{.cpus = Cpus{name == "login" ? 0 : 4}};
    facts.nodes.push_back({.name = name, .state = NodeState::idle, .hardware = hardware, .confinement = "cgroup"});
    facts.diagnosis.nodes.push_back(
        {.node = name,
         .answers = diagnostics::NodeAnswers{.release = "1.0",
                                             .directory = diagnostics::DirectoryAccess::shared,
                                             .free_for_records = Megabytes{4096},
                                             .free_scratch = Megabytes{4096}}});
  }
  return facts;
}

std::vector<Finding> complaints_about(const Facts& facts) {
  std::vector<Finding> findings = diagnose(facts);
  std::erase_if(findings, [](const Finding& finding) { return finding.status == Status::ok; });
  return findings;
}

TEST(Doctor, WorkersOfAnotherReleaseShareOneFinding) {
  Facts facts = sound_cluster();
  facts.diagnosis.nodes[0].answers->release = facts.diagnosis.nodes[1].answers->release = "0.9";

  const auto complaints = complaints_about(facts);
  ASSERT_THAT(complaints, testing::SizeIs(1));
  EXPECT_EQ(complaints[0].message, "the worker is allot 0.9, and the master 1.0");
  EXPECT_THAT(complaints[0].hosts, testing::ElementsAre("n2", "n10"));
}

TEST(Doctor, OnlyNodesThatRunJobsNeedCgroupsAndTheDirectory) {
  Facts facts = sound_cluster();
  facts.nodes[2].confinement = "process";
  facts.diagnosis.nodes[2].answers->directory = diagnostics::DirectoryAccess::missing;
  EXPECT_THAT(complaints_about(facts), testing::IsEmpty());

  facts.nodes[1].confinement = "cgroup, sampled memory";
  const auto complaints = complaints_about(facts);
  ASSERT_THAT(complaints, testing::SizeIs(1));
  EXPECT_THAT(complaints[0].message, testing::HasSubstr("memory controller"));
}

TEST(Doctor, AClusterThatBorrowsItsNodesMayHaveNone) {
  Facts facts{.release = "1.0", .diagnosis = {.release = "1.0"}};
  EXPECT_THAT(complaints_about(facts), testing::SizeIs(1));

  facts.has_overflow = true;
  EXPECT_THAT(complaints_about(facts), testing::IsEmpty());
}

TEST(Doctor, AnOverflowWorkerInTheOtherQueueNeedsNoToken) {
  Facts facts = sound_cluster();
  facts.nodes.push_back({.name = "big-1", .state = NodeState::expected});
  EXPECT_THAT(complaints_about(facts), testing::SizeIs(1));

  facts.nodes.back().reason = "submitted at 12:00";
  EXPECT_THAT(complaints_about(facts), testing::IsEmpty());
}

TEST(Doctor, VouchesForNoNodeWhenThereIsNone) {
  for (const Finding& finding : diagnose(Facts{})) {
    EXPECT_EQ(finding.message.starts_with("not checked"), finding.check == "directory" || finding.check == "cgroups");
  }
}

}  // namespace
}  // namespace allot::doctor
