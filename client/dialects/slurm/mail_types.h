#pragma once

#include <array>
#include <string_view>

#include "common/model/job.h"

namespace allot::slurm {

// The words of --mail-type that each stand for one member.
struct MailFlag {
  std::string_view name;
  bool MailRequest::* member;
};

inline constexpr std::array mail_flags{
    MailFlag{"ARRAY_TASKS", &MailRequest::for_each_task},
    MailFlag{"INVALID_DEPEND", &MailRequest::on_invalid_dependency},
    MailFlag{"BEGIN", &MailRequest::on_begin},
    MailFlag{"END", &MailRequest::on_end},
    MailFlag{"FAIL", &MailRequest::on_failure},
    MailFlag{"REQUEUE", &MailRequest::on_requeue},
    MailFlag{"STAGE_OUT", &MailRequest::on_stage_out},
    MailFlag{"TIME_LIMIT", &MailRequest::on_time_limit},
};

}  // namespace allot::slurm
