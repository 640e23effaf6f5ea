#pragma once

#include <optional>
#include <string>

#include "common/local/cluster_directory.h"
#include "common/system/daemon.h"

namespace allot {

struct MasterOptions {
  ClusterDirectory directory = ClusterDirectory::locate();
  std::optional<std::string> site_file;
  std::optional<std::string> sendmail;  // takes the place of the system's
  bool shared = false;                  // serves every user although it is not root
};

struct StandbyTerms {
  std::string token;
  std::string listen;  // ADDRESS[:PORT]; empty: every address, and the master's port
  std::string host;    // by which others reach it; empty: the address listened on, or its host name
};

// Serves until `service_control` says to stop. Once started, it fails only if its store is taken from it.
Result<> run_master(const MasterOptions& options, ServiceControl& service_control);

// Keeps what is whole of a damaged store, and moves job ids on past any that were lost.
Result<> salvage_store(const MasterOptions& options);

}  // namespace allot
