#pragma once

#include <optional>
#include <span>

#include "common/site/site.h"
#include "master/core/effects/outbox.h"
#include "master/records/stored.h"
#include "master/scheduler/types/records.h"

// The words of everything that the master posts to webhooks.
namespace allot {

// One line that mentions nobody and has no markup or link. Each chat has its own rules and its own escapes, which the
// others would show, so a character that one of them acts on is replaced by one that looks like it.
std::string chat_text(std::string_view text);

Post post_of_beginning(const Site& site, const Job& job, Time now);
// `ended` is a plain job's; an array is summed up.
Post post_of_ending(const Site& site, const Job& job, const FinishedJob& finished, const std::optional<Ended>& ended);
// They are of one kind. `more` came before them, and are left out.
Post post_of_notices(const Site& site, const User& owner, std::span<const Notice> notices, std::uint64_t more);
Post post_of_unreachable_jobs(const Site& site, const User& owner, const std::string& node,
                              const std::vector<std::string>& jobs, Time now);
// `nodes` take the place of the alert's one.
Post post_of_alert(const Site& site, const Alert& alert, const std::vector<std::string>& nodes, Time now);

}  // namespace allot
