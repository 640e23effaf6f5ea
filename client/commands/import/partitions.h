#pragma once

#include <string>

#include "client/commands/import/nodes.h"

namespace allot::importing {

// A [[queues]] table for each partition. A queue selects its nodes by a feature, so [[nodes]] tables give them one.
Result<std::string> partitions_text(Source& source, const Nodes& nodes);

}  // namespace allot::importing
