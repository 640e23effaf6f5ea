#pragma once

#include <string>
#include <vector>

#include "client/library/client.h"
#include "common/site/site.h"

namespace allot::slurm {

// An entry of the share tree as Slurm has it: an account, or a user in one. The top is the account "root".
struct Association {
  const api::ClusterInfo* cluster = nullptr;
  ShareView share;
  std::string account;
  std::string parent;  // of an account
  std::string user;    // empty for an account
  std::string default_account;
  bool is_admin = false;
  const SiteTier* tier = nullptr;  // of a row that stands for one
  std::size_t indent = 0;          // for showing the tree
};

// Parents come first. The caller is among them even before their first job.
Result<std::vector<Association>> list_associations(Client& client, const api::ClusterInfo& cluster);

}  // namespace allot::slurm
