#pragma once

#include "client/options/command.h"

namespace allot::lsf {

inline constexpr int failure_status = 255;

// LSF's commands say what went wrong without their own name, and all exit alike.
class LsfCommand : public Command {
 public:
  int report(const Error& error) override;
};

CommandEntry bsub_command();
CommandEntry bjobs_command();
CommandEntry bkill_command();
CommandEntry bstop_command();
CommandEntry bresume_command();
CommandEntry brequeue_command();
CommandEntry bpeek_command();
CommandEntry bhosts_command();
CommandEntry bqueues_command();
CommandEntry bparams_command();
CommandEntry lsid_command();

}  // namespace allot::lsf
