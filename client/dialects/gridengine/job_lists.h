#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/library/client.h"
#include "common/options/option.h"

namespace allot::gridengine {

// "1-100:2", "5", "1:29" or "9-1"; and as other schedulers have it, "1,2,7" and "1-50%5".
Result<Array> parse_task_range(std::string_view text);
// "3-7:2,9"
std::string task_range_text(const Indices& indices);

// Whether an item of a list of jobs is "12" or "12.1-5", and so no name.
bool is_job_id(std::string_view item);
Result<JobRef> parse_job_id(std::string_view item);

// The filter for a listing, given the users of -u: none for "*", and the caller's name if there are no users.
Result<Words> users_filter(Client& client, const Words& users);
// The patterns for a listing, given the items of -q. If the site lists no queues, every name stands for its only one.
Result<Words> queues_filter(Client& client, Words queues);

// For each pattern with * and ?, the active jobs whose names match it: of these users, or with none of all. With
// `tasks`, only arrays that have some of them.
Result<std::map<std::string, std::vector<JobRef>>> jobs_named(Client& client, const Words& users, const Words& patterns,
                                                              const std::optional<Indices>& tasks = {});

}  // namespace allot::gridengine
