#include "master/core/effects/posts.h"

#include "common/text/host_list.h"
#include "common/text/json.h"
#include "common/text/lists.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"
#include "common/text/units.h"
#include "master/core/effects/wording.h"

namespace allot {
namespace {

constexpr std::size_t longest_post_text = 1800;  // Discord takes 2,000 characters

// Empty if `c` is harmless between these two.
std::string_view lookalike_of(char before, char c, char after) {
  const auto is_in_word = [](char one) { return is_letter(one) || is_digit(one); };
  // clang-format off
  switch (c) {
    case '<': return "‹";
    case '>': return "›";
    case '&': return "＆";
    case '@': return "＠";
    case '#': return "＃";
    case '$': return "＄";
    case '*': return "∗";
    case '~': return "∼";
    case '|': return "∣";
    case '`': return "'";
    case '_': return is_in_word(before) && is_in_word(after) ? "" : "＿";
    case '(': return before == ']' ? "（" : "";
    // Chats make links of "https://" and of "example.org", and pictures of ":smile:".
    case ':': return after == ' ' || (is_digit(before) && is_digit(after)) ? "" : "∶";
    case '.': return is_letter(after) || (after & 0x80) != 0 ? "․" : "";
    default:  return "";
  }
  // clang-format on
}

// No key but `text` may be one that a chat acts on, such as `channel` or `username`.
std::string post_json(const Site& site, std::string_view event, Time time, std::string_view text,
                      const std::vector<Json::Member>& facts) {
  std::vector<Json::Member> members{{"text", chat_text(fmt::format("[{}] {}", site.name, text))},
                                    {"cluster", site.name},
                                    {"event", event},
                                    {"time", unix_seconds(time)}};
  extend(members, facts);
  return Json::object(members).text();
}

Post post_about(const Site& site, const User& owner, const std::vector<std::string>& ids, std::string_view event,
                Time time, std::string_view text) {
  return {.owner = owner, .json = post_json(site, event, time, text, {{"user", owner.name}, {"jobs", ids}})};
}

std::string_view post_event_of(NoticeKind kind) {
  switch (kind) {
    case NoticeKind::yielded:
      return "yielded";
    case NoticeKind::requeued:
    case NoticeKind::timed_out:
      return "requeued";
    case NoticeKind::gpus_idle:
      return "gpus_idle";
    case NoticeKind::ended_idle:
    case NoticeKind::invalid_dependency:
      return "cancelled";
    case NoticeKind::time_limit:
      return "time_limit_near";
  }
  std::unreachable();
}

}  // namespace

std::string chat_text(std::string_view text) {
  const std::string line = within_a_line(text, longest_post_text);
  std::string shown;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const std::string_view lookalike = lookalike_of(at == 0 ? ' ' : line[at - 1], line[at], line[at + 1]);
    shown += lookalike.empty() ? std::string_view{&line[at], 1} : lookalike;
  }
  return shown;
}

Post post_of_beginning(const Site& site, const Job& job, Time now) {
  return post_about(site, job.owner, {fmt::format("{}", job.id)}, "started", now,
                    fmt::format("{} of {} has begun", title_of(job), job.owner.name));
}

Post post_of_ending(const Site& site, const Job& job, const FinishedJob& finished, const std::optional<Ended>& ended) {
  const std::string_view state = name_of(finished.tally.state());
  std::string text = fmt::format("{} of {} {}", title_of(job), job.owner.name, state);
  if (ended && ended->run) {
    text += fmt::format(" after {} on {}", format_duration_roughly(ended->time - ended->run->started),
                        within_a_line(compress_hosts(ended->run->node_names()), name_bytes_in_subject));
  }
  if (!ended || !ended->outcome.succeeded()) {
    text += ": " + (ended ? ended->outcome.reason() : tally_text(finished.tally));
  }
  return post_about(site, job.owner, {fmt::format("{}", job.id)}, state, finished.time, text);
}

Post post_of_notices(const Site& site, const User& owner, std::span<const Notice> notices, std::uint64_t more) {
  const Notice& first = notices.front();
  const std::vector<std::string> tasks = transformed(notices, &Notice::task);
  return post_about(site, owner, tasks, post_event_of(first.kind), notices.back().time,
                    notices.size() + more == 1
                        ? fmt::format("{} of {} {}", title_of(first.task, first.name), owner.name, first.text)
                        : fmt::format("{} of {} {}: {}{}", counted(notices.size() + more, "job"), owner.name,
                                      headline_of(first.kind), join(tasks, ", "), more == 0 ? "" : " and others"));
}

Post post_of_unreachable_jobs(const Site& site, const User& owner, const std::string& node,
                              const std::vector<std::string>& jobs, Time now) {
  return post_about(site, owner, jobs, "unreachable", now,
                    fmt::format("Node {} is unreachable, and may still be running {} of {}: {}", node,
                                counted(jobs.size(), "job"), owner.name, join(jobs, ", ")));
}

Post post_of_alert(const Site& site, const Alert& alert, const std::vector<std::string>& nodes, Time now) {
  const std::string subject = nodes.empty() ? ""
                                            : fmt::format("{} {} ", nodes.size() == 1 ? "Node" : "Each of the nodes",
                                                          within_a_line(compress_hosts(nodes)));
  return {.json = post_json(site, alert.event, now, subject + alert.text, {{"nodes", nodes}})};
}

}  // namespace allot
