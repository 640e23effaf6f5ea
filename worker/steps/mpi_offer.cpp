#include "worker/steps/mpi_offer.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <utility>

#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/steps/ranks.h"
#include "common/system/process.h"
#include "worker/steps/streams.h"

namespace allot::worker {
namespace {

// Scripts use those below it as they please.
constexpr int pmi_descriptor = 10;

Result<SocketPair> sockets_for_pmi() {
  SocketPair ends = TRY(make_socket_pair(SOCK_STREAM));
  set_nonblocking(ends.ours.get());
  return ends;
}

// What PMIx_server_setup_fork would set, had the server been started.
Labels pmix_variables(const steps::World& world, std::uint32_t rank, std::uint16_t port) {
  Labels variables{{"PMIX_NAMESPACE", world.name},
                   {"PMIX_RANK", std::to_string(rank)},
                   {"PMIX_HOSTNAME", world.layout.nodes[world.node].node},
                   {"PMIX_SECURITY_MODE", "native"},
                   {"PMIX_GDS_MODULE", "hash"},
                   {"PMIX_BFROP_BUFFER_TYPE", "PMIX_BFROP_BUFFER_NON_DESC"}};
  for (const char* version : {"21", "3", "4", "41"}) {
    variables[fmt::format("PMIX_SERVER_URI{}", version)] = fmt::format("allot-pmi.0;tcp4://127.0.0.1:{}", port);
  }
  return variables;
}

}  // namespace

MpiOffer::MpiOffer(JobEnvironment& job, EventLoop& loop, steps::World world, Tell tell)
    : job_(job), loop_(loop), world_(std::move(world)), tell_(std::move(tell)) {}

Result<std::unique_ptr<MpiOffer>> MpiOffer::open(JobEnvironment& job, EventLoop& loop, steps::World world, Tell tell) {
  std::unique_ptr<MpiOffer> offer{new MpiOffer{job, loop, std::move(world), std::move(tell)}};
  TRY(offer->listen());
  return offer;
}

// PMIx has no transport but TCP.
Result<> MpiOffer::listen() {
  listener_.reset(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (!listener_ || ::bind(listener_.get(), generic, size) != 0 || ::listen(listener_.get(), SOMAXCONN) != 0 ||
      ::getsockname(listener_.get(), generic, &size) != 0) {
    return fail_errno("listen for PMIx on", "127.0.0.1");
  }
  port_ = ntohs(address.sin_port);
  listening_ = loop_.watch(listener_.get(), [this] { on_first_use(); });
  return {};
}

Result<Fd> MpiOffer::extend_to(ProcessPlan& plan, std::uint32_t rank) {
  auto ends = TRY(sockets_for_pmi());
  task_watches_.push_back(loop_.watch(ends.ours.get(), [this, task = task_sockets_.size()] { on_task_socket(task); }));
  task_sockets_.push_back(std::move(ends.ours));

  plan.variables.merge(pmix_variables(world_, rank, port_));
  if (steps::task_count(world_.layout) == 1) {
    return Fd{};  // MPICH needs nothing to run alone, and PMI-1 would serve only the task's first program
  }
  plan.more_descriptors.resize(pmi_descriptor - plan.streams.size(), -1);
  plan.more_descriptors.push_back(ends.theirs.get());
  plan.variables.merge(Labels{{"PMI_FD", std::to_string(pmi_descriptor)},
                              {"PMI_RANK", std::to_string(rank)},
                              {"PMI_SIZE", std::to_string(steps::task_count(world_.layout))}});
  return std::move(ends.theirs);
}

void MpiOffer::on_task_socket(std::size_t task) {
  if (char first = 0; ::recv(task_sockets_[task].get(), &first, 1, MSG_PEEK) > 0) {
    on_first_use();
  } else {
    task_watches_[task] = {};
  }
}

void MpiOffer::on_first_use() {
  listening_ = {};
  task_watches_.clear();
  if (const auto started = start_server(); !started) {
    give_up(started.error().cause);
  }
  listener_.reset();
  task_sockets_.clear();
}

Result<> MpiOffer::start_server() {
  auto ends = TRY(sockets_for_pmi());
  // Not the step's environment, whose LD_LIBRARY_PATH may lead to another libpmix.
  const Context plain{.login_basics = true, .umask = 077};
  ProcessPlan plan{.context = &plain,
                   .directory = "/",
                   .arguments = {sibling_program("allot-pmi")},
                   .more_descriptors = {ends.theirs.get(), listener_.get()}};
  for (const auto& socket : task_sockets_) {
    plan.more_descriptors.push_back(socket.get());
  }
  server_pid_ = TRY(job_.start(plan));
  server_watch_ = loop_.watch(ends.ours.get(), [this] { read_server(); });
  server_.emplace(std::move(ends.ours));
  pass_on({world_});
  for (const auto& event : std::exchange(early_events_, {})) {
    pass_on(event);
  }
  return {};
}

void MpiOffer::pass_on(const steps::MpiEvent& event) {
  const auto* gathered = std::get_if<steps::Gathered>(&event.body);
  if (gathered != nullptr && !std::exchange(in_fence_, in_fence_ && !gathered->last)) {
    return;
  }
  if (server_) {
    server_->queue(encode(event));
    flush();
  } else {
    early_events_.push_back(event);
  }
}

void MpiOffer::flush() {
  const bool open = server_->flush().has_value();
  server_watch_.want({.write = open && server_->unsent_bytes() > 0});
}

void MpiOffer::read_server() {
  flush();
  while (true) {
    const auto frame = server_->receive();
    if (frame && !*frame) {
      return;
    }
    const auto message = frame ? decode<steps::Up>(**frame) : fail(frame.error());
    const bool contributes = message && std::holds_alternative<steps::Contribution>(message->body);
    if (contributes && !std::exchange(in_fence_, true)) {
      tell_(*message);
      continue;
    }
    if (message && std::holds_alternative<steps::Abort>(message->body)) {
      tell_(*message);
    }
    server_watch_ = {};  // that was its last word
    return;
  }
}

void MpiOffer::on_exit(pid_t pid, const Outcome& outcome) {
  if (pid == server_pid_) {
    server_pid_ = 0;
    read_server();
    give_up(outcome.reason());
  }
}

void MpiOffer::give_up(const std::string& why) {
  tell_({steps::Abort{{.ending = Ending::launch_failed,
                       .detail = fmt::format("allot-pmi failed on {}: {}", job_.assignment().node, why)}}});
}

}  // namespace allot::worker
