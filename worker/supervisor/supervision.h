#pragma once

#include <sys/resource.h>

#include <functional>
#include <memory>
#include <optional>

#include "common/system/event_loop.h"
#include "worker/launch/job_environment.h"
#include "worker/protocol/run_journal.h"
#include "worker/steps/steps.h"
#include "worker/supervisor/cleanup.h"
#include "worker/supervisor/file_transfer.h"
#include "worker/supervisor/idle_card_clock.h"
#include "worker/supervisor/termination.h"

namespace allot::worker {

// What a supervisor keeps from one run to the next.
struct SupervisorContext {
  std::string name;
  std::string cluster_directory;
  std::string workspace_note;
  RunJournal journal;
  EventLoop& loop;
  std::function<void(const Report&)> report;
  IdentityCache identities;
  std::unique_ptr<Workspace> workspace;
};

// One run, from its record to its outcome.
class Supervision {
 public:
  Supervision(SupervisorContext& context, Assignment assignment, Time now);
  Supervision(const Supervision&) = delete;
  Supervision& operator=(const Supervision&) = delete;

  [[nodiscard]] const RunRecord& record() const { return assignment_.record; }
  // When it reaches its time limit. None while it has no processes, or they are paused.
  [[nodiscard]] std::optional<Time> limit_time() const;

  void on(const link::StopRun& stop, Time now);
  void on(const link::SignalRun& order, Time now);
  void on(const link::SetTimeLimit& order, Time now);
  void on(const Suspend& order, Time now);
  void on(const Continue& order, Time now);
  void on(const link::CloseStep& order, Time now);
  void on(const link::StepBytes& traffic, Time now);
  void on(const GpuUse& use, Time now);
  void reap(Time now);

  // Does what is due, and returns when it next wants calling.
  std::optional<Time> advance(Time now);
  // Once it is over, and the journal says so.
  [[nodiscard]] std::optional<Finished> finished() const;

 private:
  enum class Phase {
    identifying,  // its owner, while the account database does not answer
    prolog,
    bringing_in,  // its sent files
    running,
    ending,        // its processes are being ended
    sending_back,  // its results
    cleaning_up,   // notes, epilog, scratch
    finishing,     // whatever the epilog left is being ended
    finished,
  };

  Result<> accept() const;
  Result<> prepare(Identity identity);
  void bring_in(Time now);
  void launch(Time now);
  void on_exit(pid_t pid, int status, const Consumption& used, Time now);
  // Made at first use. Null if the run can have none now.
  Steps* steps();
  void signal(std::uint32_t signal, api::SignalTarget target, std::optional<StepId> step = std::nullopt);
  void fail_with(const Error& error, Time now);
  void give_grace(Duration grace, Time now);
  void pause(Time now);
  void end_pause(Time now);
  void begin_ending(Outcome outcome, Duration delay, Time now);

  // Each returns when its phase next wants calling, or none after moving on to another.
  std::optional<Time> await_account(Time now);
  std::optional<Time> await_prolog(Time now);
  std::optional<Time> await_files(Time now);
  std::optional<Time> watch(Time now);
  std::optional<Time> await_end(Time now);
  std::optional<Time> await_delivery(Time now);
  std::optional<Time> clean_up(Time now);
  std::optional<Time> finish(Time now);

  // None once no process is left.
  std::optional<Time> end_processes(Time now);
  void sample(Time now);
  void tell_activity();
  void notice_memory_kills(Time now);

  SupervisorContext& context_;
  Assignment assignment_;
  Phase phase_ = Phase::identifying;
  Time started_;
  std::optional<Time> next_lookup_;
  Duration waited_{};  // for the account database
  Time limit_changed_;
  std::optional<Time> paused_since_;  // its processes, while its record says that it is suspended
  Duration paused_for_{};
  bool warned_ = false;
  bool was_stopped_ = false;  // by an order, so that its outcome says nothing about this node
  Time next_sample_;
  IdleCardClock idle_cards_;
  std::int64_t memory_kills_ = 0;
  Time out_of_memory_at_ = Time::max();  // when it is ended for those

  std::optional<JobEnvironment> job_;
  std::unique_ptr<Steps> steps_;
  std::vector<link::StepBytes> early_traffic_;  // from before the launch, or during a pause
  std::vector<link::SignalRun> early_endings_;  // likewise, of steps
  pid_t program_ = 0;
  std::optional<HelperProcess> prolog_;
  std::optional<FileTransfer> files_;
  std::string activity_;  // of that, as last told
  std::string undelivered_;

  Outcome outcome_;
  Termination termination_;
  Cleanup cleanup_;
};

}  // namespace allot::worker
