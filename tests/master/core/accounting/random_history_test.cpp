// Weeks of random life, with the books checked against what the nodes and the job records say.

#include <algorithm>
#include <array>
#include <set>

#include "tests/common/seeded_random.h"
#include "tests/master/core/accounting/books.h"

namespace allot {
namespace {

using namespace std::chrono_literals;

class RandomHistory : public testing::TestWithParam<std::uint32_t> {
 protected:
  struct Seen {
    Job job;
    allot::Run run;
    std::optional<Time> ended;
    Duration cpu_time{};
  };

  RandomHistory() {
    configure(rig, prunes ? "keep_finished = '3d'" : "keep_finished = 'forever'");
    for (const char* name : {"n1", "n2", "n3"}) {
      nodes.push_back(&rig.add_node(name));
    }
  }

  void live_a_step() {
    constexpr std::array<Duration, 7> spans{0s, 1us, 3s, 7min, 1h, 5h, 31h};
    const Duration span = rng.one_of(spans);
    rig.now += span + (span * rng.below(1000) / 1000);
    rig.now = rng.below(8) == 0 ? std::chrono::ceil<std::chrono::hours>(rig.now) : rig.now;
    const std::uint32_t choice = rng.below(20);
    if (choice < 6 || jobs.empty()) {
      submit();
    } else if (choice < 13) {
      end_a_run(*rng.one_of(nodes));
    } else if (choice < 17) {
      using enum api::Action;
      const api::Action action = rng.one_of(std::array{cancel, hold, release, release, requeue, requeue});
      ASSERT_TRUE(rig.ask(root_uid, api::Control{.action = action, .jobs = {{rng.one_of(jobs)}}}));
    } else if (choice < 19) {
      lose(*rng.one_of(nodes));
    } else {
      rig.restart();
      std::ranges::for_each(nodes, [&](Rig::Worker* node) { come_back(*node); });
    }
    rig.finish_turn();  // the time alone may have let a job start
    obey_orders();
    read_the_log();
  }

  void submit() {
    JobRequest job = plain_job(1 + rng.below(3), 1 + (rng.below(4) / 3));
    job.account = rng.one_of(std::array{"", "physics", "=1+1"});
    job.demand.parts.front().memory = Megabytes{100} * (1 + rng.below(9));
    job.array = rng.below(4) == 0 ? std::optional{parse_array("3-7:2").value()} : std::nullopt;
    job.hold = rng.below(8) == 0;
    job.requeue = rng.below(8) != 0;
    job.requeue_on_silence = job.requeue && rng.below(4) != 0;
    job.retries = rng.below(2);
    const Uid user = rng.one_of(std::array{amy, bob});
    jobs.push_back(rig.ask(user, api::Submit{.submission = {.jobs = {job}}}).value().ids.at(0));
  }

  link::RunEnded report_of(const Rig::Worker& node, RunId run, Outcome outcome) {
    running[node.name].erase(run);
    outcome.used = {.cpu_time = std::chrono::seconds{rng.below(5000)}};
    if (Seen& attempt = seen.at(run); !attempt.ended) {
      attempt.cpu_time += outcome.used.cpu_time;
    }
    return {.run = run, .time = rig.now, .outcome = outcome};
  }

  void end_a_run(Rig::Worker& node) {
    if (const std::set<RunId>& runs = running[node.name]; !runs.empty()) {
      const RunId run = *std::next(runs.begin(), rng.below(runs.size()));
      rig.send(node, report_of(node, run, {.exit_code = rng.below(4) == 0 ? 1 : 0}));
    }
  }

  void lose(Rig::Worker& node) {
    std::vector<Rig::Worker*> others = nodes;
    std::erase(others, &node);
    rig.disconnect(node);
    rig.pass(6min, others);
    obey_orders();
    read_the_log();
    rig.now += std::chrono::minutes{rng.below(200)};
    come_back(node);
    read_the_log();
  }

  void come_back(Rig::Worker& node) {
    rig.connect(node, {.running = {running[node.name].begin(), running[node.name].end()}});
  }

  void obey_orders() {
    for (bool any = true; std::exchange(any, false);) {
      for (Rig::Worker* node : nodes) {
        for (const link::StartRun& start : node->take<link::StartRun>()) {
          running[node->name].insert(start.run.id);
          seen.try_emplace(start.run.id, Seen{.job = start.job, .run = start.run});
        }
        for (const link::StopRun& stop : node->take<link::StopRun>()) {
          if (running[node->name].contains(stop.run)) {
            rig.send(*node, report_of(*node, stop.run, stop.outcome));
            any = true;
          }
        }
        std::erase_if(node->inbox, is_chatter);
      }
    }
  }

  static bool is_chatter(const link::Down& message) { return std::holds_alternative<link::Heartbeat>(message.body); }

  void read_the_log() {
    std::uint64_t expected = log.after.value_or(0);
    for (const api::EventView& event : events_of(rig, log)) {
      ASSERT_EQ(event.position, ++expected);
      if (!event.job || event.state.empty()) {
        continue;
      }
      const Indices indices = event.job->indices.value_or(Indices{{{3, 3}}});
      for (std::uint32_t position = 0; position < indices.count(); ++position) {
        const JobId task = event.job->id + ((indices.at(position) - 3) / 2);
        const bool was_running = std::exchange(states[task], event.state) == "running";
        if (event.kind == "adopted") {
          seen.at({task, *event.attempt}).ended.reset();
          ++adoptions;
        } else if (was_running) {
          seen.at({task, *event.attempt}).ended = event.time;
        }
      }
    }
  }

