#include "client/dialects/gridengine/job_lists.h"

#include <algorithm>

#include "client/library/cluster.h"
#include "client/library/jobs.h"
#include "common/model/try.h"
#include "common/text/lists.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::gridengine {

Result<Array> parse_task_range(std::string_view text) {
  Scanner in{trim(text)};
  const Result<std::uint32_t> first = parse_count(in.take_while(is_digit));
  const bool has_last = in.take("-") || in.take(":");
  const Result<std::uint32_t> last = parse_count(in.take_while(is_digit));
  if (!first || !has_last || !last) {
    return parse_array(text);
  }
  return parse_array(fmt::format("{}-{}{}", std::min(*first, *last), std::max(*first, *last), in.rest()));
}

std::string task_range_text(const Indices& indices) {
  return join(indices.strides, ",", [](const Stride& stride) {
    return stride.first == stride.last ? std::to_string(stride.first)
                                       : fmt::format("{}-{}:{}", stride.first, stride.last, stride.step);
  });
}

bool is_job_id(std::string_view item) {
  Scanner in{item};
  return !in.take_while(is_digit).empty() &&
         (in.done() || (in.take(".") && in.rest().find_first_not_of("0123456789-:") == std::string_view::npos));
}

Result<JobRef> parse_job_id(std::string_view item) {
  const std::size_t dot = item.find('.');
  JobRef job = TRY(parse_job_ref(item.substr(0, dot)));
  if (dot != std::string_view::npos) {
    job.indices = TRY(parse_task_range(item.substr(dot + 1))).indices;
  }
  return job;
}

Result<Words> users_filter(Client& client, const Words& users) {
  if (users.empty()) {
    return Words(1, TRY(caller_name(client)));
  }
  return std::ranges::count(users, "*") > 0 ? Words{} : users;
}

Result<Words> queues_filter(Client& client, Words queues) {
  if (!queues.empty() && TRY(read_site(client)).queues.empty()) {
    std::ranges::for_each(queues, [](std::string& queue) { queue.replace(0, queue.find('@'), "*"); });
  }
  return queues;
}

Result<std::map<std::string, std::vector<JobRef>>> jobs_named(Client& client, const Words& users, const Words& patterns,
                                                              const std::optional<Indices>& tasks) {
  std::map<std::string, std::vector<JobRef>> named;
  std::ranges::for_each(patterns, [&](const std::string& pattern) { named.try_emplace(pattern); });
  if (named.empty()) {
    return named;
  }
  TRY(for_each_job(client, {.users = users, .detail = api::Detail::summary}, [&](const JobView& view) {
    if (tasks && view.job.tasks_named({.id = view.job.id, .indices = tasks}).empty()) {
      return;
    }
    for (auto& [pattern, jobs] : named) {
      if (glob_matches(pattern, view.job.request.name)) {
        jobs.push_back({.id = view.job.id});
      }
    }
  }));
  return named;
}

}  // namespace allot::gridengine
