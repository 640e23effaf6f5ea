#include "master/core/runs/use_charts.h"

#include "tests/master/core/rig.h"

namespace allot {
namespace {

using namespace std::chrono_literals;
using testing::DoubleEq;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;
using testing::SizeIs;

// A run's part on one node, which reports as its worker would.
struct MeasuredPart {
  Rig& rig;
  Rig::Worker& node;
  link::Sample sample;

  void report(Duration span, int cpus, std::int64_t megabytes, double gpus = 0) {
    sample.used.cpu_time += span * cpus;
    sample.present = {.age = sample.present.age + span, .memory = {megabytes}, .gpus = gpus};
    rig.send(node, link::Heartbeat{.samples = {sample}});
  }

  void work(Duration span, int cpus, std::int64_t megabytes, double gpus = 0) {
    rig.now += span;
    report(span, cpus, megabytes, gpus);
  }
};

api::JobUsage use_of(Rig& rig, JobId job) { return rig.ask(bob, api::ReadJobUsage{{job}}).value(); }

TEST(UseCharts, EachHeartbeatIsAPointThatOutlastsTheRun) {
  Rig rig;
  Rig::Worker& node = rig.add_node("n1");
  const JobId job = rig.submit(plain_job(4));
  const Time start = rig.now;
  EXPECT_THAT(use_of(rig, job).points, IsEmpty());

  MeasuredPart part{rig, node, {.run = {job, first_attempt}}};
  part.work(10s, 3, 900, 0.5);
  part.work(10s, 1, 200);
  rig.send(node, link::Heartbeat{.samples = {part.sample}});  // nothing new
  rig.send(node, rig.exit_of(job, 0));

  EXPECT_EQ(use_of(rig, job).held.cpus, Cpus{4});
  EXPECT_THAT(use_of(rig, job).points,
              ElementsAre(FieldsAre(start, start + 10s, 3, Megabytes{900}, 0.5, Megabytes{}),
                          FieldsAre(start + 10s, start + 20s, 1, Megabytes{200}, 0, Megabytes{})));
  EXPECT_EQ(rig.ask(bob, api::ReadJobUsage{{job + 1}}).error().fault, Fault::not_found);
}

TEST(UseCharts, NodesAreSummedAndOthersAreNotHeard) {
  Rig rig;
  Rig::Worker& n1 = rig.add_node("n1");
  Rig::Worker& n2 = rig.add_node("n2");
  const RunId run{rig.submit(plain_job(4, 2)), first_attempt};
  MeasuredPart{rig, rig.add_node("n3"), {.run = run}}.report(10s, 4, 4000);
  MeasuredPart{rig, n2, {.run = run}}.report(8s, 2, 100);
  MeasuredPart{rig, n1, {.run = run}}.work(10s, 1, 50);

  const api::JobUsage usage = use_of(rig, run.task);
  ASSERT_THAT(usage.points, SizeIs(1));
  EXPECT_THAT(usage.points.front().cpus, DoubleEq(3));
  EXPECT_EQ(usage.points.front().memory, Megabytes{150});
}

TEST(UseCharts, ALongRunKeepsItsSizeItsMeanAndItsPeak) {
  Rig rig;
  Rig::Worker& node = rig.add_node("n1");
  const JobId job = rig.submit(plain_job(4));
  const Time start = rig.now;
  MeasuredPart part{rig, node, {.run = {job, first_attempt}}};
  for (int beat = 0; beat < 600; ++beat) {
    part.work(10s, beat % 3, beat == 77 ? 5000 : 100);
  }

  const std::vector<api::UsePoint> points = use_of(rig, job).points;
  EXPECT_LE(points.size(), UseCharts::most_points);
  EXPECT_GE(points.size(), UseCharts::most_points / 2);
  double cpu_seconds = 0;
  Time reached = start;
  for (const api::UsePoint& point : points) {
    EXPECT_EQ(std::exchange(reached, point.to), point.from);
    cpu_seconds += point.cpus * in_seconds(point.to - point.from);
  }
  EXPECT_EQ(reached, rig.now);
  EXPECT_NEAR(cpu_seconds, 6000, 0.01);
  EXPECT_EQ(std::ranges::count(points, Megabytes{5000}, &api::UsePoint::memory), 1);
}

TEST(UseCharts, ANewAttemptAndANewMasterBeginAfresh) {
  Rig rig;
  Rig::Worker& node = rig.add_node("n1");
  const JobId job = rig.submit(plain_job(4));
  MeasuredPart{rig, node, {.run = {job, first_attempt}}}.work(10s, 4, 100);
  ASSERT_TRUE(rig.ask(amy, api::Control{.action = api::Action::requeue, .jobs = {{job}}}));
  rig.send(node, rig.exit_of(job, 1));
  ASSERT_EQ(rig.task(job).state, State::running);
  EXPECT_THAT(use_of(rig, job).points, IsEmpty());

  MeasuredPart second{rig, node, {.run = {job, next(first_attempt)}}};
  for (int beat = 0; beat < 10; ++beat) {
    second.work(10s, 4, 100);
  }
  EXPECT_THAT(use_of(rig, job).points, SizeIs(10));
  rig.restart();
  rig.connect(node, {.running = {second.sample.run}});
  second.work(10s, 1, 100);  // not a mean since the start
  second.work(10s, 1, 100);
  EXPECT_THAT(use_of(rig, job).points,
              ElementsAre(FieldsAre(rig.now - 10s, rig.now, 1, Megabytes{100}, 0, Megabytes{})));
}

}  // namespace
}  // namespace allot
