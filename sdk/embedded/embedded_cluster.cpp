#include <allot/embedded.h>
#include <fcntl.h>

#include <csignal>
#include <functional>
#include <list>
#include <string>
#include <thread>

#include "client/library/local_nodes.h"
#include "common/system/daemon.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/log.h"
#include "common/system/process.h"
#include "common/system/signal_mask.h"
#include "master/daemon/daemon.h"
#include "sdk/client/failure.h"
#include "worker/daemon/daemon.h"
#include "worker/host/remove_tree.h"

namespace allot {
namespace {

// A daemon in a thread of its own, which takes no signals and logs to a file. It is stopped when this is dropped.
class DaemonThread {
 public:
  using Body = std::function<Result<>(ServiceControl&)>;

  // Returns when the daemon is ready, and throws Failure if it does not get there.
  DaemonThread(const std::string& title, const std::string& log_file, Body body);

 private:
  std::jthread thread_;
  Fd keep_running_;  // closes before the thread is joined
};

void run_daemon(const DaemonThread::Body& body, ServiceControl service_control, const Fd& log_file) {
  log::direct_to(log_file.get());
  if (const Result<> served = body(service_control); !served) {
    log::error("{}", served.error().line());
    service_control.failed(served.error());
  }
}

DaemonThread::DaemonThread(const std::string& title, const std::string& log_file, Body body) {
  Fd log = or_throw(open_file(log_file, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW));
  Pipe ready = or_throw(make_pipe());
  Pipe stop = or_throw(make_pipe());
  keep_running_ = std::move(stop.write);
  {
    const SignalsBlocked blocked;  // they are the program's to take
    thread_ = std::jthread{run_daemon, std::move(body), ServiceControl{std::move(ready.write), std::move(stop.read)},
                           std::move(log)};
  }
  or_throw(ServiceControl::await(ready.read.get(), title));
}

// The directory that was asked for, or else a temporary one, which goes with this.
class OwnedDirectory {
 public:
  explicit OwnedDirectory(const std::string& wanted)
      : is_temporary_(wanted.empty()),
        directory_(is_temporary_ ? make_temporary() : path_from(or_throw(current_directory()), wanted)) {}
  OwnedDirectory(const OwnedDirectory&) = delete;
  OwnedDirectory& operator=(const OwnedDirectory&) = delete;
  ~OwnedDirectory() {
    directory_.mark_down();
    if (is_temporary_) {
      std::ignore = worker::remove_tree(directory_.path());
    }
  }

  [[nodiscard]] const ClusterDirectory& directory() const { return directory_; }

 private:
  static std::string make_temporary() {
    return or_throw(make_unique_directory(environment_variable("TMPDIR").value_or("/tmp") + "/allot-embedded-"));
  }

  bool is_temporary_;
  ClusterDirectory directory_;
};

// A worker, whose jobs go with it.
class EmbeddedNode {
 public:
  explicit EmbeddedNode(worker::Options options) : options_(std::move(options)) {
    thread_.emplace("the worker " + options_.node, options_.cluster.worker_log(options_.node),
                    [this](ServiceControl& service_control) { return worker::serve(options_, service_control); });
  }
  EmbeddedNode(const EmbeddedNode&) = delete;
  EmbeddedNode& operator=(const EmbeddedNode&) = delete;
  ~EmbeddedNode() {
    thread_.reset();
    std::ignore = worker::evict(options_);
  }

 private:
  worker::Options options_;
  std::optional<DaemonThread> thread_;
};

}  // namespace

struct EmbeddedCluster::Daemons {
  explicit Daemons(const EmbeddedOptions& options) : owned(options.directory) {
    const ClusterDirectory& directory = owned.directory();
    or_throw(directory.create());
    or_throw(make_directories(directory.workers(), 0755));
    master.emplace("the master", directory.master_log(), [&directory](ServiceControl& service_control) {
      return run_master({.directory = directory}, service_control);
    });

    Client client{directory};
    if (!options.site.empty()) {
      or_throw(client.call(api::ApplySite{.text = options.site}));
    }
    const LocalNodes local = or_throw(local_nodes_of(client));
    const std::string token = or_throw(client.call(api::IssueToken{.local = true})).token;
    const auto role = local.pretended ? worker::Role::pretend : worker::Role::compute;
    for (const std::string& name : local.names) {
      nodes.emplace_back(worker::Options{.cluster = directory, .node = name, .token = token, .role = role});
    }
    or_throw(await_connections(client, local.names, [](const std::string& /*name*/) { return true; }));
  }

  // The master goes first, so that it starts nothing on a node that is about to go.
  OwnedDirectory owned;
  std::list<EmbeddedNode> nodes;
  std::optional<DaemonThread> master;
};

EmbeddedCluster::EmbeddedCluster(const EmbeddedOptions& options) {
  open_standard_streams();
  set_program_directory(options.programs);
  if (const std::string supervisor = sibling_program("allot-supervisor"); !path_exists(supervisor)) {
    throw_failure({.cause = "there is no " + supervisor,
                   .remedy = "install allot there, or name its programs' folder in EmbeddedOptions::programs"});
  }
  daemons_ = std::make_unique<Daemons>(options);
}

EmbeddedCluster::~EmbeddedCluster() = default;

const std::string& EmbeddedCluster::directory() const { return daemons_->owned.directory().path(); }

}  // namespace allot
