#pragma once

#include "stream/files/host_link.h"
#include "stream/files/run_files.h"

namespace allot::stream {

// Gives a run on this node its copies of the sent files. It may be called again after any failure.
Result<> bring_in(const RunFiles& files, bool runs_program, HostLink& host, Progress& progress);

}  // namespace allot::stream
