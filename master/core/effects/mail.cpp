#include "master/core/effects/mail.h"

#include <algorithm>

#include "common/model/validate.h"
#include "common/text/host_list.h"
#include "common/text/strings.h"
#include "common/text/units.h"
#include "master/core/effects/wording.h"

namespace allot {
namespace {

// RFC 2047. Also for text that merely looks encoded, which a mail reader would decode into any bytes at all.
std::string header_text(std::string_view text) {
  if (!text.contains("=?") && std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80U; })) {
    return std::string{text};
  }
  constexpr std::size_t bytes_in_a_word = 18;
  std::vector<std::string> encoded;
  while (!text.empty()) {
    const std::string_view part = first_bytes(text, bytes_in_a_word);
    text.remove_prefix(part.size());
    std::string word = percent_encoded(part, "");
    std::ranges::replace(word, '%', '=');
    encoded.push_back(fmt::format("=?utf-8?q?{}?=", word));
  }
  return join(encoded, "\n ");
}

Mail compose(const Site& site, const std::string& to, std::string_view subject, std::string body) {
  return {
      .from = site.mail.from, .to = to, .subject = fmt::format("[{}] {}", site.name, subject), .body = std::move(body)};
}

// `id` is the job's, or that of one of its tasks.
Mail mail_about(const Site& site, const Job& job, const std::string& id, std::string_view subject,
                const std::string& facts) {
  Mail mail =
      compose(site, mail_address_of(job), subject,
              fmt::format("Job:        {}\nName:       {}\nDirectory:  {}\nSubmitted:  {}\n{}\nMore: allot status {}\n",
                          id, within_a_line(job.request.name), within_a_line(job.request.launch.directory),
                          format_time(job.submitted), facts, id));
  mail.sender = job.owner.uid;
  return mail;
}

std::string ending_facts(const Ended& ended) {
  std::string facts;
  if (ended.run) {
    facts += fmt::format("Ran:        {} on {}\n", format_duration_roughly(ended.time - ended.run->started),
                         compress_hosts(ended.run->node_names()));
  }
  if (!ended.outcome.succeeded()) {
    facts += fmt::format("Reason:     {}\n", within_a_line(ended.outcome.reason()));
  }
  return facts;
}

std::string unreachable_facts(const Site& site, const std::string& node, const std::vector<std::string>& jobs) {
  return fmt::format(
      "Nothing has been heard from node {} for {}. These jobs may still be running there:\n\n{}\n\n"
      "They keep their resources, and do not start again until it is known that they are over.\n"
      "If the node comes back, their real outcome counts.\n\n",
      node, format_duration(site.node_timeout), within_a_line(join(jobs, " ")));
}

}  // namespace

std::string mail_address_of(const Job& job) {
  const std::string& address = job.request.mail.address;
  // Release 0.1.0 stored addresses that are refused today.
  return !trim(address).empty() && validate_mail_addresses(address) ? address : job.owner.name;
}

std::set<std::string> addresses_of_admins(const Site& site, const HostFacts& facts) {
  if (!facts.serves_everyone) {
    return {};
  }
  std::set<std::string> admins{site.admins.names.begin(), site.admins.names.end()};
  admins.insert("root");
  std::erase_if(admins, [](const std::string& name) { return name.starts_with('@'); });
  return admins;
}

Mail mail_of_beginning(const Site& site, const Job& job) {
  return mail_about(site, job, fmt::format("{}", job.id), title_of(job) + " has begun", "");
}

Mail mail_of_ending(const Site& site, const Job& job, const FinishedJob& finished, const std::optional<Ended>& ended) {
  return mail_about(
      site, job, fmt::format("{}", job.id), fmt::format("{} {}", title_of(job), name_of(finished.tally.state())),
      fmt::format("Ended:      {}\n{}", format_time(finished.time),
                  ended ? ending_facts(*ended) : fmt::format("Tasks:      {}\n", tally_text(finished.tally))));
}

Mail mail_of_task_beginning(const Site& site, const Job& job, const Run& run) {
  const std::string task = job.task_name(run.id.task);
  return mail_about(site, job, task, title_of(task, job.request.name) + " has begun", "");
}