  void check_the_job_records() {
    const api::JobPage page = rig.ask(amy, api::ListJobs{.finished_since = Time{}}).value();
    ASSERT_FALSE(page.more_from);
    for (const JobView& job : page.jobs) {
      for (const TaskView& task : job.tasks) {
        for (const TaskRange& range : task.tasks) {
          EXPECT_EQ(states.at(range.first), name_of(task.state));
          EXPECT_EQ(states.at(range.first + (range.count - 1)), name_of(task.state));
        }
        if (task.run) {
          EXPECT_EQ(seen.at(task.run->id).ended, task.ended);
          EXPECT_EQ(seen.at(task.run->id).cpu_time, task.used.cpu_time);
        }
      }
    }
  }

  Time any_edge() {
    const Seen& attempt = std::next(seen.begin(), rng.below(seen.size()))->second;
    const Time moment = rng.below(2) == 0 ? attempt.run.started : attempt.ended.value_or(rig.now);
    return rng.one_of(std::array<Time, 6>{moment, moment + 1us, moment - std::chrono::minutes{rng.below(3000)},
                                          std::chrono::floor<std::chrono::hours>(moment),
                                          std::chrono::floor<std::chrono::days>(moment), latest_time});
  }

  [[nodiscard]] std::map<UsageKey, UsageSum> sum_by_hand(Time since, Time until, bool by_payer, bool by_node) const {
    std::map<UsageKey, UsageSum> sums;
    for (const auto& [id, attempt] : seen) {
      const Time start = attempt.run.started;
      const Time end = attempt.ended.value_or(rig.now);
      if (start >= until || since >= until || (start < since && end <= since)) {
        continue;
      }
      const double seconds = in_seconds(std::min(end, until) - std::max(start, since));
      const double portion = end == start ? 1 : seconds / in_seconds(end - start);
      for (const Allotment& part : attempt.run.placement) {
        UsageKey key = by_payer ? UsageKey{attempt.job.owner.name, attempt.job.request.account} : UsageKey{};
        key.node = by_node ? part.node : "";
        UsageSum& sum = sums[key];
        sum.started += by_node || &part == attempt.run.placement.data() ? 1 : 0;
        sum.cpu_seconds += seconds * static_cast<double>(part.resources.cpus.value);
        sum.memory_seconds += seconds * static_cast<double>(part.resources.memory.value);
        sum.used_cpu_seconds +=
            portion * in_seconds(attempt.cpu_time) / static_cast<double>(attempt.run.placement.size());
      }
    }
    return sums;
  }

  void check_a_period() {
    const auto [since, until] = std::minmax({any_edge(), any_edge()});
    const bool by_node = rng.below(2) == 0;
    const bool by_payer = rng.below(3) != 0;
    api::ReadUsage query{.since = since, .until = until};
    if (by_payer) {
      query.by = {api::UsageBy::user, api::UsageBy::account};
    }
    if (by_node) {
      query.by.push_back(api::UsageBy::node);
    }
    const AllUsage got = usage_of(rig, query);
    if (!prunes) {
      ASSERT_EQ(got.since, since);
      ASSERT_EQ(got.until, until);
    }
    ASSERT_LT(since - got.since, by_node ? 24h : 1h);
    ASSERT_LT(until - got.until, by_node ? 24h : 1h);
    const auto expected = sum_by_hand(got.since, got.until, by_payer, by_node);
    ASSERT_EQ(got.sums.size(), expected.size());
    for (const auto& [key, sum] : expected) {
      const UsageSum& reported = got.sums.at(key);
      ASSERT_EQ(reported.runs(), sum.started);
      ASSERT_NEAR(reported.cpu_seconds, sum.cpu_seconds, 1e-7);
      ASSERT_NEAR(reported.memory_seconds, sum.memory_seconds, 1e-4);
      ASSERT_NEAR(reported.used_cpu_seconds, sum.used_cpu_seconds, 1e-7);
    }
  }

  SeededRandom rng{GetParam()};
  bool prunes = GetParam() % 2 == 0;
  Rig rig;
  std::vector<Rig::Worker*> nodes;
  std::vector<JobId> jobs;
  std::map<std::string, std::set<RunId>> running;  // by node
  std::map<RunId, Seen> seen;
  api::ReadEvents log;
  std::map<JobId, std::string> states;  // as the log has them
  int adoptions = 0;
};

TEST_P(RandomHistory, UsageOfAnyPeriodAndTheEventLogAgreeWithTheRecords) {
  for (int step = 0; step < 200 && !HasFailure(); ++step) {
    SCOPED_TRACE(step);
    live_a_step();
    check_the_job_records();
    for (int period = 0; period < 3 && !seen.empty(); ++period) {
      check_a_period();
    }
  }
  EXPECT_GT(adoptions, 0);
  EXPECT_TRUE(std::ranges::any_of(seen, [](const auto& entry) { return entry.first.attempt > first_attempt; }));
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomHistory, testing::Range(1U, 7U));

}  // namespace
}  // namespace allot
