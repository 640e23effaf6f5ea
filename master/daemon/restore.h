#pragma once

#include <string>

#include "common/local/cluster_directory.h"

namespace allot {

// Puts a backup in the place of a stopped master's store, which is kept. Returns what to tell the admin. Run by root,
// the process becomes the directory's owner for good.
Result<std::string> restore_backup(const ClusterDirectory& directory, const std::string& file);

}  // namespace allot
