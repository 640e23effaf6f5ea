#include "client/steps/foreground.h"

#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstring>
#include <thread>
#include <utility>

#include "client/library/jobs.h"
#include "client/library/master_release.h"
#include "client/library/shared_files.h"
#include "client/library/submission.h"
#include "client/output/console.h"
#include "client/steps/labelled_files.h"
#include "client/steps/output_writer.h"
#include "client/steps/reconnector.h"
#include "client/steps/step_client.h"
#include "client/steps/step_streams.h"
#include "client/steps/terminal.h"
#include "common/model/overloaded.h"
#include "common/model/try.h"
#include "common/steps/ranks.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/pattern.h"
#include "common/text/program_name.h"
#include "common/text/strings.h"

namespace allot {
namespace {

constexpr std::size_t most_unprinted = 512U << 10U;
constexpr std::chrono::seconds repeat_window{1};
constexpr std::chrono::milliseconds retry_interval{100};

std::vector<api::Request> handshake_for(const StepLayout& layout, bool holds_lease) {
  std::vector<api::Request> handshake;
  if (holds_lease) {
    handshake.push_back({.body = api::RenewLease{.job = layout.run.task, .takes_notices = true}});
  }
  handshake.push_back({.body = api::ResumeStep{layout}});
  return handshake;
}

// Joins a StepClient to the connection, and to this process's streams, terminal and signals.
class Foreground {
 public:
  Foreground(Client& client, const Step& step, const StepLayout& layout, bool holds_lease)
      : client_(client),
        step_(step),
        task_(layout.run.task),
        signals_(loop_, {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGWINCH, SIGPIPE},
                 [this](int signal) { on_signal(signal); }),
        step_client_(step, layout, {.window = window_size(), .world = fmt::format("allot-{:016x}", random_number())},
                     wall_clock()),
        connection_(client, loop_, handshake_for(layout, holds_lease),
                    {.on_ready = [this] { step_client_.resume(); },
                     .on_refused = [this](const Error& error) { on_refused(error); },
                     .on_traffic = [this](const api::Response& response) { on_traffic(response); },
                     .on_absence = [this](const Error& why) { say_now(why.cause + "; waiting"); }}),
        streams_(client.directory(), task_, loop_,
                 [this](const api::StepTraffic& traffic) { step_client_.on_traffic(traffic, wall_clock()); }) {
    if (step.terminal) {
      raw_.emplace();
    }
  }

  Outcome run() {
    while (!abandoned_) {
      const std::optional<Time> wake_at = turn(wall_clock());
      if (step_client_.over() && writer_.backlog() == 0) {
        break;
      }
      loop_.wait(wake_at);
    }
    raw_.reset();
    const Outcome outcome = abandoned_.value_or(step_client_.outcome());
    const std::optional<Outcome> unwritten = write_failure();
    if (unwritten && !abandoned_ && outcome.succeeded()) {
      deferred_remarks_.push_back(unwritten->detail);
    }
    for (const std::string& line : deferred_remarks_) {
      if (!line.empty()) {
        complain(line);
      }
    }
    return outcome.succeeded() ? unwritten.value_or(outcome) : outcome;
  }

  // Whether the master waits to hear how it has ended.
  [[nodiscard]] bool owes_outcome() const { return !abandoned_ && !was_closed_; }

 private:
  std::optional<Time> turn(Time now) {
    if (const std::optional<Outcome> unwritten = write_failure()) {
      step_client_.terminate(*unwritten);
    }
    if (writer_.backlog() < most_unprinted) {
      step_client_.release_output();
    }
    if (const std::optional<std::string> chunk = step_client_.wants_input() ? input_.read(now) : std::nullopt) {
      step_client_.feed(*chunk);
    }
    StepClient::Effects effects = step_client_.advance(now);
    for (StepClient::Text& text : effects.texts) {
      print(std::move(text));
    }
    if (!send(effects, now)) {
      effects.wake_at = now;
    }
    return sooner(sooner(effects.wake_at, connection_.advance(now)), input_.expect(step_client_.wants_input(), now));
  }

