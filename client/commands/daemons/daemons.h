#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>

#include "client/options/option.h"
#include "common/local/cluster_directory.h"
#include "common/system/fd.h"

// Starting and finding the daemons of a cluster directory on this host.
namespace allot {

inline constexpr std::chrono::seconds daemon_patience{120};
inline constexpr std::chrono::milliseconds connection_check_interval{20};

// Refuses a directory that is another user's, and then waits for any other `up`, `down` or `join` on it to finish.
// It is this process's turn until the descriptor closes.
Result<Fd> take_turn(const ClusterDirectory& directory);

// Refuses a directory whose master is alive on another host.
Result<> check_master_is_local(const ClusterDirectory& directory);

// Who holds a pid file. A process that has been killed but is not gone yet is waited for.
std::optional<pid_t> live_daemon(const std::string& pid_file);

// A daemon that has been started in the background, with nothing of ours but the environment.
class StartingDaemon {
 public:
  static Result<StartingDaemon> master(const ClusterDirectory& directory, const Words& options);
  static Result<StartingDaemon> worker(const ClusterDirectory& directory, const std::string& node,
                                       const std::string& token, const Words& options);

  [[nodiscard]] Result<> await_ready() const;

 private:
  StartingDaemon(std::string title, std::string log) : title_(std::move(title)), log_(std::move(log)) {}
  Result<> start(Words arguments, const std::string& token);

  std::string title_;
  std::string log_;
  Fd report_;
};

}  // namespace allot
