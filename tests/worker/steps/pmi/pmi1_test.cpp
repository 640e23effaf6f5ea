#include "worker/steps/pmi/pmi1.h"

#include <gmock/gmock.h>

namespace allot::pmi {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::string_view init = "cmd=init pmi_version=1 pmi_subversion=1\n";

// The second node, with ranks 1 and 2.
class Pmi1Test : public testing::Test {
 protected:
  std::string ask(std::uint32_t rank, std::string_view request) {
    server.on_bytes(rank, request);
    return std::exchange(replies[rank], {});
  }
  Outcome abort() { return std::get<steps::Abort>(told.at(0).body).outcome; }

  std::vector<steps::Up> told;
  std::map<std::uint32_t, std::string> replies;
  MpiGroup group{{.name = "w", .layout = {.nodes = {{"n1", 1}, {"n2", 2}}}, .node = 1},
                 [this](const steps::Up& message) { told.push_back(message); }};
  Pmi1 server{group, [this](std::uint32_t rank, const std::string& line) { replies[rank] += line; }};
};

TEST_F(Pmi1Test, ABarrierWaitsForEveryRankAndSharesValuesBetweenNodes) {
  EXPECT_EQ(ask(1, "cmd=put kvsname=w key=mine val"), "");
  EXPECT_THAT(ask(1, "ue=a b=c\ncmd=barrier_in\n"), "cmd=put_result rc=0 msg=success\n");
  EXPECT_THAT(told, IsEmpty());
  EXPECT_EQ(ask(2, "cmd=barrier_in\n"), "");

  group.on({.bytes = std::get<steps::Contribution>(told.at(0).body).bytes + "thei"});
  EXPECT_EQ(ask(1, ""), "");
  group.on({.bytes = "rs 7\n", .last = true});
  EXPECT_EQ(ask(1, ""), "cmd=barrier_out\n");
  EXPECT_EQ(ask(2, ""), "cmd=barrier_out\n");
  EXPECT_THAT(ask(2, "cmd=get kvsname=w key=mine\n"), HasSubstr(" value=a b=c\n"));
  EXPECT_THAT(ask(2, "cmd=get kvsname=w key=theirs\n"), HasSubstr(" value=7\n"));
  EXPECT_THAT(ask(2, "cmd=get kvsname=w key=nobody\n"), HasSubstr("rc=-1"));
}

TEST_F(Pmi1Test, ARankMayFailOnceItHasFinalized) {
  ask(1, init);
  ask(1, "cmd=finalize\n");
  group.on(steps::Exited{.rank = 1, .outcome = {.exit_code = 3}});
  EXPECT_THAT(told, IsEmpty());
}

TEST_F(Pmi1Test, ARankThatEndedBeforeAnotherJoinsEndsTheStep) {
  group.on(steps::Exited{.rank = 2, .outcome = {.exit_code = 0}});
  EXPECT_THAT(told, IsEmpty());
  ask(1, init);
  EXPECT_EQ(abort().exit_code, 1);
  EXPECT_THAT(abort().detail, HasSubstr("task 2 ended without MPI_Init"));
}

TEST_F(Pmi1Test, AnUnknownRequestIsRefusedByName) {
  ask(1, "mcmd=spawn\nnprocs=2\n");
  EXPECT_EQ(told.size(), 1U);
  EXPECT_THAT(abort().detail, HasSubstr("mcmd=spawn"));
}

TEST(ProcessMapping, JoinsNodesThatAreAlike) {
  EXPECT_EQ(process_mapping({.nodes = {{"a", 4}, {"b", 4}, {"c", 1}}}), "(vector,(0,2,4),(2,1,1))");
}

}  // namespace
}  // namespace allot::pmi
