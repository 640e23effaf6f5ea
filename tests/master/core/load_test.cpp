#include "master/backup/recovery.h"
#include "tests/master/core/rig.h"

namespace allot {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

// The piece of that number, from 0, of a submission of three pieces with two jobs each.
api::Submit piece_of_three(std::uint32_t number, const JobRequest& job = plain_job()) {
  return {.key = "key",
          .submission = {.payload = {.script = number == 0 ? "the script" : ""}, .jobs = {job, job}},
          .jobs_before = 2 * number,
          .jobs_after = 4 - (2 * number)};
}

std::size_t jobs_in_the_queue(Rig& rig) { return rig.ask(amy, api::ListJobs{})->jobs.size(); }

api::Submitted ask_until_complete(Rig& rig) {
  api::Submitted reply{.incomplete = true};
  for (int turn = 0; turn < 10 && reply.incomplete; ++turn) {
    reply = rig.ask(amy, api::Submit{.key = "key", .jobs_before = 6}).value();
  }
  return reply;
}

TEST(Pieces, TheirJobsGetConsecutiveIdsAndOnePayloadAlthoughOthersSubmitInBetween) {
  Rig rig;
  JobRequest array = plain_job();
  array.array = *parse_array("1-10");
  EXPECT_TRUE(rig.ask(amy, piece_of_three(0))->incomplete);
  EXPECT_EQ(rig.submit(plain_job()), JobId{1});
  EXPECT_TRUE(rig.ask(amy, piece_of_three(1, array))->incomplete);
  EXPECT_EQ(jobs_in_the_queue(rig), 1);
  EXPECT_TRUE(rig.ask(amy, piece_of_three(2))->incomplete);
  EXPECT_EQ(rig.submit(plain_job()), JobId{26});

  EXPECT_THAT(ask_until_complete(rig).ids, ElementsAre(JobId{2}, JobId{3}, JobId{4}, JobId{14}, JobId{24}, JobId{25}));
  EXPECT_EQ(jobs_in_the_queue(rig), 8);
  EXPECT_EQ(rig.ask(amy, api::ListJobs{.jobs = {{JobId{25}}}})->jobs.at(0).job.batch, JobId{2});
  EXPECT_EQ(rig.ask(amy, api::ReadPayload{JobId{25}})->script, "the script");
}

TEST(Pieces, ARestartAfterEveryTurnAndARepeatOfEveryPieceChangeNothing) {
  Rig rig;
  for (const std::uint32_t number : {0, 0, 1, 1, 2, 2}) {
    ASSERT_TRUE(rig.ask(amy, piece_of_three(number)));
    rig.restart();
  }

  EXPECT_EQ(jobs_in_the_queue(rig), 6);
  EXPECT_EQ(ask_until_complete(rig).ids.size(), 6);
  EXPECT_EQ(rig.submit(plain_job()), JobId{7});
}

TEST(Pieces, OneBadJobInTheLastRefusesThemAll) {
  Rig rig;
  rig.add_node("n1");
  ASSERT_TRUE(rig.ask(amy, piece_of_three(0)));
  ASSERT_TRUE(rig.ask(amy, piece_of_three(1)));

  EXPECT_FALSE(rig.ask(amy, piece_of_three(2, plain_job(5))));
  EXPECT_EQ(jobs_in_the_queue(rig), 0);
}

TEST(Pieces, ThoseOfAClientThatWentAwayAreDropped) {
  Rig rig;
  ASSERT_TRUE(rig.ask(amy, piece_of_three(0)));
  rig.pass(3min);
  rig.restart();

  EXPECT_THAT(rig.ask(amy, piece_of_three(1)).error().cause, HasSubstr("none of its jobs was submitted"));
  EXPECT_EQ(jobs_in_the_queue(rig), 0);
}

TEST(Pieces, JobsThatAreStillOnTheirWayCountAgainstTheLimit) {
  Rig rig;
  ASSERT_TRUE(rig.ask(root_uid, api::ApplySite{.text = "max_queued_per_user = 6"}));
  for (const std::uint32_t number : {0, 1, 2}) {
    ASSERT_TRUE(rig.ask(amy, piece_of_three(number)));
  }

  EXPECT_FALSE(rig.ask(amy, api::Submit{.submission = {.jobs = {plain_job()}}}));
}

TEST(Pieces, ARestoreHoldsJobsThatAreStillOnTheirWayAsItDoesThoseInTheQueue) {
  Rig rig;
  for (const std::uint32_t piece : {0U, 1U, 2U}) {
    ASSERT_TRUE(rig.ask(amy, piece_of_three(piece)));
  }
  Recovered recovered;
  rig.restart([&](Tables& tables) { recovered = recover(tables, {.taken = rig.now}, rig.now); });

  EXPECT_EQ(recovered.active_jobs, 6);
  EXPECT_EQ(recovered.held_jobs, 6);
  const std::vector<JobId> ids = ask_until_complete(rig).ids;
  EXPECT_EQ(rig.task(ids.at(0)).state, State::held);
  EXPECT_EQ(rig.task(ids.at(5)).state, State::held);
}

TEST(Turns, AUserWhoHasHadTheirShareWaitsInOrderWhileAnotherIsServed) {
  Rig rig;
  rig.host.cost_of_a_request = 1s;
  const auto id_given_to = [&](std::uint64_t connection) {
    const auto* reply = std::get_if<api::Submitted>(&rig.last_response.at(ConnectionId{connection}).body);
    return reply == nullptr ? JobId{} : reply->ids.at(0);
  };
  for (const std::uint64_t connection : {1, 2, 3, 4, 5}) {
    rig.arrive(connection == 5 ? bob : amy, {.body = api::Submit{.submission = {.jobs = {plain_job()}}}},
               ConnectionId{connection});
  }
  rig.hang_up(ConnectionId{3});
  EXPECT_EQ(id_given_to(1), JobId{1});
  EXPECT_EQ(id_given_to(5), JobId{2});
  EXPECT_EQ(id_given_to(2), JobId{});

  rig.pass(1ms);
  EXPECT_EQ(id_given_to(2), JobId{3});
  EXPECT_EQ(id_given_to(3), JobId{});
  EXPECT_EQ(id_given_to(4), JobId{4});
}

}  // namespace
}  // namespace allot
