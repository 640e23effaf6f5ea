#pragma once

#include <string>
#include <vector>

#include "client/library/client.h"
#include "common/site/site.h"

namespace allot {

// The user whom the master takes this process for.
Result<std::string> caller_name(Client& client);
Result<Site> read_site(Client& client);
// Those that it lists, or else the implicit one.
std::vector<SiteQueue> queues_of(const Site& site);

// The nodes, without those that only submit: no other scheduler lists a login node among its execution hosts.
Result<api::NodeList> list_compute_nodes(Client& client);

}  // namespace allot
