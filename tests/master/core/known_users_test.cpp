#include "tests/master/core/rig.h"

namespace allot {
namespace {

using namespace std::chrono_literals;
using AccountAnswer = std::optional<Result<User>>;

AccountAnswer as_staff(Uid uid) { return Result<User>{User{.uid = uid, .name = "amy", .groups = {"staff"}}}; }
AccountAnswer lookup_hangs(Uid /*uid*/) { return std::nullopt; }
AccountAnswer lookup_fails(Uid /*uid*/) { return Result<User>{fail("LDAP is down")}; }
AccountAnswer lookup_finds_nobody(Uid uid) { return Result<User>{User{.uid = uid, .name = fmt::format("{}", uid)}}; }

constexpr ConnectionId waiting_line{5};

// "NAME GROUP", or the refusal.
std::string who_is_on_the_line(Rig& rig) {
  const api::Response& response = rig.last_response.at(waiting_line);
  const auto* info = std::get_if<api::ClusterInfo>(&response.body);
  return info == nullptr ? std::get<Error>(response.body).cause : info->caller.name + " " + info->caller.groups.at(0);
}

TEST(KnownUsers, ARequestWaitsForItsLookupWhileOthersAreServed) {
  Rig rig;
  ASSERT_TRUE(rig.ask(root_uid, api::DescribeCluster{}));
  rig.host.account_of = lookup_hangs;
  rig.request(amy, {.body = api::DescribeCluster{}}, waiting_line);
  rig.pass(5s);
  EXPECT_EQ(who_is_on_the_line(rig), "no reply yet");
  EXPECT_TRUE(rig.ask(root_uid, api::DescribeCluster{}));

  rig.host.account_of = as_staff;
  rig.finish_turn();
  EXPECT_EQ(who_is_on_the_line(rig), "amy staff");
}

TEST(KnownUsers, AStrangerIsRefusedAndNeverGivenANumberForAName) {
  for (const auto outage : {lookup_hangs, lookup_fails}) {
    Rig rig;
    rig.host.account_of = outage;
    rig.request(amy, {.body = api::Submit{.submission = {.jobs = {plain_job()}}}}, waiting_line);
    rig.pass(1min);
    EXPECT_THAT(who_is_on_the_line(rig), testing::HasSubstr("cannot tell who you are"));
  }
}

TEST(KnownUsers, WhoeverHasAJobStaysWhoTheyWereEvenAcrossARestart) {
  for (const auto outage : {lookup_hangs, lookup_fails, lookup_finds_nobody}) {
    Rig rig;
    rig.add_node("n1");
    rig.host.account_of = as_staff;
    rig.submit(plain_job());
    rig.host.account_of = outage;
    rig.restart();
    rig.request(amy, {.body = api::DescribeCluster{}}, waiting_line);
    rig.pass(1s);
    EXPECT_EQ(who_is_on_the_line(rig), "amy staff");
  }
}

TEST(KnownUsers, ADeletedAccountIsNoAdmin) {
  Rig rig;
  ASSERT_TRUE(rig.ask(root_uid, api::ApplySite{.text = "admins = ['amy']"}));
  rig.host.account_of = as_staff;
  EXPECT_TRUE(rig.ask(amy, api::DescribeCluster{})->caller_is_admin);
  rig.host.account_of = lookup_finds_nobody;
  EXPECT_FALSE(rig.ask(amy, api::DescribeCluster{})->caller_is_admin);
}

TEST(KnownUsers, TheRequestOfAClientThatGaveUpIsNotCarriedOutLater) {
  Rig rig;
  rig.add_node("n1");
  rig.host.account_of = lookup_hangs;
  rig.request(amy, {.body = api::Submit{.submission = {.jobs = {plain_job()}}}}, waiting_line);
  rig.hang_up(waiting_line);
  rig.host.account_of = as_staff;
  rig.finish_turn();
  EXPECT_THAT(rig.ask(amy, api::ListJobs{})->jobs, testing::IsEmpty());
}

}  // namespace
}  // namespace allot
