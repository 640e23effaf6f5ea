#pragma once

#include <string>
#include <string_view>

#include "common/model/error.h"

namespace allot {

struct DaemonFiles {
  std::string pid_file;
  std::string state;
};

// Where a cluster keeps its sockets, pids, logs and state. Several hosts may share one.
class ClusterDirectory {
 public:
  explicit ClusterDirectory(std::string absolute_path) : path_(std::move(absolute_path)) {}

  // $ALLOT_DIR; else the system's cluster, where one is installed; else the user's own.
  static ClusterDirectory locate();
  // As typed after --dir.
  static Result<ClusterDirectory> parse(const std::string& path);

  // Open to every user if root makes it, and otherwise closed to them.
  [[nodiscard]] Result<> create() const;

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string master_pid() const { return path_ + "/master.pid"; }
  [[nodiscard]] std::string master_log() const { return path_ + "/master.log"; }
  [[nodiscard]] std::string master_host_file() const { return path_ + "/master.host"; }
  [[nodiscard]] std::string master_socket() const { return path_ + "/master.sock"; }
  // Names the other host, while this one is the master or the standby of a pair. It outlasts a wiped store.
  [[nodiscard]] std::string peer_file() const { return path_ + "/master.peer"; }
  // Exists while the daemon here is the standby.
  [[nodiscard]] std::string standby_file() const { return path_ + "/master.standby"; }
  [[nodiscard]] std::string stream_socket() const { return path_ + "/stream.sock"; }
  // 0700: the store, and the socket for workers on this host.
  [[nodiscard]] std::string master_state() const { return path_ + "/state"; }
  [[nodiscard]] DaemonFiles master_files() const { return {master_pid(), master_state()}; }
  // Names the host on which the master runs, while it does, where the directory is on a network file system.
  [[nodiscard]] std::string master_claim_file() const { return master_state() + "/running-on"; }

  [[nodiscard]] std::string workers() const { return path_ + "/workers"; }
  [[nodiscard]] std::string worker_state(std::string_view node) const { return workers() + "/" + std::string{node}; }
  [[nodiscard]] std::string worker_pid(std::string_view node) const { return worker_state(node) + ".pid"; }
  [[nodiscard]] std::string worker_log(std::string_view node) const { return worker_state(node) + ".log"; }
  [[nodiscard]] DaemonFiles worker_files(std::string_view node) const { return {worker_pid(node), worker_state(node)}; }
  // 1777: what the jobs that were submitted here are to be sent, in a folder for each user.
  [[nodiscard]] std::string spool() const { return path_ + "/spool"; }

  // Where a worker on this host relays for its clients.
  [[nodiscard]] std::string relay_socket() const;
  // Holds the epoch of the master that this host's workers obey, once they know of a standby.
  [[nodiscard]] std::string epoch_file() const;

  // Empty if no master has run here.
  [[nodiscard]] std::string master_host() const;
  // Refuses if the master is, or may be, alive on another host.
  [[nodiscard]] Result<> check_master_is_local() const;
  // The master's socket on its own host, unless a worker there follows the other master. Elsewhere, the relay's.
  [[nodiscard]] std::string client_socket() const;
  // Whether the daemon behind that socket runs or can be expected back. A daemon leaves its socket when it ends, and
  // only a shutdown, through mark_down(), takes it away.
  [[nodiscard]] bool is_up() const;
  // Does nothing while a daemon listens.
  void mark_down() const;

 private:
  std::string path_;
};

}  // namespace allot
