#include "gateway/routes.h"

#include <algorithm>

#include "common/model/try.h"
#include "common/text/strings.h"
#include "common/text/units.h"
#include "gateway/documents.h"
#include "gateway/metrics.h"
#include "gateway/page_files.h"

namespace allot::gateway {
namespace {

Result<Reply> page_file(std::string_view name) {
  const auto file = page_files().find(name);
  if (file == page_files().end()) {
    return fail(Error{.cause = "there is no such page", .fault = Fault::not_found});
  }
  return Reply{.body = std::string{file->second},
               .type = name.ends_with(".js")    ? "text/javascript; charset=utf-8"
                       : name.ends_with(".css") ? "text/css; charset=utf-8"
                       : name.ends_with(".svg") ? "image/svg+xml"
                                                : "text/html; charset=utf-8"};
}

Reply json_reply(const Json& json) { return {.body = json.text(), .type = "application/json"}; }

Reply overview_reply(const api::Overview& overview) { return json_reply(overview_json(overview)); }

Reply metrics_reply(const api::Overview& overview) {
  return {.body = metrics_text(overview), .type = "text/plain; version=0.0.4; charset=utf-8"};
}

Reply error_reply(const Error& error) {
  return {.status = error.fault == Fault::not_found     ? 404
                    : error.fault == Fault::unavailable ? 503
                                                        : 400,
          .body = printable(error.line()) + "\n"};
}

// `choices` are in the order of the enumerators, and the first is the default.
template <class Enum>
Result<Enum> choice_of(const Fields& query, const std::string& name, const std::vector<std::string>& choices) {
  const std::string word = lower(query[name]);
  const auto found = word.empty() ? choices.begin() : std::ranges::find(choices, word);
  if (found == choices.end()) {
    return fail("{} must be one of {}", name, join(choices, ", "));
  }
  return static_cast<Enum>(found - choices.begin());
}

Result<std::int64_t> number_of(const Fields& query, const std::string& name, std::int64_t least, std::int64_t most,
                               std::int64_t otherwise) {
  const auto number = query[name].empty() ? otherwise : parse_integer(query[name], least, most);
  return number ? number : fail(number.error().within(name));
}

}  // namespace

Reply Routes::answer(const Request& request) {
  const std::scoped_lock lock{mutex_};
  Result<Reply> reply = route(request);
  return reply ? *std::move(reply) : error_reply(reply.error());
}

Result<Reply> Routes::route(const Request& request) {
  const std::string& path = request.path;
  if (path == "/") {
    return page_file("index.html");
  }
  if (path == "/metrics") {
    return from_overview(metrics_, metrics_reply);
  }
  if (path == "/api/overview") {
    return from_overview(overview_, overview_reply);
  }
  if (path == "/api/jobs") {
    return json_reply(TRY(jobs(request.query)));
  }
  if (path == "/api/why") {
    const JobRef job = TRY(parse_job_ref(request.query["job"]));
    return json_reply(why_json(TRY(client()->call(api::Explain{job}))));
  }
  if (path == "/api/history") {
    const auto span = TRY(choice_of<api::Span>(request.query, "span", {"hour", "day", "week", "month"}));
    return json_reply(history_json(TRY(client()->call(api::ReadHistory{span}))));
  }
  return page_file(path.starts_with('/') ? path.substr(1) : "");
}

// However many are watching, it is worked out for at most a fifth of the time.
Result<Reply> Routes::from_overview(RecentReply& recent, Reply (*render)(const api::Overview&)) {
  if (recent.age.elapsed() >= recent.good_for) {
    const Stopwatch cost;
    recent.reply = render(TRY(client()->call(api::ReadOverview{})));
    recent.good_for = std::min<Duration>(4 * cost.elapsed(), std::chrono::seconds{1});
    recent.age = {};
  }
  return recent.reply;
}

// A search that takes long is cut short, so that other viewers get their turn, and its caller asks for more.
Result<Json> Routes::jobs(const Fields& query) {
  constexpr Duration longest_search = std::chrono::milliseconds{50};
  api::ListJobs request{
      .detail = api::Detail::summary, .queue = query["queue"], .node = query["node"], .search = query["search"]};
  if (!query["user"].empty()) {
    request.users = {query["user"]};
  }
  if (!query["job"].empty()) {
    const JobRef job = TRY(parse_job_ref(query["job"]));
    request.jobs = {job};
  }
  request.stage = TRY(choice_of<api::Stage>(query, "state", {"active", "running", "pending", "held", "ended"}));
  request.from = static_cast<JobId>(TRY(number_of(query, "from", 0, INT64_MAX, 0)));
  request.most = static_cast<std::uint32_t>(TRY(number_of(query, "limit", 1, 200, 50)));
  api::JobPage found;
  const Stopwatch search;
  while (true) {
    api::JobPage page = TRY(client()->call(request));
    request.most -= static_cast<std::uint32_t>(page.jobs.size());
    std::ranges::move(page.jobs, std::back_inserter(found.jobs));
    found.more_from = page.more_from;
    if (!page.more_from || request.most == 0 || search.elapsed() > longest_search) {
      return jobs_json(found);
    }
    request.from = *page.more_from;
  }
}

}  // namespace allot::gateway
