#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <string>
#include <utility>

#include "common/system/fd.h"
#include "common/system/host.h"

namespace allot::worker {

// Makes a file of ours the job's owner's. It follows no link. A relative path counts from `directory`.
inline Result<> give_to(const Account& owner, const std::string& path, int directory = AT_FDCWD) {
  if (owner.uid != own_uid() && ::fchownat(directory, path.c_str(), std::to_underlying(owner.uid),
                                           std::to_underlying(owner.gid), AT_SYMLINK_NOFOLLOW) != 0) {
    return fail_errno("hand over", path);
  }
  return {};
}

}  // namespace allot::worker
