#include "master/records/clock_step.h"

#include "tests/master/core/rig.h"

namespace allot {
namespace {

Duration run_time_of(const TaskView& task) { return task.ended.value() - task.run.value().started; }

TEST(ClockStep, ARunIsChargedOnlyForTheTimeThatPassed) {
  using namespace std::chrono_literals;
  for (const Duration step : {Duration{1h}, Duration{-1h}}) {
    Rig rig;
    Rig::Worker& node = rig.add_node("n1");
    const JobId job = rig.submit(plain_job());
    rig.pass(20s, {&node});
    rig.now += step;
    rig.restart([&](Tables& tables) { carry_over_clock_step(tables, step); });
    rig.connect(node, {.running = {{job, first_attempt}}});
    rig.pass(10s, {&node});
    rig.send(node, rig.exit_of(job, 0));
    EXPECT_EQ(run_time_of(rig.task(job)), 30s);
  }
}

TEST(ClockStep, AStepWhileTheMasterIsDownIsToldFromAReboot) {
  using namespace std::chrono_literals;
  for (const auto& [boot, charged] : {std::pair{"first", Duration{0s}}, {"second", 1h}}) {
    Rig rig;
    const Time booted = rig.now;
    rig.restart([&](Tables& tables) { follow_clock(tables, {"first", booted}); });
    Rig::Worker& node = rig.add_node("n1");
    const JobId job = rig.submit(plain_job());
    rig.now += 1h;
    rig.restart([&](Tables& tables) { follow_clock(tables, {boot, booted + 1h}); });
    rig.connect(node, {.running = {{job, first_attempt}}});
    rig.send(node, rig.exit_of(job, 0));
    EXPECT_EQ(run_time_of(rig.task(job)), charged);
  }
}

TEST(ClockStep, ANodesWrongClockNeitherAddsToARunNorTakesFromIt) {
  using namespace std::chrono_literals;
  for (const Duration lead : {Duration{1h}, Duration{-1h}}) {
    Rig rig;
    Rig::Worker& node = rig.add_node("n1");
    const JobId job = rig.submit(plain_job());
    rig.pass(20s, {&node});
    link::RunEnded end = rig.exit_of(job, 0);
    end.time += lead;
    end.ran_for = 20s;
    rig.send(node, end);
    EXPECT_EQ(run_time_of(rig.task(job)), 20s);
  }
}

}  // namespace
}  // namespace allot
