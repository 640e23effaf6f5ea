#include "client/library/jobs.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "common/model/try.h"
#include "common/protocol/unknown_job.h"
#include "common/text/lists.h"

namespace allot {
namespace {

Result<> read_pages(Client& client, api::ListJobs query, const std::function<void(api::JobPage&)>& visit) {
  while (true) {
    api::JobPage page = TRY(client.call(query));
    const auto more_from = page.more_from;
    if (more_from) {
      query.from = *more_from;
      client.ask_ahead({.body = query});
    }
    visit(page);
    if (!more_from) {
      return {};
    }
  }
}

Result<int> await_exit_status(Client& client, const std::vector<JobRef>& jobs) {
  while (true) {
    TRY(client.call(api::Await{.jobs = jobs}));
    const Tally tally = TRY(tally_of(client, jobs));
    if (tally.active() > 0) {
      continue;  // requeued since
    }
    if (tally.completed == tally.finished()) {
      return 0;
    }
    if (tally.finished() == 1) {
      const std::vector<JobView> only = TRY(find_jobs(client, jobs));
      if (const std::vector<TaskRow> rows = rows_of(only, Rows::folded); !rows.empty() && rows.front().view->outcome) {
        return rows.front().view->outcome->shell_status();
      }
    }
    return 1;
  }
}

}  // namespace

// Many named jobs are asked for a few at a time, or each page would cost the master all the names.
Result<> for_each_page(Client& client, api::ListJobs query, const std::function<void(api::JobPage&)>& visit) {
  constexpr std::size_t names_at_once = 200;
  std::vector<JobRef> named = std::move(query.jobs);
  std::ranges::stable_sort(named, {}, &JobRef::id);
  auto next = named.begin();
  do {
    query.jobs.clear();
    while (next != named.end() && (query.jobs.size() < names_at_once || next->id == query.jobs.back().id)) {
      query.jobs.push_back(*next++);
    }
    TaskRange last_job;
    TRY(read_pages(client, query, [&](api::JobPage& page) {
      last_job = page.jobs.empty() ? last_job : page.jobs.back().job.tasks();
      visit(page);
    }));
    // An array that was named whole has been listed with the tasks that follow under numbers of their own.
    if (std::ranges::any_of(query.jobs, [&](const JobRef& ref) { return ref.id == last_job.first && !ref.indices; })) {
      next = std::ranges::lower_bound(next, named.end(), last_job.end(), {}, &JobRef::id);
    }
  } while (next != named.end());
  return {};
}

Result<> for_each_job(Client& client, api::ListJobs query, const std::function<void(const JobView&)>& visit) {
  return for_each_page(client, std::move(query), [&](api::JobPage& page) { std::ranges::for_each(page.jobs, visit); });
}

Result<> for_each_row(Client& client, api::ListJobs query, Rows rows,
                      const std::function<void(const TaskRow&)>& visit) {
  return for_each_job(client, std::move(query), [&](const JobView& job) { for_each_row(job, rows, visit); });
}

Result<api::JobPage> list_jobs(Client& client, api::ListJobs query) {
  api::JobPage all;
  TRY(for_each_page(client, std::move(query), [&](api::JobPage& page) {
    extend(all.unknown, std::move(page.unknown));
    extend(all.pruned, std::move(page.pruned));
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

Error unknown_job(const JobRef& job) { return unknown_job(job, false); }

Result<std::vector<JobView>> find_jobs(Client& client, std::vector<JobRef> jobs, api::Detail detail) {
  api::JobPage page = TRY(list_jobs(client, {.jobs = std::move(jobs), .detail = detail}));
  if (!page.unknown.empty()) {
    return fail(unknown_job(page.unknown.front(), std::ranges::count(page.pruned, page.unknown.front()) > 0));
  }
  return std::move(page.jobs);
}

std::vector<JobRef> refs_to(std::span<const JobId> ids) {
  return transformed(ids, [](JobId id) { return JobRef{.id = id}; });
}

void count_tasks(Tally& tally, State state, std::uint64_t count) {
  tally.*counter_of(state) += static_cast<std::uint32_t>(count);
}

void count_tasks(Tally& tally, const Tally& more) {
  std::ranges::for_each(all_states, [&](State state) { count_tasks(tally, state, more.*counter_of(state)); });
}

Result<Tally> tally_of(Client& client, const std::vector<JobRef>& jobs) {
  std::set<JobId> whole;
  for (const JobRef& ref : jobs) {
    if (!ref.indices) {
      whole.insert(ref.id);
    }
  }
  const auto is_whole = [&](const JobView& view) { return whole.contains(view.job.id); };
  // A job's own tally answers for a whole array, however large. Only a part of one needs its tasks listed.
  std::vector<JobView> views = TRY(find_jobs(client, jobs, api::Detail::summary));
  if (!std::ranges::all_of(views, is_whole)) {
    views = TRY(find_jobs(client, jobs));
  }
  Tally total;
  for (const JobView& view : views) {
    if (is_whole(view)) {
      count_tasks(total, view.tally);
      continue;
    }
    for (const TaskView& task : view.tasks) {
      count_tasks(total, task.state, task.tasks.task_count());
    }
  }
  return total;
}

Result<int> wait_for_jobs(Client& client, const std::vector<JobRef>& jobs) {
  const bool was_persistent = client.is_persistent();
  client.persist();
  Result<int> status = await_exit_status(client, jobs);
  client.persist(was_persistent);
  return status;
}

}  // namespace allot
