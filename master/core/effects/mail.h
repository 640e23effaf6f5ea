#pragma once

#include <optional>
#include <set>
#include <span>

#include "common/site/site.h"
#include "master/core/effects/host.h"
#include "master/core/effects/outbox.h"
#include "master/records/stored.h"
#include "master/scheduler/types/records.h"

// The words of every mail that the master sends.
namespace allot {

std::string mail_address_of(const Job& job);
// None in a cluster that serves only its owner.
std::set<std::string> addresses_of_admins(const Site& site, const HostFacts& facts);

Mail mail_of_beginning(const Site& site, const Job& job);
// `ended` is a plain job's; an array is summed up.
Mail mail_of_ending(const Site& site, const Job& job, const FinishedJob& finished, const std::optional<Ended>& ended);
Mail mail_of_task_beginning(const Site& site, const Job& job, const Run& run);
// So many `others` have ended with it, before they ran.
Mail mail_of_task_ending(const Site& site, const Job& job, const Ended& ended, std::uint64_t others);
// They are of one kind and for one address. `more` came before them, and are left out.
Mail mail_of_notices(const Site& site, Uid owner, std::span<const Notice> notices, std::uint64_t more);
// The first is for the owner of the jobs, and the second for an admin.
Mail mail_of_unreachable_jobs(const Site& site, const std::string& to, const std::string& node,
                              const std::vector<std::string>& jobs);
Mail mail_of_unreachable_node(const Site& site, const std::string& to, const std::string& node,
                              const std::vector<std::string>& jobs);
Mail mail_of_maintenance(const Site& site, const Window& window);
Mail mail_of_maintenance_called_off(const Site& site, const Window& window);

void mail_admins(Outbox& outbox, const Site& site, const HostFacts& facts, std::string_view subject,
                 const std::string& text);

// As sendmail -t takes it. Nothing in a subject or an address can start another header.
std::string as_message(const Mail& mail);

}  // namespace allot
