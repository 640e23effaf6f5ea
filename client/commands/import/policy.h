#pragma once

#include <string>

#include "client/commands/import/nodes.h"

// What slurm.conf says of the whole cluster.
namespace allot::importing {

Result<std::string> top_level_text(Source& source, const Nodes& nodes);
Result<std::string> fairshare_text(Source& source);

}  // namespace allot::importing