  // False if a stream has closed, so that there is more to send.
  bool send(StepClient::Effects& effects, Time now) {
    for (const auto& [node, socket] : effects.streams) {
      if (socket.empty()) {
        streams_.close(node);
      } else {
        streams_.open(node, socket, now);
      }
    }
    for (api::StepTraffic& traffic : effects.traffic) {
      if (!streams_.send(traffic)) {
        connection_.send(std::move(traffic));
      }
    }
    const std::vector<std::string> lost = streams_.take_losses(now);
    for (const std::string& node : lost) {
      step_client_.resume(node);
    }
    return lost.empty();
  }

  void print(StepClient::Text text) {
    using Kind = StepClient::Text::Kind;
    if (text.kind != Kind::remark) {
      writer_.print(text.kind == Kind::output ? STDOUT_FILENO : STDERR_FILENO, std::move(text.bytes));
    } else if (step_.terminal) {
      deferred_remarks_.push_back(std::move(text.bytes));
    } else {
      writer_.print(STDERR_FILENO, fmt::format("{}: {}\n", program_invocation_short_name, printable(text.bytes)));
    }
  }

  [[nodiscard]] std::optional<Outcome> write_failure() const {
    const int code = writer_.failure();
    if (code == 0 || (code == EPIPE && step_.outlives_reader)) {
      return std::nullopt;
    }
    if (code == EPIPE) {
      return Outcome{.ending = Ending::signalled, .signal = SIGPIPE};
    }
    return Outcome{.exit_code = 1, .detail = fmt::format("cannot write the output: {}", std::strerror(code))};
  }

  void on_traffic(const api::Response& response) {
    std::visit(Overloaded{
                   [&](const api::StepTraffic& traffic) { step_client_.on_traffic(traffic, wall_clock()); },
                   [&](const api::StepNodeBack& back) {
                     if (back.absence.empty()) {
                       step_client_.resume(back.node);
                     } else {
                       print({.kind = StepClient::Text::Kind::remark, .bytes = back.absence});
                     }
                   },
                   [&](const api::StepEnded& ended) {
                     was_closed_ = true;
                     step_client_.on_job_ended(ended.outcome);
                   },
                   [&](const api::JobNotice& notice) { say_now(notice.text); },
                   [](const auto& /*other*/) {},
               },
               response.body);
  }

  // Also on a screen that a task is drawing on, for what would be of no use later.
  void say_now(std::string_view text) {
    writer_.print(STDERR_FILENO,
                  fmt::format("{}: {}{}", program_invocation_short_name, printable(text), raw_ ? "\r\n" : "\n"));
  }

  void on_refused(const Error& error) {
    was_closed_ = true;
    Client asker{client_.directory()};
    const Result<ListedTask> task = find_task(asker, task_);
    const Outcome lost{.ending = Ending::cancelled, .detail = error.cause};
    step_client_.on_job_ended(task ? task->view.outcome.value_or(lost) : lost);
  }

  void on_signal(int signal) {
    if (signal == SIGWINCH) {
      step_client_.resize(window_size());
      return;
    }
    if (signal == SIGPIPE || is_ignored_hangup(signal)) {
      return;
    }
    if (signals_.reached_the_rest() && task_ == enclosing_task() && !step_client_.over()) {
      step_client_.expect_deaths();
      return;
    }
    const Outcome interrupted{.ending = Ending::signalled, .signal = signal};
    const bool repeated =
        signal == SIGINT && wall_clock() - std::exchange(interrupted_at_, wall_clock()) < repeat_window;
    const bool waits_for_reader = step_client_.over() && signal != SIGUSR1 && signal != SIGUSR2;
    if (waits_for_reader || (repeated && (killed_ || !connection_.is_ready()))) {
      abandoned_ = interrupted;  // closing the connection ends the tasks
    } else if (repeated) {
      killed_ = true;
      print({.kind = StepClient::Text::Kind::remark, .bytes = "forcing job termination"});
      step_client_.terminate(interrupted, true);
    } else {
      step_client_.signal(signal);
    }
  }

  Client& client_;
  const Step& step_;
  JobId task_;
  SignalMaskKeeper mask_;
  EventLoop loop_;
  SignalWatch signals_;
  StepClient step_client_;
  Reconnector connection_;
  StepStreams streams_;
  OutputWriter writer_{loop_};
  StandardInput input_{loop_};
  std::optional<RawTerminal> raw_;
  std::vector<std::string> deferred_remarks_;  // they would be lost on a screen that a task is drawing on

