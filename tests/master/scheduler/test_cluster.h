#pragma once

#include <map>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "master/scheduler/scheduler.h"
#include "tests/master/scheduler/job_builder.h"

namespace allot::test {

using namespace std::chrono_literals;
using std::chrono::days;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

inline constexpr Time day_one = std::chrono::sys_days{std::chrono::year{2030} / 1 / 1};
inline const Outcome success{.exit_code = 0};
inline const Outcome failure{.exit_code = 1};

// A [[nodes]] entry.
std::string nodes(const std::string& names, int cpus, const std::string& more_hardware = "memory = '32G'");
// The text of one of the site files that the integration tests use.
std::string site_file(const std::string& name);

// What a user would see of a task.
struct Seen {
  State state = State::pending;
  Obstacle obstacle = Obstacle::none;
  std::string reason;
  std::vector<std::string> nodes;

  friend std::ostream& operator<<(std::ostream& out, const Seen& seen);
};

template <class... Names>
auto RunsOn(Names... names) {
  return AllOf(testing::Field(&Seen::state, State::running), testing::Field(&Seen::nodes, ElementsAre(names...)));
}
inline auto Is(State state) { return testing::Field(&Seen::state, state); }
inline auto Runs() { return Is(State::running); }
inline auto WaitsFor(Obstacle obstacle) { return testing::Field(&Seen::obstacle, obstacle); }
inline auto Because(const std::string& words) { return testing::Field(&Seen::reason, HasSubstr(words)); }

// Plays the master and the workers for the real scheduler. It keeps the decisions as a store would, and checks after
// every step that nothing is handed out twice and that the scheduler's view agrees with its own.
class TestCluster {
 public:
  // The nodes that have hardware join at once.
  explicit TestCluster(const std::string& site);

  JobId submit(const JobBuilder& builder);
  // "cause; remedy", or empty if it is admitted.
  [[nodiscard]] std::string refusal(const JobBuilder& builder) const;
  [[nodiscard]] std::vector<std::string> warnings(const JobBuilder& builder) const;
  void edit(JobId job, const std::function<void(JobRequest&)>& change);
  void rename(JobId job, const std::string& name);
  // All its tasks, unless some are given.
  void hold(JobId job, const std::optional<TaskSet>& tasks = {});
  void release(JobId job, const std::optional<TaskSet>& tasks = {});
  void cancel(JobId job, const std::optional<TaskSet>& tasks = {});
  void finish(JobId task, const Outcome& outcome = success);
  // Ends the runs that have been told to yield.
  void let_yield();
  bool adopt(const Run& run);
  void revive(JobId task);
  void set_time_limit(JobId task, Duration limit);

  void configure(const std::string& site);
  void update(const std::string& node, const std::function<void(NodeOffer&)>& change);
  void set_windows(const std::vector<Window>& windows);
  // Runs end, successfully, at their time limit or after what `run_time` says.
  void advance(Duration span);
  // A new scheduler, from what was saved.
  void restart();
  // Nothing starts until `steps` are done.
  void at_once(const std::function<void()>& steps);

  [[nodiscard]] Seen operator[](JobId task) const;
  [[nodiscard]] const Run& run(JobId task) const { return runs_.at(task); }
  [[nodiscard]] const std::map<JobId, Run>& runs() const { return runs_; }
  [[nodiscard]] const std::map<JobId, Outcome>& yielding() const { return yielding_; }
  [[nodiscard]] const Job& job_of(JobId task) const { return std::prev(jobs_.upper_bound(task))->second; }
  [[nodiscard]] const std::map<JobId, Progress>& active() const { return progress_; }
  [[nodiscard]] std::size_t slices_saved() const { return slices_.size(); }
  [[nodiscard]] std::size_t usage_records_saved() const { return usage_.size(); }
  [[nodiscard]] std::uint32_t running(JobId job) const { return scheduler_.tally(job).value_or(Tally{}).running; }
  [[nodiscard]] Explanation why(JobId task) const { return scheduler_.explain(job_of(task).id, task, now_); }
  [[nodiscard]] ShareView share(const std::string& path) const;
  [[nodiscard]] const Scheduler& scheduler() const { return scheduler_; }
  [[nodiscard]] const std::map<std::string, NodeOffer>& offers() const { return offers_; }
  [[nodiscard]] Time now() const { return now_; }

  std::function<std::optional<Duration>(const Run&)> run_time = [](const Run& run) { return run.time_limit; };
  std::function<void(const Run&)> on_start = [](const Run& /*run*/) {};
  std::function<void(const Progress&)> on_save = [](const Progress& /*slice*/) {};
  bool checking = true;  // long simulations do without

 private:
  void step();
  void save(const Decisions& decisions);
  void save(const Unsaved& unsaved);
  [[nodiscard]] std::vector<Progress> slices_of(JobId job) const;
  void check_resources() const;
  void check_tallies() const;
  [[nodiscard]] std::vector<DependencyStatus> statuses_of(const Job& job) const;
  [[nodiscard]] Tally tally_of(const Job& job) const;

  Time now_ = day_one;
  Scheduler scheduler_;
  bool paused_ = false;
  JobId next_id_{1};
  std::map<std::string, NodeOffer> offers_;
  std::vector<Window> windows_;

  std::map<JobId, Job> jobs_;
  std::map<JobId, Progress> slices_;    // by first task
  std::map<JobId, Progress> progress_;  // those, joined
  std::map<JobId, Run> runs_;
  std::map<JobId, Outcome> yielding_;
  std::map<JobId, Time> ends_;    // of those runs that end by themselves
  std::map<JobId, Ended> ended_;  // by first task
  std::map<std::pair<std::string, std::string>, UsageRecord> usage_;
};

}  // namespace allot::test
