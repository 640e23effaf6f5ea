#include "tests/master/core/accounting/books.h"

namespace allot {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class Retaining : public testing::Test {
 protected:
  Retaining() { configure(rig, "keep_finished = '1h'"); }

  JobId submit(const JobRequest& job, const std::string& script) {
    const api::Submit request{.key = std::to_string(++keys),
                              .submission = {.payload = {.script = script}, .jobs = {job}}};
    return rig.ask(amy, request).value().ids.at(0);
  }

  void age(Duration span = 2h) {
    rig.now += span;
    rig.pass(2s, {&node});
  }

  bool is_known(JobId job) { return rig.ask(amy, api::ListJobs{.jobs = {{job}}}).value().unknown.empty(); }

  std::size_t rows_in(std::initializer_list<Table> tables) {
    std::size_t rows = 0;
    for (const Table table : tables) {
      rig.tables().scan(table, {}, [&](std::string_view, std::string_view) { return ++rows, true; });
    }
    return rows;
  }

  std::size_t rows_of_the_past() {
    using enum Table;
    return rows_in({jobs, payloads, payload_uses, receipts, progress, runs, finished, finish_times, endings, attempts,
                    failures, dependents, charges, events});
  }

  Rig rig;
  Rig::Worker& node = rig.add_node("n1");
  int keys = 0;
};

TEST_F(Retaining, NothingOfAnOldJobIsLeftButItsUsage) {
  JobRequest array = plain_job(1);
  array.array = parse_array("1-3").value();
  array.retries = 1;
  const JobId first = submit(array, "#!/bin/sh\n");
  JobRequest next = plain_job();
  next.dependencies = {{.any_of = {{After::end, {first}}}}};
  submit(next, "#!/bin/bash\n");
  rig.now += 1s;
  rig.send(node, rig.exit_of(first, 1));
  rig.pass(1s);
  rig.send(node, rig.exit_of(first, 1, Attempt{2}));
  run_all(rig, node);
  const UsageSum before = usage_of(rig).sums.at({});
  ASSERT_EQ(before.runs(), 5);
  age();

  EXPECT_EQ(rows_of_the_past(), 0);
  rig.restart();
  EXPECT_EQ(usage_of(rig).sums.at({}).cpu_seconds, before.cpu_seconds);
}

TEST_F(Retaining, AnIdOrPositionThatWasPrunedSaysSoAndIsNeverGivenAgain) {
  const JobId job = rig.submit(plain_job());
  run_all(rig, node);
  api::ReadEvents follower;
  events_of(rig, follower);
  age(50min);
  ASSERT_TRUE(is_known(job));
  age(20min);
  rig.restart();

  EXPECT_THAT(rig.ask(amy, api::Explain{{job}}).error().cause, HasSubstr("keep_finished"));
  EXPECT_THAT(rig.ask(amy, api::Explain{{job + 1}}).error().cause, HasSubstr("there is no job"));
  EXPECT_THAT(rig.ask(amy, api::ReadEvents{.after = 1}).error().cause, HasSubstr("keep_finished"));
  const std::uint64_t last = *follower.after;
  EXPECT_EQ(events_of(rig, follower).at(0).position, last + 1);
  EXPECT_EQ(rig.submit(plain_job()), job + 1);
}

TEST_F(Retaining, WhatAnActiveJobNeedsIsKeptUntilItHasFinished) {
  const JobId named = submit(plain_job(), "#!/bin/sh\n");
  const JobId twin = submit(plain_job(), "#!/bin/bash\n");
  JobRequest waiting = plain_job();
  waiting.hold = true;
  waiting.dependencies = {{.any_of = {{After::success, {named}}}}};
  const JobId held = submit(waiting, "#!/bin/bash\n");
  run_all(rig, node);
  age();

  EXPECT_TRUE(is_known(named));
  EXPECT_FALSE(is_known(twin));
  EXPECT_EQ(rig.ask(amy, api::ReadPayload{held}).value().script, "#!/bin/bash\n");
  EXPECT_TRUE(rig.ask(amy, api::EditJob{.job = {held}, .priority = 1}));

  ASSERT_TRUE(rig.ask(amy, api::Control{.action = api::Action::release, .jobs = {{held}}}));
  run_all(rig, node);
  age();
  EXPECT_EQ(rows_of_the_past(), 0);
}

TEST_F(Retaining, ALargeArrayGoesInBoundedStepsWithARestartAfterEach) {
  JobRequest array = plain_job(1);
  array.array = parse_array("1-1000").value();
  const JobId job = rig.submit(array);
  run_all(rig, node);
  rig.now += 2h;

  for (int step = 0; step < 10; ++step) {
    rig.restart();
    const std::size_t before = rows_of_the_past();
    rig.now += 6min;
    rig.finish_turn();
    ASSERT_GT(rows_of_the_past() + 700, before);
    const auto why = rig.ask(amy, api::Explain{{job}});
    ASSERT_THAT(why ? why->details.back() : why.error().cause, testing::ContainsRegex("1000 completed|keep_finished"));
  }
  EXPECT_EQ(rows_in({Table::jobs, Table::endings, Table::charges}), 0);
}

TEST_F(Retaining, TheStoreStopsGrowingUnderASteadyLoad) {
  std::vector<std::size_t> rows;
  for (int round = 0; round < 12; ++round) {
    for (int job = 0; job < 5; ++job) {
      submit(plain_job(), fmt::format("#!/bin/sh\necho {} {}\n", round, job));
    }
    run_all(rig, node);
    age(25min);
    rows.push_back(rows_of_the_past());
  }
  EXPECT_GT(rows[1], rows[0]);
  EXPECT_THAT(std::span{rows}.subspan(3), testing::Each(rows[3]));
}

TEST_F(Retaining, AJobIsKeptFromWhenItsEndIsReported) {
  const JobId late = rig.submit(plain_job(1));
  const JobId prompt = rig.submit(plain_job(1));
  rig.now += 1s;
  const link::RunEnded delayed = rig.exit_of(late, 0);
  rig.now += 1s;
  rig.send(node, rig.exit_of(prompt, 0));
  age();
  ASSERT_FALSE(is_known(prompt));

  rig.send(node, delayed);
  ASSERT_EQ(rig.task(late).ended, delayed.time);
  age(10min);
  EXPECT_TRUE(is_known(late));
  age();
  EXPECT_FALSE(is_known(late));
}

TEST_F(Retaining, ForeverKeepsAll) {
  configure(rig, "keep_finished = 'For Ever'");
  const JobId job = rig.submit(plain_job());
  run_all(rig, node);
  age(std::chrono::years{20});
  EXPECT_TRUE(is_known(job));
}

}  // namespace
}  // namespace allot
