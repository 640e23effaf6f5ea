#pragma once

#include <string_view>

#include "client/dialects/slurm/listings/node_group.h"
#include "common/text/json.h"

namespace allot::slurm {

// As for -O: the fields that nodes must be grouped by, since a group has one value for each, or one range.
inline constexpr std::string_view sinfo_json_fields =
    "Partition,StateLong,Reason,Features,Gres,GresUsed,CPUs,SocketCoreThread,Memory,Disk";

// An item of "sinfo". `partition` is from partition_json().
Json node_group_json(const NodeGroup& group, const Json& partition);

}  // namespace allot::slurm
