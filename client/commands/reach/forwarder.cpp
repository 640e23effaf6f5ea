#include "client/commands/reach/forwarder.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <set>

#include "client/commands/reach/helper_step.h"
#include "client/commands/reach/tcp_peer.h"
#include "client/commands/reach/tunnel.h"
#include "client/library/jobs.h"
#include "client/output/console.h"
#include "client/steps/terminal.h"
#include "common/model/try.h"
#include "common/system/host.h"
#include "common/system/process.h"
#include "common/system/tcp.h"
#include "common/text/units.h"

namespace allot {
namespace {

constexpr Duration step_end_wait = std::chrono::seconds{2};
constexpr Duration job_end_wait = std::chrono::seconds{10};  // its steps end a little before it

// In a process of its own, since a step takes over the standard streams and the signals.
int run_tunnel_step(const ListedTask& task, const std::string& destination) {
  ::setsid();  // Ctrl-C is for the parent, which then ends the step in good order
  ::dup2(STDOUT_FILENO, STDIN_FILENO);
  const Result<Outcome> outcome = run_helper_step(task, "forward", {"tunnel-end", destination});
  if (outcome || outcome.error().fault == Fault::finished) {
    return EXIT_SUCCESS;
  }
  complain(outcome.error().line());
  return EXIT_FAILURE;
}

// The user's end of the tunnel.
class Forwarder {
 public:
  Forwarder(const Fd& listener, const Fd& stream, std::string destination, const std::function<void()>& on_ready)
      : listener_(listener),
        destination_(std::move(destination)),
        signals_(loop_, {SIGINT, SIGTERM, SIGHUP, SIGPIPE}, [this](int signal) { on_signal(signal); }),
        tunnel_(loop_, Fd{::fcntl(stream.get(), F_DUPFD_CLOEXEC, 0)}, Fd{::fcntl(stream.get(), F_DUPFD_CLOEXEC, 0)},
                {.on_ready =
                     [this, &on_ready] {
                       accepting_ = loop_.watch(listener_.get(), [this] { accept(); });
                       on_ready();
                     },
                 .on_unreachable =
                     [this](int code) {
                       say_once(fmt::format("cannot connect to {}: {}", destination_, std::strerror(code)));
                     }}) {}

  // Gives the signal that interrupted it, or none if the step has ended.
  Result<std::optional<int>> run() {
    while (!signal_ && !tunnel_.end()) {
      loop_.wait();
    }
    TRY(tunnel_.end().value_or(Result<>{}));
    return signal_;
  }

 private:
  void on_signal(int signal) {
    if (signal != SIGPIPE && !is_ignored_hangup(signal)) {
      signal_ = signal;
    }
  }

  void accept() {
    Fd socket{::accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)};
    if (!socket) {
      return;
    }
    const Result<Uid> owner = owner_of_tcp_peer(socket.get());
    if (!owner) {
      say_once("refused a connection: " + owner.error().cause);
    } else if (*owner != own_uid()) {
      say_once(fmt::format("refused a connection of {}: only the job's owner gets in", user_name(*owner)));
    } else if (tunnel_.is_full()) {
      say_once(fmt::format("refused a connection: {} are open, which is the limit", Tunnel::most_connections));
    } else {
      tunnel_.carry(std::move(socket));
    }
  }

  // A browser tries again and again.
  void say_once(const std::string& line) {
    if (said_.insert(line).second) {
      complain(line);
    }
  }

  const Fd& listener_;
  std::string destination_;
  SignalMaskKeeper mask_;
  EventLoop loop_;
  SignalWatch signals_;
  Tunnel tunnel_;
  EventLoop::Watch accepting_;
  std::set<std::string> said_;
  std::optional<int> signal_;
};

}  // namespace

Result<std::uint16_t> parse_port(std::string_view text) {
  return static_cast<std::uint16_t>(TRY(parse_integer(text, 0, UINT16_MAX)));
}

Result<Fd> listen_on_loopback(std::uint16_t port) {
  Result<Fd> listener = listen_tcp({"127.0.0.1", std::to_string(port)});
  if (!listener) {
    listener.error().remedy = "choose another port, or 0 for any that is free";
  }
  return listener;
}

Result<ForwardingEnd> forward_connections(const Fd& listener, const ListedTask& task, const std::string& destination,
                                          const std::function<void()>& on_ready) {
  SocketPair ends = TRY(make_socket_pair(SOCK_STREAM));
  const Fd& stream = ends.ours;
  flush_output();
  Process step = TRY(Process::copy_for([&] { return run_tunnel_step(task, destination); }, ends.theirs.get()));
  ends.theirs.reset();

  const Run& run = task.view.run.value();
  const std::string place = fmt::format("{} on {}", destination, run.placement.front().node);
  const std::optional<int> signal = TRY(Forwarder(listener, stream, place, on_ready).run());
  ::shutdown(stream.get(), SHUT_RDWR);
  const bool has_failed = wait_readable(step.fd(), step_end_wait) && step.wait() != EXIT_SUCCESS;
  if (signal) {
    return ForwardingEnd{.signal = signal};
  }

  Client client;
  const JobRef job{.id = task.job.shown_number(run.id.task)};
  TRY(client.call(api::Await{.jobs = {job}, .timeout = has_failed ? Duration{} : job_end_wait}));
  if (const ListedTask now = TRY(find_task(client, run.id.task)); is_final(now.view.state)) {
    return ForwardingEnd{.of_job = now.view.outcome.value_or(Outcome{})};
  }
  const std::string name = task.job.task_name(run.id.task);
  return fail(
      {.cause = fmt::format("the way into job {} has closed", name), .remedy = "see `allot status " + name + "`"});
}

}  // namespace allot
