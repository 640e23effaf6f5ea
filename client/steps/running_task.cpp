#include "client/steps/running_task.h"

#include "client/library/jobs.h"
#include "client/library/task_rows.h"
#include "common/model/try.h"
#include "common/system/host.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot {
namespace {

Result<std::vector<JobView>> jobs_called(const std::string& name) {
  Client client;
  if (const Result<JobRef> id = parse_job_ref(name)) {
    return find_jobs(client, {*id});
  }
  std::vector<JobView> jobs;
  const auto is_called = [&](const TaskRow& row) { return equal_ignoring_case(row.request().name, name); };
  TRY(for_each_job_with(client, {.users = {user_name(own_uid())}, .detail = api::Detail::summary, .search = name},
                        is_called, [&](JobView job) { jobs.push_back(std::move(job)); }));
  if (jobs.empty()) {
    return fail({.cause = fmt::format("you have no active job called {}", in_quotes(name)),
                 .remedy = "`allot status` lists them",
                 .fault = Fault::not_found});
  }
  return jobs;
}

}  // namespace

Result<ListedTask> find_running_task(const std::string& id_or_name) {
  const std::vector<JobView> jobs = TRY(jobs_called(id_or_name));
  const std::vector<TaskRow> rows = rows_of(jobs, Rows::folded);
  std::vector<TaskRow> running;
  std::ranges::copy_if(rows, std::back_inserter(running),
                       [](const TaskRow& row) { return row.state() == State::running && row.view->run; });
  if (running.empty()) {
    const std::string id =
        rows.size() == 1 && !rows.front().is_folded() ? rows.front().id() : fmt::format("{}", jobs.at(0).job.id);
    return fail({.cause = fmt::format("job {} is not running", id_or_name), .remedy = "see `allot status " + id + "`"});
  }
  if (running.size() > 1) {
    return fail({.cause = fmt::format("several tasks of {} are running", id_or_name),
                 .remedy = "name one, such as " + running.front().id(),
                 .fault = Fault::usage});
  }
  return ListedTask{.job = running.front().job(), .view = *running.front().view};
}

}  // namespace allot
