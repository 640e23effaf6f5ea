// The order of things within a turn, and what waits for a later one.

#include "tests/master/core/rig.h"

namespace allot {
namespace {

using namespace std::chrono_literals;

template <class Reply>
const Reply& reply_on(const Rig& rig, std::uint64_t connection) {
  return std::get<Reply>(rig.last_response.at(ConnectionId{connection}).body);
}

// Every address with port 0 gets a new port.
void bind_fresh_ports(Rig& rig) {
  rig.host.bind = [port = 4000](const std::string& address) mutable {
    return address.ends_with(":0") ? fmt::format("{}{}", address.substr(0, address.size() - 1), port++) : address;
  };
}

TEST(Turn, AReadSeesWhatTheSchedulerMadeOfTheEventsBeforeIt) {
  Rig rig;
  rig.add_node("n1");
  rig.arrive(amy, {.body = api::Submit{.submission = {.jobs = {plain_job(2)}}}}, ConnectionId{1});
  rig.arrive(amy, {.body = api::Explain{.job = {JobId{1}}}}, ConnectionId{2});
  rig.arrive(amy, {.body = api::Submit{.submission = {.jobs = {plain_job(2)}}}}, ConnectionId{3});
  rig.arrive(amy, {.body = api::Explain{.job = {JobId{2}}}}, ConnectionId{4});
  rig.finish_turn();
  EXPECT_EQ(reply_on<Explanation>(rig, 2).state, State::running);
  EXPECT_EQ(reply_on<Explanation>(rig, 4).state, State::running);
}

TEST(Turn, AReadHoldsBackNoWriteOnAnotherConnection) {
  Rig rig;
  rig.arrive(amy, {.body = api::ListJobs{}}, ConnectionId{1});
  rig.arrive(amy, {.body = api::Submit{.submission = {.jobs = {plain_job()}}}}, ConnectionId{2});
  rig.hang_up(ConnectionId{2});
  EXPECT_EQ(rig.ask(amy, api::ListJobs{}).value().jobs.size(), 1);
}

TEST(Turn, ASubmissionThatNeedsALaterMasterIsRefused) {
  Rig rig;
  const api::Submit later{.submission = {.jobs = {plain_job()}}, .needs = Capabilities::from_bits(1ULL << 63U)};
  EXPECT_EQ(rig.ask(amy, later).error().cause, "the master does not support capability 63 of a later release");
  EXPECT_TRUE(rig.ask(amy, api::ListJobs{}).value().jobs.empty());
}

TEST(Turn, TokensAskedForTogetherLeadToOnePort) {
  Rig rig;
  bind_fresh_ports(rig);
  rig.arrive(root_uid, {.body = api::IssueToken{.listen = "127.0.0.1:0"}}, ConnectionId{1});
  rig.arrive(root_uid, {.body = api::IssueToken{.listen = "127.0.0.1:0"}}, ConnectionId{2});
  rig.finish_turn();
  EXPECT_EQ(reply_on<api::IssuedToken>(rig, 1).listening_on, "127.0.0.1:4000");
  EXPECT_EQ(reply_on<api::IssuedToken>(rig, 2).listening_on, "127.0.0.1:4000");
}

TEST(Turn, APortThatCannotBeBoundGivesNoTokenAndIsNotKept) {
  Rig rig;
  rig.host.bind = [](const std::string& address) -> Result<std::string> {
    return address.ends_with(":80") ? fail("it is taken") : Result<std::string>{address};
  };
  EXPECT_EQ(rig.ask(root_uid, api::IssueToken{.listen = ":80"}).error().cause, "it is taken");
  EXPECT_EQ(rig.ask(root_uid, api::IssueToken{}).value().listening_on, "0.0.0.0:7118");
}

TEST(Turn, UsersWhoOpenTheDashboardTogetherGetTheSameOne) {
  Rig rig;
  int free_port = 4000;
  rig.host.bind = [&](const std::string& address) -> Result<std::string> {
    if (address == "127.0.0.1:7119") {
      return fail("it is taken");
    }
    return address == "127.0.0.1:0" ? fmt::format("127.0.0.1:{}", free_port++) : address;
  };
  rig.arrive(amy, {.body = api::OpenDashboard{}}, ConnectionId{1});
  rig.arrive(bob, {.body = api::OpenDashboard{}}, ConnectionId{2});
  rig.finish_turn();
  EXPECT_EQ(reply_on<api::Dashboard>(rig, 1).address, "127.0.0.1:4000");
  EXPECT_EQ(reply_on<api::Dashboard>(rig, 2).address, "127.0.0.1:4000");
  EXPECT_EQ(reply_on<api::Dashboard>(rig, 1).token, reply_on<api::Dashboard>(rig, 2).token);
}

TEST(Turn, AUserCannotOpenTheDashboardThatAnAdminHasJustClosed) {
  Rig rig;
  rig.arrive(bob, {.body = api::OpenDashboard{}}, ConnectionId{1});
  rig.arrive(root_uid, {.body = api::CloseDashboard{}}, ConnectionId{2});
  rig.arrive(amy, {.body = api::OpenDashboard{}}, ConnectionId{3});
  rig.finish_turn();
  EXPECT_EQ(reply_on<Error>(rig, 3).fault, Fault::denied);
}

TEST(Turn, SettingTheClockBackDoesNotProlongAWait) {
  Rig rig;
  const JobId job = rig.submit(plain_job());
  rig.request(amy, {.body = api::Await{.jobs = {{job}}, .timeout = 10s}}, ConnectionId{1});
  rig.now -= 1h;
  rig.finish_turn();
  rig.pass(9s);
  EXPECT_EQ(reply_on<Error>(rig, 1).cause, "no reply yet");
  rig.pass(1s);
  EXPECT_FALSE(reply_on<api::Awaited>(rig, 1).reached);
}

}  // namespace
}  // namespace allot
