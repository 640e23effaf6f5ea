#pragma once

#include <optional>

#include "stream/files/host_link.h"
#include "stream/files/results.h"

// Each of these fails only if the stream does, and may then be called again. What it gives is why the submit host, or
// a URL, has not taken everything.
namespace allot::stream {

using Shortfall = std::optional<Error>;

Result<Shortfall> send_results(const Results& results, HostLink& host, Progress& progress);
// An output that has arrived is removed, so that it never arrives twice.
Result<Shortfall> send_output(const RunFiles& files, bool limited, HostLink& host, Progress& progress);

}  // namespace allot::stream
