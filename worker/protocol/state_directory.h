#pragma once

#include <string>
#include <utility>

namespace allot::worker {

// What is under ClusterDirectory::worker_state(). Closed to other users.
class StateDirectory {
 public:
  explicit StateDirectory(std::string path) : path_(std::move(path)) {}

  [[nodiscard]] std::string credentials() const { return path_ + "/membership"; }
  // Those that the master has not confirmed yet.
  [[nodiscard]] std::string pending_credentials() const { return path_ + "/application"; }
  [[nodiscard]] std::string login_policy() const { return path_ + "/login-policy"; }
  [[nodiscard]] std::string cards() const { return path_ + "/gpus"; }
  [[nodiscard]] std::string journal() const { return path_ + "/ledger"; }  // as format 1 names it
  // Holds the path of the users' caches in scratch.
  [[nodiscard]] std::string cache_note() const { return path_ + "/cache"; }
  // A socket for each supervisor, which is the last thing that it removes.
  [[nodiscard]] std::string sockets() const { return path_ + "/supervisors"; }
  [[nodiscard]] std::string socket(const std::string& supervisor) const { return sockets() + "/" + supervisor; }
  // Holds the path of the supervisor's directory in scratch.
  [[nodiscard]] std::string workspace_note(const std::string& supervisor) const {
    return path_ + "/workspace-" + supervisor;
  }

 private:
  std::string path_;
};

}  // namespace allot::worker
