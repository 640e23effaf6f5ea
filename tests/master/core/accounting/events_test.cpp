#include <algorithm>

#include "tests/master/core/accounting/books.h"

namespace allot {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

class EventLog : public testing::Test {
 protected:
  // Positions that follow are those of what the test does next.
  api::ReadEvents from_here() {
    api::ReadEvents query;
    events_of(rig, query);
    return query;
  }

  const api::EventPage* reply_to(ConnectionId connection) {
    return std::get_if<api::EventPage>(&rig.last_response.at(connection).body);
  }

  Rig rig;
  Rig::Worker& node = rig.add_node("n1");
};

TEST_F(EventLog, MaintenanceBeginsOnceThoughTheMasterRestartsDuringIt) {
  const api::ReadEvents query = from_here();
  ASSERT_TRUE(rig.ask(root_uid, api::AddWindow{{.start = rig.now + 1min, .end = rig.now + 3min, .reason = "fans"}}));
  rig.pass(2min, {&node});
  rig.restart();
  rig.pass(2min);

  EXPECT_THAT(kinds_of(rig, query),
              ElementsAre("maintenance_added", "maintenance_began", "master_started", "maintenance_ended"));
}

TEST_F(EventLog, ANodeThatComesBackUnwellIsDrained) {
  const api::ReadEvents query = from_here();
  rig.disconnect(node);
  rig.connect(node, {.health = {.fault = "its disk is full"}});
  rig.send(node, link::Health{});

  EXPECT_THAT(kinds_of(rig, query), ElementsAre("node_down", "node_up", "node_drained", "node_resumed"));
}

TEST_F(EventLog, FiltersNarrowItToTasksUsersOrTimes) {
  JobRequest array = plain_job();
  array.array = parse_array("5-7").value();
  const JobId job = rig.submit(array);
  run_all(rig, node);

  api::ReadEvents one_task{.jobs = {parse_job_ref(fmt::format("{}_6", job)).value()}};
  EXPECT_THAT(kinds_of(rig, one_task), ElementsAre("submitted", "started", "completed"));
  EXPECT_EQ(events_of(rig, one_task).at(0).job->text(), "1_6");
  EXPECT_EQ(kinds_of(rig, {.users = {"user1001"}}).size(), 7);
  EXPECT_THAT(kinds_of(rig, {.users = {"user1002"}}), ElementsAre());
  EXPECT_THAT(kinds_of(rig, {.since = rig.now - 1s}), ElementsAre("completed", "started", "completed"));
}

TEST_F(EventLog, AFollowerIsToldOnceThatItHasGrownAndNothingIsQueuedForIt) {
  const ConnectionId follower{7};
  api::ReadEvents query = from_here();
  query.wait = 1h;
  rig.request(bob, {.body = query}, follower);
  rig.pass(1min, {&node});
  ASSERT_EQ(reply_to(follower), nullptr);

  rig.submit(plain_job());
  ASSERT_NE(reply_to(follower), nullptr);
  EXPECT_TRUE(reply_to(follower)->more);
  EXPECT_EQ(reply_to(follower)->position, query.after);

  rig.last_response.erase(follower);
  run_all(rig, node);
  EXPECT_FALSE(rig.last_response.contains(follower));
}

TEST_F(EventLog, AWaitEndsWithNothingWhenItsTimeIsUp) {
  api::ReadEvents query = from_here();
  query.wait = 5s;
  rig.request(bob, {.body = query});
  rig.pass(5s, {&node});

  ASSERT_NE(reply_to({}), nullptr);
  EXPECT_FALSE(reply_to({})->more);
}

TEST_F(EventLog, APositionThatWasNeverGivenIsRefused) {
  EXPECT_THAT(rig.ask(bob, api::ReadEvents{.after = 1000}).error().cause, HasSubstr("no position 1000"));
}

TEST_F(EventLog, EndsThatAreReportedLateHideNothingFromAReaderWhoStartsAtATime) {
  std::vector<link::RunEnded> ends;
  ends.reserve(4);
  for (int job = 0; job < 4; ++job) {
    ends.push_back(rig.exit_of(rig.submit(plain_job(1)), 0));
  }
  rig.pass(1min, {&node});
  rig.restart();
  rig.connect(node, {.running = {ends[0].run, ends[1].run, ends[2].run, ends[3].run}});
  for (const link::RunEnded& end : ends) {
    rig.send(node, end);
  }
  rig.pass(1s, {&node});
  rig.restart();

  api::ReadEvents everything;
  const std::vector<api::EventView> log = events_of(rig, everything);
  ASSERT_FALSE(std::ranges::is_sorted(log, {}, &api::EventView::time));
  for (const api::EventView& event : log) {
    const auto first = std::ranges::find_if(log, [&](const api::EventView& each) { return each.time >= event.time; });
    api::ReadEvents since{.since = event.time};
    EXPECT_EQ(events_of(rig, since).at(0).position, first->position);
  }
}

}  // namespace
}  // namespace allot