Mail mail_of_task_ending(const Site& site, const Job& job, const Ended& ended, std::uint64_t others) {
  const std::string task = job.task_name(ended.tasks.first);
  return mail_about(site, job, task,
                    fmt::format("{} {}{}", title_of(task, job.request.name), name_of(ended.outcome.final_state()),
                                others == 0 ? "" : ", with " + counted(others, "other task")),
                    fmt::format("Ended:      {}\n{}", format_time(ended.time), ending_facts(ended)));
}

Mail mail_of_notices(const Site& site, Uid owner, std::span<const Notice> notices, std::uint64_t more) {
  const Notice& first = notices.front();
  const std::string jobs =
      notices.size() + more == 1 ? title_of(first.task, first.name) : counted(notices.size() + more, "job");
  std::string body = more == 0 ? "" : fmt::format("The last {} of them:\n\n", notices.size());
  for (const Notice& notice : notices) {
    body += fmt::format("{}: job {} ({})\n  {}\n\n", format_time(notice.time), notice.task,
                        within_a_line(notice.name, name_bytes_in_subject), within_a_line(notice.text));
  }
  body +=
      fmt::format("More: allot why {}\nNot every such notice is mailed. `allot events` has them all.\n", first.task);
  const bool unasked = std::ranges::none_of(notices, &Notice::asked_for);
  body += unasked ? "A job that is submitted with `--mail none` gets no such mail.\n" : "";
  Mail mail = compose(site, first.address, fmt::format("{} {}", jobs, headline_of(first.kind)), std::move(body));
  mail.sender = owner;
  mail.unasked = unasked;
  return mail;
}

Mail mail_of_unreachable_jobs(const Site& site, const std::string& to, const std::string& node,
                              const std::vector<std::string>& jobs) {
  return compose(site, to, fmt::format("Node {} is unreachable, with {} of yours", node, counted(jobs.size(), "job")),
                 unreachable_facts(site, node, jobs) +
                     "If you know that a job no longer runs, `allot requeue JOB` starts it again, and\n"
                     "`allot cancel --force JOB` ends it. More: allot why JOB\n");
}

Mail mail_of_unreachable_node(const Site& site, const std::string& to, const std::string& node,
                              const std::vector<std::string>& jobs) {
  return compose(
      site, to, fmt::format("Node {} is unreachable", node),
      unreachable_facts(site, node, jobs) +
          fmt::format("Restart its worker or reboot it. If it is off for good: allot nodes remove {}\n", node));
}

void mail_admins(Outbox& outbox, const Site& site, const HostFacts& facts, std::string_view subject,
                 const std::string& text) {
  const std::string body = fmt::format("{}.\n\n{}\n", printable(subject), printable(text));
  for (const std::string& admin : addresses_of_admins(site, facts)) {
    outbox.mail.push_back(compose(site, admin, subject, body));
  }
}

Mail mail_of_maintenance(const Site& site, const Window& window) {
  return compose(site, site.mail.list, "Maintenance on " + format_time(window.start, "%Y-%m-%d at %H:%M"),
                 printable(window.notice()) +
                     "\n\nJobs that would run into it wait until it is over; a shorter time limit may let one "
                     "start.\nJobs that are still running when it begins are requeued, or ended if they do not "
                     "allow that.\n");
}

Mail mail_of_maintenance_called_off(const Site& site, const Window& window) {
  return compose(site, site.mail.list, "Maintenance called off",
                 "This no longer holds:\n\n" + printable(window.notice()) + "\n");
}

std::string as_message(const Mail& mail) {
  return fmt::format(
      "{}To: {}\nSubject: {}\nAuto-Submitted: auto-generated\nMIME-Version: 1.0\n"
      "Content-Type: text/plain; charset=utf-8\nContent-Transfer-Encoding: 8bit\n\n{}",
      mail.from.empty() ? "" : fmt::format("From: {}\n", printable(mail.from)), printable(mail.to),
      header_text(printable(mail.subject)), mail.body);
}

}  // namespace allot
