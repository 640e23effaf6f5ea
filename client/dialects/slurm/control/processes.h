#pragma once

#include <span>
#include <string>

#include "client/library/client.h"

// Which job the processes of this host belong to. Only root sees other users' processes.
namespace allot::slurm {

// pidinfo PID
Result<> show_job_of_process(Client& client, std::span<const std::string> arguments);
// listpids [JOB[.STEP] [NODE]]
Result<> list_processes(Client& client, std::span<const std::string> arguments);

}  // namespace allot::slurm
