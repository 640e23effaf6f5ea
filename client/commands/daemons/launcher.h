#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "client/library/local_nodes.h"
#include "common/options/option.h"
#include "common/system/fd.h"

namespace allot {

// Starts and stops the daemons of one cluster directory on this host.
class Launcher {
 public:
  explicit Launcher(ClusterDirectory directory) : directory_(std::move(directory)) {}
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  virtual ~Launcher() = default;

  [[nodiscard]] const ClusterDirectory& directory() const { return directory_; }

  // The steps of `allot up`, in order.

  // Keeps any other `up`, `down` or `join` out until the descriptor closes.
  [[nodiscard]] virtual Result<Fd> lock_directory() const = 0;
  // Returns whether the master was started with the site file, which must otherwise be applied.
  [[nodiscard]] virtual Result<bool> ensure_master(bool is_running,
                                                   const std::optional<std::string>& site_text) const = 0;
  [[nodiscard]] virtual Result<LocalNodes> local_nodes(Client& client) const = 0;
  [[nodiscard]] virtual Result<> start_workers(const Words& nodes, const std::string& token,
                                               const Words& options) const = 0;
  // For a worker that did not connect, where its log is not the file that the error names.
  [[nodiscard]] virtual Error refer_to_log(Error error) const { return error; }

  // Returns once the node is connected.
  [[nodiscard]] virtual Result<> join_as(const std::string& node, const std::string& token,
                                         const Words& options) const = 0;
  // Leaves the directory ready for ensure_master(), which then starts a standby. One that runs already is stopped.
  // Returns a token for a worker on this host.
  [[nodiscard]] virtual Result<std::string> enrol_standby(const std::string& token, const Words& options) const = 0;
  // Starts the workers that have run here before, as they were.
  [[nodiscard]] virtual Result<> resume_workers() const = 0;

  // Ends the jobs too, and says what it did.
  [[nodiscard]] virtual Result<> stop() const = 0;

 private:
  ClusterDirectory directory_;
};

bool systemd_has_the_units();

// The system's cluster, by the units in systemd/. Null unless this is root, systemd has the units, and ALLOT_DIR names
// no other cluster.
std::unique_ptr<Launcher> systemd_launcher();
// The cluster that the commands would use, as detached processes.
std::unique_ptr<Launcher> background_launcher();

inline std::unique_ptr<Launcher> choose_launcher() {
  std::unique_ptr<Launcher> services = systemd_launcher();
  return services ? std::move(services) : background_launcher();
}

}  // namespace allot
