// Listings come in pages of bounded work, so that a long one never keeps other requests waiting.

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "common/model/try.h"
#include "master/handlers/job_view.h"
#include "master/handlers/lookup.h"

namespace allot {
namespace {

constexpr std::size_t jobs_read_for_a_page = 200;
constexpr std::size_t jobs_skipped_for_a_page = 10'000;
constexpr std::size_t bytes_in_a_page = 1U << 20U;

// A job to list, with the tasks that were named; none: all.
using Candidates = std::map<JobId, std::optional<TaskSet>>;

class NameFilter {
 public:
  explicit NameFilter(const std::vector<std::string>& names) : names_(names.begin(), names.end()) {}
  [[nodiscard]] bool passes(const std::string& name) const { return names_.empty() || names_.contains(name); }

 private:
  std::set<std::string> names_;
};

// Gathers candidates in order from one source, and says where it had to stop.
class Gatherer {
 public:
  Gatherer(Candidates& candidates, std::optional<JobId>& stop) : candidates_(candidates), stop_(stop) {}

  bool offer(JobId job, bool wanted) {
    if ((stop_ && job >= *stop_) || read_ == jobs_read_for_a_page || skipped_ == jobs_skipped_for_a_page) {
      stop_ = std::min(job, stop_.value_or(job));
      return false;
    }
    ++(wanted ? read_ : skipped_);
    if (wanted) {
      candidates_[job];
    }
    return true;
  }

 private:
  Candidates& candidates_;
  std::optional<JobId>& stop_;
  std::size_t read_ = 0;
  std::size_t skipped_ = 0;
};

Candidates named_jobs(const Call& call, const api::ListJobs& request, JobId first_job, api::JobPage& page) {
  const bool first_page = request.from == JobId{};
  std::vector<const JobRef*> refs;
  for (const JobRef& ref : request.jobs) {
    if (ref.id >= first_job) {
      refs.push_back(&ref);
    }
  }
  std::ranges::sort(refs, {}, &JobRef::id);
  Candidates candidates;
  JobFinder finder(call);
  for (const JobRef* ref : refs) {
    if (page.more_from && !first_page) {
      break;
    }
    const auto found = finder.find(*ref);
    if (!found) {
      if (first_page) {
        page.unknown.push_back(*ref);
        if (was_pruned(call, *ref)) {
          page.pruned.push_back(*ref);
        }
      }
    } else if (const JobId job = (*found)->job().id;
               candidates.size() < jobs_read_for_a_page || candidates.contains(job)) {
      auto& tasks = candidates.try_emplace(job, TaskSet{}).first->second;
      *tasks |= (*found)->tasks;
    } else if (!page.more_from) {
      page.more_from = job;
    }
  }
  return candidates;
}

// Where to look for the jobs from `first_job` on that finished since then. The search is spared if the next one did.
std::optional<JobId> start_of_finished(const Records& records, JobId first_job, Time since) {
  bool is_at_one = false;
  records.each_finished(first_job, [&](const FinishedJob& job) {
    is_at_one = job.time >= since;
    return false;
  });
  const auto start = is_at_one ? first_job : records.first_finished_since(since);
  return start ? std::optional{std::max(first_job, *start)} : std::nullopt;
}

Candidates all_jobs(const Call& call, const api::ListJobs& request, JobId first_job, api::JobPage& page) {
  const MasterState& state = call.state;
  const NameFilter users{request.users};
  Candidates candidates;
  Gatherer active{candidates, page.more_from};
  state.scheduler.each_active_job(
      first_job, [&](JobId job, const std::string& user) { return active.offer(job, users.passes(user)); });
  if (const auto since = request.finished_since) {
    if (const auto start = start_of_finished(state.records, first_job, *since)) {
      Gatherer finished{candidates, page.more_from};
      state.records.each_finished(*start, [&](const FinishedJob& job) {
        return finished.offer(job.job, job.time >= *since && users.passes(job.user));
      });
    }
  }
  if (page.more_from) {
    candidates.erase(candidates.lower_bound(*page.more_from), candidates.end());
  }
  return candidates;
}

std::size_t rough_bytes(const JobView& view) {
  constexpr std::size_t per_item = 128;
  const JobRequest& request = view.job.request;
  std::size_t bytes =
      per_item * (8 + request.dependencies.size() + (request.array ? request.array->indices.strides.size() : 0));
  for (const std::string& argument : request.launch.arguments) {
    bytes += argument.size();
  }
  for (const Labels* labels : {&request.labels, &request.launch.variables}) {
    for (const auto& [name, value] : *labels) {
      bytes += name.size() + value.size();
    }
  }
  for (const Part& part : request.demand.parts) {
    bytes += part.selector.size() + (per_item * (part.required_nodes.size() + part.excluded_nodes.size()));
  }
  for (const TaskView& task : view.tasks) {
    bytes += per_item * (2 + (task.run ? task.run->placement.size() : 0));
  }
  return bytes;
}

}  // namespace

Result<api::JobPage> answer(const Call& call, const api::ListJobs& request) {
  TRY(check_breadth(request.jobs));
  const auto resumed = request.from == JobId{} ? std::nullopt : call.state.records.job_with_task(request.from);
  const JobId first_job = resumed ? resumed->job.id : request.from;
  api::JobPage page;
  const Candidates candidates = (request.jobs.empty() ? all_jobs : named_jobs)(call, request, first_job, page);

  const NameFilter users{request.users};
  const NameFilter names{request.names};
  std::size_t bytes = 0;
  std::vector<JobId> ids;
  std::ranges::copy(std::views::keys(candidates), std::back_inserter(ids));
  page.jobs.reserve(ids.size());
  auto candidate = candidates.begin();
  call.state.records.each_job(ids, [&](StoredJob& stored) {
    const auto& [id, named_tasks] = *candidate++;
    if (bytes >= bytes_in_a_page) {
      page.more_from = id;
      return false;
    }
    Job& job = stored.job;
    if (!users.passes(job.owner.name) || !names.passes(job.request.name)) {
      return true;
    }
    ViewWanted wanted{.tasks = named_tasks.value_or(TaskSet{job.tasks()}),
                      .with_finished = named_tasks || request.finished_since,
                      .detail = request.detail};
    if (request.from > id) {
      wanted.tasks.erase(TaskRange{id, request.from - id});
    }
    auto [view, more_from] = view_job(call, std::move(job), std::move(wanted));
    bytes += rough_bytes(view);
    page.jobs.push_back(std::move(view));
    page.more_from = more_from ? more_from : page.more_from;
    return !more_from;
  });
  return page;
}

}  // namespace allot
