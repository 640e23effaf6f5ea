#include "client/library/jobs.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "common/vocabulary/try.h"

namespace allot {

Result<> for_each_page(Client& client, api::ListJobs query, const std::function<void(api::JobPage&)>& visit) {
  while (true) {
    api::JobPage page = TRY(client.call(query));
    visit(page);
    if (!page.more_from) {
      return {};
    }
    query.from = *page.more_from;
  }
}

Result<api::JobPage> list_jobs(Client& client, api::ListJobs query) {
  api::JobPage all;
  TRY(for_each_page(client, std::move(query), [&](api::JobPage& page) {
    std::ranges::move(page.unknown, std::back_inserter(all.unknown));
    for (JobView& job : page.jobs) {
      if (!all.jobs.empty() && all.jobs.back().job.id == job.job.id) {
        std::ranges::move(job.tasks, std::back_inserter(all.jobs.back().tasks));
      } else {
        all.jobs.push_back(std::move(job));
      }
    }
  }));
  return all;
}

Error unknown_job(const JobRef& job) {
  return {.cause = fmt::format("there is no job {}", job.text()),
          .remedy = "`allot status --all` lists them",
          .fault = Fault::not_found};
}

Result<std::vector<JobView>> find_jobs(Client& client, std::vector<JobRef> jobs, api::Detail detail) {
  api::JobPage page = TRY(list_jobs(client, {.jobs = std::move(jobs), .detail = detail}));
  if (!page.unknown.empty()) {
    return fail(unknown_job(page.unknown.front()));
  }
  return std::move(page.jobs);
}

std::vector<JobRef> refs_to(std::span<const JobId> ids) {
  std::vector<JobRef> refs;
  std::ranges::transform(ids, std::back_inserter(refs), [](JobId id) { return JobRef{.id = id}; });
  return refs;
}

Result<int> wait_for_jobs(Client& client, const std::vector<JobRef>& jobs) {
  client.persist();
  TRY(client.call(api::Await{.jobs = jobs}));
  // A tally answers for a whole array, however large. Only a part of one needs its tasks listed.
  std::vector<JobView> views = TRY(find_jobs(client, jobs, api::Detail::summary));
  std::vector<JobId> whole;
  for (const JobRef& ref : jobs) {
    if (!ref.indices) {
      whole.push_back(ref.id);
    }
  }
  std::ranges::sort(whole);
  const auto is_whole = [&](const JobView& view) { return std::ranges::binary_search(whole, view.job.id); };
  if (!std::ranges::all_of(views, is_whole)) {
    views = TRY(find_jobs(client, jobs));
  }
  if (views.size() == 1 && views.front().tasks.size() == 1) {
    const TaskView& only = views.front().tasks.front();
    const bool several = is_whole(views.front()) ? views.front().job.tasks().count > 1 : only.tasks.task_count() > 1;
    if (!several && only.outcome) {
      return only.outcome->shell_status();
    }
  }
  const auto completed = [&](const JobView& view) {
    return is_whole(view)
               ? view.tally.state() == State::completed
               : std::ranges::all_of(view.tasks, [](const auto& task) { return task.state == State::completed; });
  };
  return std::ranges::all_of(views, completed) ? 0 : 1;
}

}  // namespace allot
