#include "gateway/api/route.h"

#include <poll.h>
#include <unistd.h>

#include <array>

#include "client/library/jobs.h"
#include "client/library/shape.h"
#include "common/model/try.h"
#include "common/text/strings.h"

namespace allot::gateway {
namespace {

const Shape<Problem>& problem_shape() {
  static const Shape<Problem> shape{{
      {"kind", &Problem::kind,
       "invalid, unauthorized, denied, not_found, refused, finished, not_ready, too_many or unavailable"},
      {"cause", [](const Problem& problem) { return problem.error.cause; }},
      {"remedy", [](const Problem& problem) { return problem.error.remedy; }, "It may be empty"},
  }};
  return shape;
}

}  // namespace

const std::vector<Route>& all_routes() {
  static const std::vector<Route> routes = [] {
    std::vector<Route> all{openapi_route()};
    for (const auto group : {submitting_routes, job_routes, job_stream_routes, job_use_routes, notebook_routes,
                             event_routes, cluster_routes}) {
      extend(all, group());
    }
    return all;
  }();
  return routes;
}

Reply reply_with(const Json& json, int status) {
  return {.status = status, .body = json.text() + '\n', .type = "application/json"};
}

Reply Problem::reply() const {
  Reply reply = reply_with(problem_shape()(*this), status);
  if (may_retry) {
    reply.headers["Retry-After"] = "1";
  }
  return reply;
}

Json problem_schema() { return problem_shape().schema(); }

void link_to_next(Reply& reply, const Request& request, const std::string& parameter, const Words& dropped) {
  std::string target = request.path + "?" + parameter;
  for (const auto& [name, value] : request.query.values) {
    if (std::ranges::find(dropped, name) == dropped.end()) {
      target += fmt::format("&{}={}", name, percent_encoded(value, plain_in_a_target));
    }
  }
  reply.headers["Link"] = fmt::format("<{}>; rel=\"next\"", target);
}

Result<JobRef> job_in_path(const RouteCall& call) {
  Result<JobRef> ref = parse_job_ref(call.subject);
  if (!ref) {
    ref.error().fault = Fault::not_found;
  }
  return ref;
}

Result<OneTask> find_one_task(Client& client, const JobRef& ref) {
  std::vector<JobView> jobs = TRY(find_jobs(client, {ref}, api::Detail::summary));
  if (jobs.empty() || jobs.front().tasks.empty()) {
    return fail(unknown_job(ref));
  }
  if (const Job& job = jobs.front().job; job.tasks_named(ref).task_count() != 1) {
    return fail({.cause = fmt::format("{} is several tasks", ref.text()),
                 .remedy = fmt::format("name one, such as {}", job.task_name(job.tasks_named(ref).front()))});
  }
  return OneTask{std::move(jobs.front())};
}

bool wait_beside_peer(int peer, int fd, std::optional<Duration> timeout) {
  std::array watched{pollfd{.fd = peer, .events = POLLIN}, pollfd{.fd = fd, .events = POLLIN}};
  const auto milliseconds = timeout ? std::chrono::ceil<std::chrono::milliseconds>(*timeout).count() : -1;
  TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), static_cast<int>(milliseconds)));
  return watched.front().revents == 0;
}

}  // namespace allot::gateway
