#include "client/dialects/slurm/listings/associations.h"

#include <algorithm>

#include "client/dialects/slurm/values.h"
#include "client/library/cluster.h"
#include "common/model/try.h"
#include "common/text/strings.h"

namespace allot::slurm {

Result<std::vector<Association>> list_associations(Client& client, const api::ClusterInfo& cluster) {
  const Site site = TRY(read_site(client));
  std::vector<ShareView> shares = TRY(client.call(api::ListShares{})).shares;
  const std::string& caller = cluster.caller.name;
  if (std::ranges::none_of(shares, [&](const ShareView& share) { return share.is_user && share.name == caller; })) {
    shares.push_back(
        {.name = caller, .path = caller, .is_user = true, .shares = site.fairshare.default_shares.value_or(1)});
  }

  const std::string root{root_account};
  std::vector<Association> all{{.cluster = &cluster, .share = {.shares = 1, .target = 1, .usage = 1}, .account = root}};
  Labels default_accounts = site.fairshare.default_accounts;
  for (const ShareView& share : shares) {
    const Words path = split(share.path, '/');
    const std::string above = path.size() > 1 ? path[path.size() - 2] : root;
    all.front().share.cpu_seconds += path.size() == 1 ? share.cpu_seconds : 0;
    Association entry{.cluster = &cluster, .share = share, .indent = path.size()};
    if (share.is_user) {
      entry.user = share.name;
      entry.account = above;
      entry.default_account = default_accounts.try_emplace(share.name, above).first->second;
      entry.is_admin = share.name == caller ? cluster.caller_is_admin : site.admins.include({.name = share.name});
    } else {
      entry.account = share.name;
      entry.parent = above;
    }
    all.push_back(std::move(entry));
  }
  return all;
}

}  // namespace allot::slurm
