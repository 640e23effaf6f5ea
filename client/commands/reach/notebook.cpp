#include "client/library/notebook.h"

#include <csignal>

#include "client/commands/entries.h"
#include "client/commands/reach/forwarder.h"
#include "client/commands/reach/helper_step.h"
#include "client/dialects/dialect.h"
#include "client/library/submission.h"
#include "client/options/request_options.h"
#include "client/output/console.h"
#include "client/steps/allocation.h"
#include "client/steps/interrupt_watch.h"
#include "common/model/try.h"
#include "common/system/host.h"
#include "common/system/tcp.h"

namespace allot {
namespace {

Result<> cancel_notebook(JobId job) {
  Client client;
  const api::Verdicts answer = TRY(client.call(api::Control{.jobs = {{.id = job}}}));
  const std::optional<Error>& refusal = answer.verdicts.at(0).error;
  return refusal && refusal->fault != Fault::finished ? fail(*refusal) : Result<>{};
}

class NotebookCommand : public Command {
  Usage usage() override {
    return {.operands = "[-- JUPYTER_OPTION...]",
            .description =
                "It starts the jupyter-lab on your PATH in a job, and prints an address on this host that "
                "opens it, for you alone. Ctrl-C ends the job. If you lose your connection instead, the "
                "job goes on, and --attach leads back to it.",
            .reads_directives = true,
            .options = options(),
            .examples = {{"allot notebook --gpus 1"},
                         {"allot notebook --cpus 4 --memory 32G --time 8h"},
                         {"allot notebook --attach 12"}}};
  }

  Options options() {
    return request_.resources() + request_.placement() + request_.ordering() + request_.process() +
           section("This command",
                   {honoured("--port", "PORT", "Listen on this port of 127.0.0.1 (default: any that is free)",
                             store(port_, parse_port)),
                    honoured("--attach", "JOB", "Open a notebook that is running; Ctrl-C then leaves it running",
                             store(attach_))});
  }

  Result<int> run(const CommandLine& line) override {
    if (!line.operands.empty() && !line.after_dashes) {
      return bad_usage(fmt::format("unexpected {}", in_quotes(line.operands.front())),
                       "--attach JOB opens a running notebook, and Jupyter's own options go after --");
    }
    Submission submission = TRY(native_submission(Program::script, line.operands));
    Remarks remarks;
    request_.begin(std::move(submission.jobs.front()));
    TRY(request_.apply(options(), line.given, remarks));
    const auto is_own = [](const Given& given) { return given.name == "--port" || given.name == "--attach"; };
    if (attach_ && (!line.operands.empty() || !std::ranges::all_of(line.given, is_own))) {
      return bad_usage("a running notebook keeps what it was started with", "give --attach no option but --port");
    }
    const Fd listener = TRY(listen_on_loopback(port_));
    if (attach_) {
      return serve(listener, TRY(find_task_to_reach(*attach_)));
    }
    TRY(request_.adjust(submission.payload.context));
    submission.jobs.front() = std::move(request_.job);
    TRY(make_notebook(submission));
    return serve(listener, TRY(start(std::move(submission))));
  }

  static Result<ListedTask> start(Submission submission) {
    Client client;
    const JobId id =
        TRY(submit_translation(client, nullptr, {.submission = std::move(submission)}, [](const auto&) {})).ids.front();
    const InterruptWatch watch{[id] {
      if (const Result<> cancelled = cancel_notebook(id); !cancelled) {
        complain(cancelled.error().within(fmt::format("job {} is not cancelled", id)).line());
      }
    }};
    client.persist();
    Result<ListedTask> task = await_start_of(client, id, std::nullopt, {});
    if (const Result<ListedTask> ended = task ? task : find_task(client, id); ended && ended->view.outcome) {
      return fail(explain_notebook_end(ended->job, *ended->view.outcome));
    }
    return task;
  }

  [[nodiscard]] Result<int> serve(const Fd& listener, const ListedTask& task) const {
    const Job& job = task.job;
    const Notebook notebook = TRY([&] {
      Client client;
      return read_notebook(client, job, task.view.run.value());
    }());
    complain(fmt::format("job {} runs on {}; waiting for Jupyter", job.id, task.view.run->placement.front().node));
    bool was_opened = false;
    const ForwardingEnd end = TRY(forward_connections(listener, task, std::string{notebook_socket}, [&] {
      was_opened = true;
      announce(local_address_of(listener.get()), notebook, job.id);
    }));
    if (end.of_job && !(was_opened && end.of_job->succeeded())) {
      return fail(explain_notebook_end(job, *end.of_job));
    }
    if (end.signal && (attach_ || end.signal == SIGHUP)) {
      complain(fmt::format("job {0} goes on; `allot cancel {0}` ends it", job.id));
    } else if (end.signal) {
      TRY(within(fmt::format("job {} is not cancelled", job.id), cancel_notebook(job.id)));
      complain(fmt::format("job {} is cancelled", job.id));
    }
    return 0;
  }

  void announce(const Address& address, const Notebook& notebook, JobId job) const {
    print_line("http://{}{}", address.text(), notebook.opening_path());
    if (environment_variable("SSH_CONNECTION")) {
      complain(fmt::format("for a browser on your own computer, first run there: ssh -N -L {0}:{1} {2}", address.port,
                           address.text(), host_name()));
    }
    complain(attach_
                 ? "Ctrl-C leaves the notebook running"
                 : fmt::format("Ctrl-C ends the job; after a lost connection, use `allot notebook --attach {}`", job));
  }

  RequestOptions request_;
  std::uint16_t port_ = 0;
  std::optional<std::string> attach_;
};

}  // namespace

CommandEntry notebook_command() {
  return command<NotebookCommand>("notebook", "Start JupyterLab in a job, and open it");
}

}  // namespace allot
