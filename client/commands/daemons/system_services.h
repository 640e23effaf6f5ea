#pragma once

#include <optional>
#include <string>

#include "client/options/option.h"
#include "common/local/cluster_directory.h"

namespace allot {

// This host's part of the system's cluster, whose daemons systemd runs. The units are in systemd/.
class SystemServices {
 public:
  // For root, where systemd has the units, unless ALLOT_DIR names another cluster.
  static std::optional<SystemServices> find();

  [[nodiscard]] const ClusterDirectory& directory() const { return directory_; }

  // Both also make it start at boot. A running worker is restarted, which its jobs survive.
  [[nodiscard]] Result<> start_master() const;
  [[nodiscard]] Result<> start_worker(const std::string& node, const std::string& token, Words options) const;
  // Until the next boot. Jobs run on.
  [[nodiscard]] static Result<> stop();

  // Where to look when a worker does not connect.
  static constexpr std::string_view worker_log = "`journalctl -u allot-worker`";

 private:
  ClusterDirectory directory_{"/var/lib/allot"};
};

}  // namespace allot
