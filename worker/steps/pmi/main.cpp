#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <vector>

#include "common/local/frame_socket.h"
#include "common/model/overloaded.h"
#include "common/protocol/codec.h"
#include "common/steps/ranks.h"
#include "worker/steps/pmi/forwarder.h"
#include "worker/steps/pmi/pmi1.h"
#include "worker/steps/pmi/pmix_host.h"

namespace allot::pmi {
namespace {

// As MpiOffer passes them.
constexpr int supervisor_fd = 3;
constexpr int pmix_listener_fd = 4;
constexpr int first_task_fd = 5;

// Serves one step's tasks on one node, until the supervisor hangs up.
class Server {
 public:
  Server(FrameSocket& supervisor, const steps::World& world)
      : supervisor_(supervisor),
        ranks_(steps::ranks_on(world.layout, world.node)),
        group_(world, [this](const steps::Up& message) { std::ignore = supervisor_.send(encode(message)); }),
        pmi1_(group_, [this](std::uint32_t rank, const std::string& line) {
          const auto task = static_cast<std::uint32_t>(std::ranges::lower_bound(ranks_, rank) - ranks_.begin());
          ::send(socket_of(task), line.data(), line.size(), MSG_NOSIGNAL);
        }) {}

  [[noreturn]] void serve() {
    supervisor_watch_ = loop_.watch(supervisor_fd, [this] { read_supervisor(); });
    pmix_wanted_ = loop_.watch(pmix_listener_fd, [this] { start_pmix(); });
    for (std::uint32_t task = 0; task < ranks_.size(); ++task) {
      task_watches_.push_back(loop_.watch(socket_of(task), [this, task] { read_task(task); }));
    }
    if (supervisor_.has_frame()) {
      read_supervisor();
    }
    while (true) {
      loop_.wait();
    }
  }

 private:
  static int socket_of(std::uint32_t task) { return first_task_fd + static_cast<int>(task); }

  void read_supervisor() {
    do {
      const auto frame = supervisor_.receive();
      const auto event = frame && *frame ? decode<steps::MpiEvent>(**frame) : fail("no message");
      if (!event) {
        std::_Exit(EXIT_SUCCESS);
      }
      const std::scoped_lock lock{mutex_};
      std::visit(Overloaded{[](const steps::World& /*known*/) {}, [&](const auto& body) { group_.on(body); }},
                 event->body);
    } while (supervisor_.has_frame());
  }

  void read_task(std::uint32_t task) {
    std::array<char, 4096> buffer{};
    if (const ssize_t got = ::read(socket_of(task), buffer.data(), buffer.size()); got > 0) {
      const std::scoped_lock lock{mutex_};
      pmi1_.on_bytes(ranks_[task], {buffer.data(), static_cast<std::size_t>(got)});
    } else {
      task_watches_[task] = {};
    }
  }

  void start_pmix() {
    constexpr std::size_t spare_connections = 64;
    pmix_wanted_ = {};
    if (const auto port = host_pmix(group_, mutex_)) {
      forwarder_.emplace(loop_, Fd{pmix_listener_fd}, *port, ranks_.size() + spare_connections);
    } else {
      const std::scoped_lock lock{mutex_};
      group_.fail({.ending = Ending::launch_failed, .detail = port.error().cause});
    }
  }

  FrameSocket& supervisor_;
  std::vector<std::uint32_t> ranks_;
  std::mutex mutex_;
  MpiGroup group_;
  Pmi1 pmi1_;
  EventLoop loop_;
  EventLoop::Watch supervisor_watch_;
  EventLoop::Watch pmix_wanted_;
  std::vector<EventLoop::Watch> task_watches_;
  std::optional<Forwarder> forwarder_;
};

}  // namespace
}  // namespace allot::pmi

int main() {  // NOLINT(bugprone-exception-escape): only a bug throws, and it should abort
  // A signal to the whole job is meant for the tasks, which may need us in order to act on it.
  sigset_t all;
  ::sigfillset(&all);
  ::sigprocmask(SIG_BLOCK, &all, nullptr);

  allot::FrameSocket supervisor{allot::Fd{allot::pmi::supervisor_fd}};
  const auto frame = supervisor.receive();
  const auto event = allot::decode<allot::steps::MpiEvent>(frame.value_or("").value_or(""));
  if (const auto* world = event ? std::get_if<allot::steps::World>(&event->body) : nullptr) {
    allot::pmi::Server{supervisor, *world}.serve();
  }
  std::fputs("allot-pmi introduces the tasks of an MPI program to each other. It is not for running by hand.\n",
             stderr);
  return 2;
}
