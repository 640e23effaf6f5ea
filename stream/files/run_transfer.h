#pragma once

#include "stream/files/progress.h"
#include "worker/protocol/transfer.h"

namespace allot::stream {

// Carries out a supervisor's order, through any restart of a daemon.
worker::TransferReport carry_out(const worker::TransferOrder& order, Progress& progress);

}  // namespace allot::stream
