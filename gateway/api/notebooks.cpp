#include "gateway/api/notebooks.h"

#include "client/library/jobs.h"
#include "client/library/notebook.h"
#include "client/library/objects.h"
#include "common/model/try.h"
#include "common/text/strings.h"
#include "gateway/api/submitting.h"
#include "gateway/guard.h"

namespace allot::gateway {
namespace {

Result<SecureStream> connect_to_jupyter(ClusterAccess& cluster, Client& client, JobId task) {
  return cluster.open_stream(client,
                             {.task = task, .service = {api::ConnectToJob{.socket = std::string{notebook_socket}}}});
}

Result<Reply> start_notebook(RouteCall& call) {
  return submit_job(call, [](Submission& submission) { return make_notebook(submission, "/notebooks/{job}/"); });
}

Result<Reply> list_notebooks(RouteCall& call) {
  std::vector<Json> found;
  TRY(for_each_job(call.client, {.users = {call.asker.name()}, .detail = api::Detail::summary},
                   [&](const JobView& job) {
                     if (is_notebook(job.job.request)) {
                       found.push_back(job_shape()(summary_of(job)));
                     }
                   }));
  return reply_with(found);
}

Reply not_ready(const TaskRow& task, const std::string& why) {
  return Problem{409, "not_ready", {.cause = fmt::format("the notebook of job {} {}", task.id(), why)}, true}.reply();
}

Result<Reply> open_notebook(RouteCall& call) {
  const OneTask found = TRY(find_one_task(call.client, TRY(job_in_path(call))));
  const TaskRow task = found.row();
  if (call.shared.notebook_port.empty()) {
    return fail({.cause = "a private gateway serves no notebooks", .remedy = "`allot notebook` opens one"});
  }
  if (!is_notebook(task.request())) {
    return fail("job {} is no notebook", task.id());
  }
  if (task.view->outcome && is_final(task.state())) {
    return fail(explain_notebook_end(task.job(), *task.view->outcome));
  }
  if (!task.view->run) {
    return not_ready(task, "has not started: " + task.reason());
  }
  const Notebook notebook = TRY(read_notebook(call.client, task.job(), *task.view->run));
  if (const std::string& path = notebook.base_path;
      !path.starts_with('/') || !std::ranges::all_of(words(path, "/"), [](const std::string& name) {
        return percent_encoded(name, plain_in_a_target) == name;
      })) {
    return fail("{} is no path for a notebook", in_quotes(path));
  }
  if (const auto tried = connect_to_jupyter(call.shared.cluster, call.client, task.task()); !tried) {
    return tried.error().fault == Fault::denied
               ? fail(tried.error())
               : Result<Reply>{not_ready(task, "does not answer yet: " + tried.error().cause)};
  }
  Reply reply =
      reply_with(Json::object({{"port", std::stoi(call.shared.notebook_port)}, {"path", notebook.opening_path()}}));
  reply.headers["Set-Cookie"] = call.shared.tickets.issue(
      {.user = call.asker.name(), .token = call.asker.token, .task = task.task(), .base_path = notebook.base_path},
      call.request);
  return reply;
}

// Without our cookies; and the last of its connection, since the next may be for another notebook.
std::string head_for_jupyter(const Request& request) {
  std::map<std::string, std::string> headers = request.headers.values;
  Words cookies = cookies_in(request);
  std::erase_if(cookies, [](const std::string& cookie) { return cookie.starts_with("allot_"); });
  headers["cookie"] = join(cookies, "; ");
  headers["connection"] = headers.contains("upgrade") ? "Upgrade" : "close";
  std::string head = fmt::format("{} {} HTTP/1.1\r\n", request.method, request.target);
  for (const auto& [name, value] : headers) {
    head += value.empty() ? "" : fmt::format("{}: {}\r\n", name, value);
  }
  return head + "\r\n";
}

}  // namespace

Result<Reply> pass_to_notebook(ClusterAccess& cluster, const NotebookTicket& ticket, const Request& request) {
  // It would outlive the notebook, and see what the browser asks of the next one.
  if (!request.headers["service-worker"].empty()) {
    return fail({.cause = "a notebook cannot have a service worker", .fault = Fault::denied});
  }
  SecureStream opened = TRY(connect_to_jupyter(cluster, *cluster.borrow(ticket.token), ticket.task));
  TRY(opened.send(head_for_jupyter(request)));
  auto run = [stream = std::move(opened)](int peer) mutable { return pump(stream, peer); };
  return Reply{.flow = std::make_shared<Flow>(Flow::Kind::raw, std::move(run))};
}

std::vector<Route> notebook_routes() {
  return {
      submitting_route("/notebooks", "start_notebook", "Queues a job that runs your JupyterLab.", job_inputs(),
                       start_notebook),
      {.method = "GET",
       .path = "/notebooks",
       .name = "list_notebooks",
       .description = "Your notebooks that wait or run.",
       .audience = Audience::users,
       .gives = list_of("Job"),
       .answer = list_notebooks},
      {.method = "POST",
       .path = "/jobs/{id}/notebook",
       .name = "open_notebook",
       .description = "Sets a cookie with which a browser can open the notebook, on another port of the same host.",
       .audience = Audience::users,
       .gives = in_json(object_schema({{"port", JsonType{"integer"}.json()}, {"path", JsonType{"string"}.json()}})),
       .answer = open_notebook},
  };
}

}  // namespace allot::gateway
