#include "worker/supervisor/supervisor.h"

#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "common/model/overloaded.h"
#include "common/protocol/codec.h"
#include "common/system/files.h"
#include "common/system/log.h"
#include "worker/protocol/state_directory.h"

namespace allot::worker {

Supervisor::Supervisor(const ClusterDirectory& cluster, std::string node, const std::string& name, RunJournal journal,
                       Fd listener)
    : node_(std::move(node)),
      socket_path_(StateDirectory{cluster.worker_state(node_)}.socket(name)),
      signals_(loop_, {SIGCHLD, SIGCONT, SIGTERM, SIGINT, SIGHUP, SIGPIPE, SIGXFSZ},
               [this](int signal) { on_signal(signal); }),
      listener_(std::move(listener)),
      listening_(loop_.watch(listener_.get(), [this] { accept_worker(); })),
      context_{.name = name,
               .cluster_directory = cluster.path(),
               .workspace_note = StateDirectory{cluster.worker_state(node_)}.workspace_note(name),
               .journal = std::move(journal),
               .loop = loop_,
               .report = [this](const Report& report) { send(report); }} {}

Supervisor::~Supervisor() {
  context_.workspace.reset();
  ::unlink(socket_path_.c_str());
}

void Supervisor::serve() {
  accept_worker();
  while (true) {
    const auto wake_at = run_ ? run_->advance(wall_clock()) : std::nullopt;
    if (auto finished = run_ ? run_->finished() : std::nullopt) {
      run_.reset();
      finished->reusable = finished->reusable && !leaving_;
      leaving_ = !finished->reusable;
      send({*std::move(finished)});
    }
    flush();
    if (run_ && !worker_) {
      mend_socket();
    }
    if (!run_ && (!worker_ || leaving_)) {
      return;
    }
    at_limit_.set(run_ ? run_->limit_time() : std::nullopt);
    loop_.wait(wake_at);
  }
}

// The next worker would take a supervisor that it cannot reach for dead, and end the job.
void Supervisor::mend_socket() {
  if (path_exists(socket_path_)) {
    return;
  }
  if (auto listener = listen_unix(socket_path_, 0600)) {
    listening_ = loop_.watch(listener->get(), [this] { accept_worker(); });
    listener_ = *std::move(listener);
  }
}

void Supervisor::accept_worker() {
  Fd socket{::accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)};
  if (!socket) {
    return;
  }
  listening_.want({.read = false});
  auto watch = loop_.watch(socket.get(), [this] { read_instructions(); });
  worker_.emplace(FrameSocket{std::move(socket)}, std::move(watch));
  send({SupervisorHello{.running = run_ ? std::optional{run_->record()} : std::nullopt}});
}

void Supervisor::read_instructions() {
  do {
    const auto frame = worker_->socket.receive();
    if (!frame) {
      worker_.reset();
      listening_.want({});
      return;
    }
    if (!*frame) {
      return;
    }
    if (auto instruction = decode<Instruction>(**frame)) {
      handle(*std::move(instruction));
    } else {
      log::warning("supervisor {} ignores an instruction: {}", context_.name, instruction.error().line());
    }
  } while (worker_->socket.has_frame());
}

void Supervisor::handle(Instruction instruction) {
  std::visit(Overloaded{
                 [&](Assignment& assignment) {
                   invariant(!run_, "only a free supervisor is given a run");
                   run_.emplace(context_, std::move(assignment), wall_clock());
                 },
                 [&](const auto& order) {
                   if (run_ && run_->record().run == order.run) {
                     run_->on(order, wall_clock());
                   }
                 },
             },
             instruction.body);
}

void Supervisor::on_signal(int signal) {
  if (signal == SIGCHLD && run_) {
    run_->reap(wall_clock());
  } else if (signal == SIGTERM || signal == SIGINT) {
    leaving_ = true;
    if (run_) {
      const Outcome lost{.ending = Ending::node_lost, .detail = fmt::format("the node {} was shut down", node_)};
      run_->on(link::StopRun{.outcome = lost}, wall_clock());
    }
  }
}

void Supervisor::send(const Report& report) {
  // Behind a worker that has stopped reading, only the outcome is worth keeping.
  constexpr std::size_t most_unsent = 16U << 20U;
  if (worker_ && (worker_->socket.unsent_bytes() < most_unsent || std::holds_alternative<Finished>(report.body))) {
    worker_->socket.queue(encode(report));
  }
}

void Supervisor::flush() {
  if (worker_) {
    // A broken connection is still read to its end.
    const bool open = worker_->socket.flush().has_value();
    worker_->watch.want({.write = open && worker_->socket.unsent_bytes() > 0});
  }
}

}  // namespace allot::worker
