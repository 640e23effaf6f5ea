#pragma once

#include <unistd.h>

#include <string>
#include <utility>

#include "common/system/fd.h"
#include "common/system/host.h"

namespace allot::worker {

// Makes a file of the supervisor's the job's owner's. It follows no link.
inline Result<> give_to(const Account& owner, const std::string& path) {
  if (owner.uid != own_uid() &&
      ::lchown(path.c_str(), std::to_underlying(owner.uid), std::to_underlying(owner.gid)) != 0) {
    return fail_errno("hand over", path);
  }
  return {};
}

}  // namespace allot::worker
