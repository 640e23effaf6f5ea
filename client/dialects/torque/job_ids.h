#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "client/library/client.h"

namespace allot::torque {

// "12", "12.server", "12[]", "12[3].server", "12[1-3]" or "12-3". The server's name is not checked.
Result<JobRef> parse_job_id(std::string_view text);

// "12.server"; of an array "12[].server", or with an index "12[3].server".
std::string job_id_text(JobId id, bool is_array, std::optional<std::uint32_t> index, std::string_view server);

// The cluster's name, as one word.
Result<std::string> server_name(Client& client);

}  // namespace allot::torque
