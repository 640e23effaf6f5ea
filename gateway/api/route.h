#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/library/task_rows.h"
#include "gateway/api/event_feed.h"
#include "gateway/api/inputs.h"
#include "gateway/api/notebook_tickets.h"
#include "gateway/cluster_access.h"

// The routes under /api/v1 are one table, from which come the checks of a request and the OpenAPI document.
namespace allot::gateway {

inline constexpr std::string_view api_prefix = "/api/v1";

// What all requests share.
struct Shared {
  ClusterAccess& cluster;
  std::string notebook_port;  // empty: there is none
  EventFeed feed{cluster};
  NotebookTickets tickets;
};

struct Asker {
  std::string token;  // empty for the shared one, and on a private gateway
  api::Identity identity;

  [[nodiscard]] std::string name() const { return identity.user ? identity.user->name : ""; }
};

struct RouteCall {
  Shared& shared;
  const Asker& asker;
  Client& client;  // which shows the token
  const Request& request;
  std::string subject;  // what stands for the braces in the path
  Arguments arguments;  // of the query and the body
};

enum class Audience { everyone, viewers, users };

struct Route {
  std::string method;
  std::string path;  // "/jobs/{id}/why"
  std::string name;
  std::string description;
  Audience audience = Audience::viewers;
  std::vector<Input> query;
  std::vector<Input> body;
  std::vector<Input> headers;  // which `answer` reads itself
  bool may_follow = false;     // it takes ?follow=true. OpenAPI has no way to say that a reply need never end
  std::vector<int> statuses{200};
  std::vector<Json::Member> gives;  // a schema for each media type
  std::function<Result<Reply>(RouteCall& call)> answer;
};

const std::vector<Route>& all_routes();

std::vector<Route> job_routes();
std::vector<Route> submitting_routes();
std::vector<Route> job_stream_routes();
std::vector<Route> job_use_routes();
std::vector<Route> notebook_routes();
std::vector<Route> event_routes();
std::vector<Route> cluster_routes();

// openapi.cpp
Route openapi_route();
std::vector<Json::Member> one(std::string_view component);
std::vector<Json::Member> list_of(std::string_view component);
std::vector<Json::Member> in_json(Json schema);

// route.cpp

Reply reply_with(const Json& json, int status = 200);

struct Problem {
  int status = 0;
  std::string_view kind;
  Error error;
  bool may_retry = false;

  [[nodiscard]] Reply reply() const;
};
Json problem_schema();

// Says that the list goes on, with this parameter in place of those in `dropped`.
void link_to_next(Reply& reply, const Request& request, const std::string& parameter, const Words& dropped);

// What cannot be a job's id is the id of no job.
Result<JobRef> job_in_path(const RouteCall& call);

// A job, with the one task that `ref` names as its only one.
struct OneTask {
  JobView view;

  [[nodiscard]] TaskRow row() const { return {&view, &view.tasks.front(), view.tasks.front().tasks}; }
};
Result<OneTask> find_one_task(Client& client, const JobRef& ref);

// For a flow's thread. False if the peer has gone first.
bool wait_beside_peer(int peer, int fd, std::optional<Duration> timeout = std::nullopt);

}  // namespace allot::gateway
