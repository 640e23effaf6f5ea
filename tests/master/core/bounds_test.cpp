// No request keeps the master for long, or grows its answers or its memory without limit.

#include "common/model/limits.h"
#include "common/protocol/codec.h"
#include "common/text/host_list.h"
#include "tests/master/core/rig.h"
#include "tests/support/heap.h"

namespace allot {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

constexpr std::size_t one_megabyte = 1U << 20U;

JobRequest array_for_tomorrow(const Rig& rig, const std::string& indices) {
  JobRequest job = plain_job(1);
  job.array = parse_array(indices).value();
  job.begin = rig.now + 24h;
  return job;
}

api::Verdict act_on(Rig& rig, api::Action action, const std::string& ref) {
  return rig.ask(amy, api::Control{.action = action, .jobs = {parse_job_ref(ref).value()}}).value().verdicts.at(0);
}

// Fails on a large page, and on a task that is listed twice.
std::map<State, TaskSet> tasks_by_state(Rig& rig, api::ListJobs request, Uid user = amy) {
  std::map<State, TaskSet> by_state;
  TaskSet all;
  for (std::optional<JobId> from = JobId{}; from;) {
    request.from = *from;
    const api::JobPage page = rig.ask(user, request).value();
    EXPECT_LT(encode(api::Response{page}).size(), 3 * one_megabyte);
    for (const JobView& job : page.jobs) {
      for (const TaskView& view : job.tasks) {
        EXPECT_FALSE(all.intersects(view.tasks));
        all |= view.tasks;
        by_state[view.state] |= view.tasks;
      }
    }
    from = page.more_from;
  }
  return by_state;
}

TaskSet every_nth(JobId first, std::uint64_t step, std::uint64_t count) {
  TaskSet tasks;
  for (std::uint64_t i = 0; i < count; ++i) {
    tasks.insert(first + (i * step));
  }
  return tasks;
}

std::size_t rows_of_table(const Rig& rig, Table table) {
  std::size_t rows = 0;
  rig.tables().scan(table, {}, [&](std::string_view /*key*/, std::string_view /*value*/) { return ++rows > 0; });
  return rows;
}

bool is_answered(const Rig& rig, std::uint64_t connection) {
  const auto* error = std::get_if<Error>(&rig.last_response.at(ConnectionId{connection}).body);
  return error == nullptr || error->cause != "no reply yet";
}

TEST(SmallPages, AScatteredArrayIsListedWholeInSmallOnes) {
  Rig rig;
  const JobId array = rig.submit(array_for_tomorrow(rig, "1-24000"));
  const JobId after = rig.submit(plain_job());
  ASSERT_EQ(act_on(rig, api::Action::hold, "1_[1-24000:2]").waiting, 12'000);

  const auto listed = tasks_by_state(rig, {}, bob);
  EXPECT_EQ(listed.at(State::held), every_nth(array, 2, 12'000));
  EXPECT_EQ(listed.at(State::pending), every_nth(array + 1, 2, 12'000) | TaskSet({after, 1}));
  EXPECT_LT(rig.ask(bob, api::ListJobs{})->jobs.at(0).tasks.at(0).tasks.range_count(), 12'000);

  const api::JobPage summary = rig.ask(bob, api::ListJobs{.detail = api::Detail::summary}).value();
  ASSERT_EQ(summary.jobs.size(), 2);
  EXPECT_FALSE(summary.more_from);
  EXPECT_EQ(summary.jobs.front().tally.held, 12'000);
  EXPECT_LT(summary.jobs.front().tasks.at(0).tasks.range_count(), 12'000);
}

TEST(SmallPages, LargeJobsEndOneWhetherTheyAreShownOrNot) {
  Rig rig;
  JobRequest job = plain_job();
  job.launch.arguments.emplace_back(600'000, 'x');
  for (int i = 0; i < 8; ++i) {
    rig.submit(job);
  }

  EXPECT_EQ(tasks_by_state(rig, {}).at(State::pending).task_count(), 8);
  EXPECT_EQ(rig.ask(bob, api::ListJobs{})->more_from, JobId{3});
  EXPECT_EQ(rig.ask(bob, api::ListJobs{.names = {"another"}})->more_from, JobId{3});
}

TEST(SmallPages, ThoseOfEventsEndAtLargeJobsToo) {
  Rig rig;
  JobRequest job = plain_job();
  job.launch.arguments.emplace_back(900'000, 'x');
  for (int i = 0; i < 5; ++i) {
    rig.submit(job);
  }

  EXPECT_TRUE(rig.ask(bob, api::ReadEvents{})->more);
}

TEST(Slices, ALargeCancelLetsOthersInAndStillAnswersForAll) {
  Rig rig;
  rig.submit(array_for_tomorrow(rig, "1-6000"));
  rig.host.cost_of_a_request = 1s;
  rig.request(amy, {.body = api::Control{.jobs = {parse_job_ref("1_[1-6000:2]").value()}}}, ConnectionId{1});
  ASSERT_FALSE(is_answered(rig, 1));

  const auto cancelled = rig.ask(bob, api::ListJobs{}, ConnectionId{2}).value().jobs.at(0).tally.cancelled;
  EXPECT_GT(cancelled, 0);
  EXPECT_LT(cancelled, 3000);
  rig.request(amy, {.body = api::DescribeCluster{}}, ConnectionId{3});
  rig.finish_turn();
  EXPECT_TRUE(is_answered(rig, 3));
  EXPECT_FALSE(is_answered(rig, 1));

  rig.pass(1ms);
  EXPECT_EQ(std::get<api::Verdicts>(rig.last_response.at(ConnectionId{1}).body).verdicts.at(0).waiting, 3000);
}

TEST(Slices, ASubmissionThatTakesSeveralTurnsIsTakenOnceAlthoughItIsRepeatedMeanwhile) {
  Rig rig;
  rig.host.cost_of_a_request = 1s;
  const api::Submit submit{.key = "key", .submission = {.jobs = std::vector(5, plain_job())}};
  rig.arrive(amy, {.body = submit}, ConnectionId{1});
  rig.request(amy, {.body = submit}, ConnectionId{2});
  ASSERT_FALSE(is_answered(rig, 1));

  rig.pass(1ms);
  const auto ids_on = [&](std::uint64_t connection) {
    return std::get<api::Submitted>(rig.last_response.at(ConnectionId{connection}).body).ids;
  };
  EXPECT_EQ(ids_on(1).size(), 5);
  EXPECT_EQ(ids_on(1), ids_on(2));
  EXPECT_EQ(rig.ask(bob, api::ListJobs{})->jobs.size(), 5);
}

TEST(Slices, AllRunsOfAnArrayAreStoppedAndAllItsFinishedTasksRequeued) {
  Rig rig;
  auto& node = rig.add_node("n1");
  JobRequest job = plain_job(1);
  job.array = parse_array("1-1300").value();
  const JobId array = rig.submit(job);
  ASSERT_EQ(act_on(rig, api::Action::cancel, "1_[3-1300:2]").waiting, 648);
  for (const TaskRange& range : every_nth(array + 1, 2, 600)) {
    rig.send(node, rig.exit_of(range.first, 0));
  }

  const api::Verdict requeued = act_on(rig, api::Action::requeue, "1");
  EXPECT_FALSE(requeued.error);
  EXPECT_EQ(requeued.waiting, 600);
  EXPECT_EQ(requeued.running, 4);
  const api::Verdict cancelled = act_on(rig, api::Action::cancel, "1");
  EXPECT_EQ(cancelled.waiting + cancelled.running, 652);
}

TEST(ScatteredTasks, ShareRowsAndReadBackAsAnyOthers) {
  Rig rig;
  ASSERT_TRUE(rig.ask(root_uid, api::ApplySite{.text = "keep_finished = '1h'"}));
  const JobId array = rig.submit(array_for_tomorrow(rig, "1-3000"));
  act_on(rig, api::Action::cancel, "1_[2-3000:3]");
  act_on(rig, api::Action::cancel, "1_1501");
  act_on(rig, api::Action::cancel, "1_[3-3000:3]");
  rig.restart();
  const TaskSet gone = every_nth(array + 1, 3, 1000) | every_nth(array + 2, 3, 1000) | TaskSet({array + 1500, 1});

  EXPECT_LT(rows_of_table(rig, Table::endings) + rows_of_table(rig, Table::scattered_endings), 40);
  EXPECT_EQ(tasks_by_state(rig, {.jobs = {{array}}}).at(State::cancelled), gone);
  EXPECT_EQ(rig.task(array + 2047).reason, rig.task(array + 1500).reason);
  EXPECT_EQ(rig.ask(amy, api::Explain{{array + 2047}})->state, State::cancelled);

  const auto state_after = [&](const char* ref) {
    JobRequest job = plain_job();
    job.dependencies = {Dependency{{Condition{.job = parse_job_ref(ref).value()}}}};
    return rig.task(rig.submit(job)).state;
  };
  EXPECT_EQ(state_after("1_[1-1498:3]"), State::pending);
  EXPECT_EQ(state_after("1_[1,2000]"), State::cancelled);

  rig.ask(amy, api::Control{.jobs = {{array}}}).value();
  rig.pass(2h);
  EXPECT_EQ(rows_of_table(rig, Table::endings) + rows_of_table(rig, Table::scattered_endings), 0);
}

TEST(ScatteredTasks, TheSlicesOfAnArrayGoAsTheyEmpty) {
  Rig rig;
  rig.submit(array_for_tomorrow(rig, "1-4000"));
  act_on(rig, api::Action::hold, "1_[1-4000:2]");
  ASSERT_GE(rows_of_table(rig, Table::progress), 2000 / 64);  // a slice holds at most 64 ranges

  act_on(rig, api::Action::cancel, "1_[1-3990]");
  EXPECT_LE(rows_of_table(rig, Table::progress), 3);
  rig.restart();
  const auto left = tasks_by_state(rig, {});
  EXPECT_EQ(left.at(State::held), every_nth(JobId{3991}, 2, 5));
  EXPECT_EQ(left.at(State::pending), every_nth(JobId{3992}, 2, 5));
}

TEST(ManyAfterMany, RetentionSparesWhatAnyOfThemNamesWithOneRowForAll) {
  Rig rig;
  ASSERT_TRUE(rig.ask(root_uid, api::ApplySite{.text = "keep_finished = '1h'"}));
  const auto first = rig.ask(amy, api::Submit{.submission = {.jobs = std::vector(10, plain_job())}})->ids;
  JobRequest job = plain_job();
  api::Control cancel;
  for (const JobId id : first) {
    job.dependencies.push_back({{Condition{After::end, {id}}}});
    cancel.jobs.push_back({id});
  }
  const auto second = rig.ask(amy, api::Submit{.submission = {.jobs = {job, job, job}}})->ids;
  EXPECT_EQ(rows_of_table(rig, Table::dependents), 10);

  cancel.jobs.push_back({second.front()});
  ASSERT_TRUE(rig.ask(amy, cancel));
  rig.pass(2h);
  EXPECT_EQ(rig.task(first.front()).state, State::cancelled);
}

TEST(ManyAfterOne, AFailureCancelsThemAFewInEachTurnAndARestartMissesNone) {
  Rig rig;
  JobId last = rig.submit(plain_job());
  for (int piece = 0; piece < 4; ++piece) {
    api::Submit submit;
    for (int i = 0; i < 1000; ++i) {
      JobRequest& job = submit.submission.jobs.emplace_back(plain_job());
      job.dependencies = {Dependency{{Condition{.job = {JobId{1}}}}}};
    }
    last = rig.ask(amy, submit).value().ids.back();
  }
  ASSERT_EQ(act_on(rig, api::Action::cancel, "1").waiting, 1);
  ASSERT_EQ(rig.task(last).state, State::pending);

  rig.restart();
  rig.pass(1ms);
  EXPECT_EQ(rig.task(last).state, State::cancelled);
  EXPECT_THAT(tasks_by_state(rig, {}), testing::IsEmpty());
  EXPECT_EQ(rows_of_table(rig, Table::finished), 4001);
}

TEST(ManyAfterOne, JobsThatComeWhileAFailureSpreadsDoNotMissIt) {
  const auto jobs_after = [](JobId other, std::size_t count) {
    JobRequest job = plain_job();
    job.dependencies = {Dependency{{Condition{.job = {other}}}}};
    return api::Submit{.submission = {.jobs = std::vector(count, job)}};
  };
  Rig rig;
  const JobId first = rig.submit(plain_job());
  ASSERT_TRUE(rig.ask(amy, jobs_after(first, 1000)));
  const JobId last = rig.ask(amy, jobs_after(first, 600)).value().ids.back();
  ASSERT_EQ(act_on(rig, api::Action::cancel, "1").waiting, 1);

  const auto late = rig.ask(amy, jobs_after(last, 3)).value().ids;
  for (int turn = 0; turn < 3; ++turn) {
    rig.finish_turn();
  }
  for (const JobId job : late) {
    EXPECT_EQ(rig.task(job).state, State::cancelled);
  }
}

TEST(Starting, AnArrayWithALargeScriptStartsAFewTasksInEachTurn) {
  Rig rig;
  auto& node = rig.add_node("n1");
  JobRequest job = plain_job(1);
  job.array = parse_array("1-4").value();
  job.launch.program = Program::script;
  ASSERT_TRUE(rig.ask(
      amy, api::Submit{.submission = {.payload = {.script = std::string(limits::script_bytes, '#')}, .jobs = {job}}}));

  EXPECT_EQ(node.take<link::StartRun>().size(), 1);
  rig.pass(1ms);
  EXPECT_EQ(node.take<link::StartRun>().size(), 3);
}

TEST(Checking, LeavesNothingOfALongListOfNodesBehind) {
  Rig rig;
  rig.add_node("n1");
  JobRequest job = plain_job();
  job.demand.parts.front().excluded_nodes = expand_hosts("x[1-30000]").value();
  const std::size_t before = heap_in_use();
  for (int minutes = 1; minutes <= 20; ++minutes) {
    job.demand.time_limit = std::chrono::minutes{minutes};
    ASSERT_TRUE(rig.ask(amy, api::Submit{.submission = {.jobs = {job}}, .check_only = true}));
  }

  EXPECT_LT(heap_in_use(), before + (4 * one_megabyte));
}

TEST(OneRequest, HoldsOnlySoMany) {
  Rig rig;
  EXPECT_THAT(rig.ask(amy, api::Submit{.submission = {.jobs = std::vector(1001, plain_job())}}).error().cause,
              HasSubstr("at most 1000 jobs"));
  api::Await wait;
  for (std::uint64_t id = 1; id <= 10'001; ++id) {
    wait.jobs.push_back({JobId{id}});
  }
  EXPECT_THAT(rig.ask(amy, wait).error().cause, HasSubstr("at most 10000 jobs"));
  EXPECT_THAT(rig.ask(amy, api::ListJobs{.names = std::vector<std::string>(10'001)}).error().cause,
              HasSubstr("at most 10000 names"));

  JobRequest job = plain_job();
  job.demand.parts.front().selector = std::string(40'000, 'a');
  job.demand.parts.push_back(job.demand.parts.front());
  EXPECT_THAT(rig.ask(amy, api::Submit{.submission = {.jobs = {job}}}).error().cause, HasSubstr("of all parts"));
}

TEST(LongRead, AUserHasOneAtATimeAndOthersNeedNotWaitForIt) {
  Rig rig;
  rig.host.with_long_reads = true;
  const api::Request dry_run{.body = api::ApplySite{.text = "name = 'other'", .dry_run = true}};
  rig.request(amy, dry_run, ConnectionId{1});
  rig.request(amy, {.body = api::ListShares{.what_if = "nonsense"}}, ConnectionId{2});
  rig.request(bob, dry_run, ConnectionId{3});
  ASSERT_EQ(rig.long_reads.size(), 2);
  EXPECT_FALSE(is_answered(rig, 1));

  rig.answer_long_read();
  EXPECT_THAT(std::get<api::SiteChanges>(rig.last_response.at(ConnectionId{1}).body).changes,
              testing::ElementsAre("name: allot -> other"));
  rig.answer_long_read();
  EXPECT_TRUE(is_answered(rig, 3));
  rig.answer_long_read();
  EXPECT_THAT(std::get<Error>(rig.last_response.at(ConnectionId{2}).body).cause, HasSubstr("line 1"));
}

TEST(LongRead, OneWhoseClientHasGoneIsStoppedOrNeverStarted) {
  Rig rig;
  rig.host.with_long_reads = true;
  for (const std::uint64_t connection : {1, 2}) {
    rig.request(amy, {.body = api::ListShares{.what_if = "name = 'other'"}}, ConnectionId{connection});
  }
  rig.hang_up(ConnectionId{2});
  rig.hang_up(ConnectionId{1});
  EXPECT_THAT(rig.abandoned_reads, testing::ElementsAre(rig.long_reads.at(0).id));

  rig.answer_long_read();
  EXPECT_FALSE(is_answered(rig, 1));
  EXPECT_THAT(rig.long_reads, testing::IsEmpty());
}

}  // namespace
}  // namespace allot
