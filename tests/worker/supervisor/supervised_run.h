#pragma once

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>
#include <stdexcept>

#include <gmock/gmock.h>

#include "common/system/process.h"
#include "tests/support/temporary_directory.h"
#include "worker/supervisor/supervision.h"

namespace allot::worker {

// A script that becomes tests/worker/fakes/signal_printer.cpp.
inline const std::string signal_printer = "exec '" SIGNAL_PRINTER "'";

// The real Supervision with real processes, and the test as its supervisor. Its clock moves only in pass().
class SupervisedRun {
 public:
  // Job 1 on n1, with 30 s of grace. Its output is the file "out" in `root`, which is its directory.
  explicit SupervisedRun(std::string script)
      : context_{.name = "s1",
                 .cluster_directory = root.path(),
                 .workspace_note = root / "note",
                 .journal = RunJournal::open_or_create(root / "ledger").value(),
                 .loop = loop_,
                 .report = [this](const Report& report) { reports.push_back(report); }} {
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    set_program_directory(ALLOT_PROGRAMS);
    assignment.order.job = {
        .id = id.task, .batch = id.task, .owner = describe_user(own_uid(), Gid{::getgid()}).value()};
    assignment.order.run = {.id = id, .job = id.task, .placement = {{.node = "n1", .tasks = 1}}};
    assignment.order.payload = {.script = std::move(script), .context = {.login_basics = true}};
    launch() = {.directory = root.path(), .output = "out"};
  }
  SupervisedRun(const SupervisedRun&) = delete;
  SupervisedRun& operator=(const SupervisedRun&) = delete;
  ~SupervisedRun() {
    do {
      Descendants::signal(SIGKILL);
    } while (::wait(nullptr) > 0);
  }

  Launch& launch() { return assignment.order.job.request.launch; }
  void start() {
    // Beforehand, since a slow answer would move the run's start.
    std::ignore = context_.identities.find(assignment.order.job.owner, now);
    supervision_.emplace(context_, assignment, now);
  }

  void tell(const auto& order) {
    supervision_->on(order, now);
    turn();
  }

  void pass(Duration span) {
    now += span;
    turn();
  }

  void wait_until(const std::function<bool()>& done) {
    const Time deadline = wall_clock() + std::chrono::seconds{60};
    for (turn(); !done(); turn()) {
      if (wall_clock() > deadline) {
        throw std::runtime_error{"waited in vain; the job's output is: " + file("out")};
      }
      loop_.wait(wall_clock() + std::chrono::milliseconds{2});  // no event tells of a change to a file
    }
  }

  void wait_for_output(std::string_view text) {
    wait_until([&] { return file("out").contains(text); });
  }

  // What signal_printer has printed for all the signals so far.
  std::string signals_seen() {
    tell(link::SignalRun{id, SIGWINCH, api::SignalTarget::script});
    wait_for_output("WINCH\n");
    const std::string seen = file("out");
    EXPECT_EQ(::truncate((root / "out").c_str(), 0), 0);
    return seen.substr(0, seen.find("WINCH"));
  }

  [[nodiscard]] bool is_finished() const { return supervision_->finished().has_value(); }
  Finished wait_for_end() {
    wait_until([&] { return is_finished(); });
    return *supervision_->finished();
  }

  [[nodiscard]] std::string file(std::string_view name) const { return read_file(root / name).value_or(""); }
  [[nodiscard]] RunRecord on_disk() const { return context_.journal.read(0).value(); }
  [[nodiscard]] static bool has_processes() { return !Descendants{}.list().empty(); }

  static constexpr RunId id{JobId{1}, first_attempt};

  TemporaryDirectory root;
  Time now{std::chrono::days{20'000}};
  Assignment assignment{.record = {.run = id, .owner = own_uid()},
                        .node = "n1",
                        .scratch_directory = root / "scratch",
                        .kill_grace = std::chrono::seconds{30}};
  std::vector<Report> reports;
  std::function<void()> each_turn = [] {};

 private:
  void turn() {
    supervision_->reap(now);
    supervision_->advance(now);
    each_turn();
  }

  EventLoop loop_;
  SupervisorContext context_;
  std::optional<Supervision> supervision_;
};

}  // namespace allot::worker