  Time interrupted_at_;
  bool killed_ = false;
  bool was_closed_ = false;
  std::optional<Outcome> abandoned_;
};

Result<> check_step(const Step& step) {
  if (step.arguments.empty()) {
    return fail({.cause = "there is no command to run", .fault = Fault::usage});
  }
  for (const std::string* pattern : {&step.input, &step.output, &step.error}) {
    TRY(check_pattern(*pattern));
  }
  // The nodes check the files that they open themselves.
  for (const std::string* pattern : {&step.output, &step.error}) {
    const Result<std::string> path = expand_pattern(*pattern, {});
    if (step.input.empty() && step.feed != Feed::none && path &&
        is_standard_input(step.directory.empty() ? *path : path_from(step.directory, *path))) {
      return fail({.cause = fmt::format("the output {} is also the input", *path), .remedy = "write to another file"});
    }
  }
  return {};
}

// It says so if it has to wait, where someone is watching.
Result<StepLayout> open_step(Client& client, JobId task, const Step& step) {
  api::OpenStep opening{.task = task, .request = step.request};
  StepRequest& request = opening.request;
  if (request.name.empty()) {
    request.name = step.of_launcher ? "rsh" : job_name_for_program(step.arguments.front());
  }
  request.at_once = request.exclusive && (step.longest_wait || is_terminal(stderr));
  const Time given_up = wall_clock() + step.longest_wait.value_or(Duration{});
  Result<StepLayout> layout = client.call(opening);
  const auto must_wait = [&] { return !layout && layout.error().subject == Subject::other_steps; };
  if (must_wait() && !step.longest_wait) {
    complain(fmt::format("the step waits, since {}", layout.error().cause));
    request.at_once = false;
    return client.call(opening);
  }
  while (must_wait() && wall_clock() < given_up) {
    std::this_thread::sleep_for(retry_interval);
    layout = client.call(opening);
  }
  return layout;
}

}  // namespace

Result<Outcome> run_in_foreground(Client& client, JobId task, const Step& step, bool holds_lease) {
  TRY(check_step(step));
  // A job outlives the daemons, so its script must not fail just because it starts a step while one is away.
  client.expect_cluster();
  client.persist();
  TRY(check_master_reads(client, needed_by(step.request)));
  const StepLayout layout = TRY(open_step(client, task, step));
  if (step.on_layout) {
    step.on_layout(layout);
  }
  const std::uint32_t tasks = steps::task_count(layout);
  if (step.feed == Feed::one && step.fed_rank >= tasks) {
    return fail("there is no task {} to give the input to: the step has {}", step.fed_rank, counted(tasks, "task"));
  }
  if (const auto rank = std::max(step.only_output_of, step.only_errors_of); rank >= tasks) {
    return fail("there is no task {} to show the output of: the step has {}", rank.value_or(0), counted(tasks, "task"));
  }
  LabelledFiles files;
  std::optional<Step> diverted;
  if (step.label && !step.terminal && !(step.output.empty() && step.error.empty())) {
    Client asker{client.directory()};
    TRY(files.open(step, layout, TRY(find_task(asker, task))));
    diverted = step;
    diverted->output = diverted->error = "";
    diverted->error_joins_output = false;
    diverted->divert = std::bind_front(&LabelledFiles::write, &files);
  }
  flush_output();
  const auto [outcome, is_owed] = [&] {
    Foreground foreground{client, diverted ? *diverted : step, layout, holds_lease};
    Outcome ended = foreground.run();
    return std::pair{std::move(ended), foreground.owes_outcome()};
  }();
  if (is_owed) {  // its job may have ended meanwhile
    std::ignore = client.call(api::EndStep{.step = {layout.run, layout.step}, .outcome = outcome});
  }
  TRY(files.finish());
  return outcome;
}

Result<ListedTask> find_task(Client& client, JobId task) {
  std::vector<JobView> found = TRY(find_jobs(client, {JobRef{.id = task}}));
  if (!found.empty() && !found.front().job.tasks_named({.id = task}).contains(task)) {
    found = TRY(find_jobs(client, {JobRef{.id = found.front().job.shown_number(task)}}));
  }
  for (JobView& listed : found) {
    for (TaskView& view : listed.tasks) {
      if (view.tasks.contains(task)) {
        return ListedTask{.job = std::move(listed.job), .view = std::move(view)};
      }
    }
  }
  return fail(unknown_job({.id = task}));
}

}  // namespace allot
