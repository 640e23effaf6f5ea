#pragma once

#include "common/protocol/api.h"
#include "common/text/json.h"

// The JSON of the routes under /api. Text is as listings show it: controls and broken UTF-8 are spelled out.
namespace allot::gateway {

Json overview_json(const api::Overview& overview);
Json jobs_json(const api::JobPage& page);
Json why_json(const Explanation& why);
Json history_json(const api::History& history);

}  // namespace allot::gateway
