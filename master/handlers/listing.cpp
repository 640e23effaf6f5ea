// Listings come in pages of bounded work, so that a long one never keeps other requests waiting.

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "common/model/try.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "master/handlers/job_view.h"
#include "master/handlers/lookup.h"
#include "master/records/job_title.h"

namespace allot {
namespace {

constexpr std::size_t jobs_read_for_a_page = 200;
constexpr std::size_t bytes_of_waiting_jobs_in_a_page = 128U << 10U;
constexpr std::size_t jobs_skipped_for_a_page = 10'000;
constexpr std::size_t skips_for_an_outline = 5;
constexpr std::size_t bytes_in_a_page = 1U << 20U;        // of the tasks' views
constexpr std::size_t bytes_read_for_a_page = 1U << 20U;  // of the jobs' records, listed or not

// Jobs to read from the store, with the tasks that were named; none: all.
using Candidates = std::map<JobId, std::optional<TaskSet>>;

// A request's filters, apart for each thing that they need: what is in memory is asked before the store is read.
class Filter {
 public:
  explicit Filter(const api::ListJobs& request)
      : request_(request),
        users_(request.users.begin(), request.users.end()),
        names_(request.names.begin(), request.names.end()),
        search_(lower(trim(request.search))) {}

  [[nodiscard]] bool passes_user(const std::string& user) const { return users_.empty() || users_.contains(user); }
  [[nodiscard]] bool passes_queue(const std::string& queue) const {
    return request_.queue.empty() || queue == request_.queue;
  }
  [[nodiscard]] bool passes_name(const std::string& name, JobId job) const {
    return (names_.empty() || names_.contains(name)) &&
           (search_.empty() || lower(name).contains(search_) || fmt::format("{}", job) == search_);
  }

  [[nodiscard]] bool passes(const Job& job) const {
    // The others were chosen by their principal, whose login may have been renamed since.
    return (request_.jobs.empty() || passes_user(job.owner.name)) && passes_name(job.request.name, job.id);
  }
  [[nodiscard]] bool passes(const JobView& view) const {
    const auto ran_there = [&](const TaskView& task) { return task.run && task.run->on(request_.node) != nullptr; };
    // A job found among the node's runs passes, though a summary may leave out the task that runs there.
    const bool found_on_node = request_.jobs.empty() && !view.finished;
    return passes_queue(view.queue) &&
           (request_.node.empty() || found_on_node || std::ranges::any_of(view.tasks, ran_there));
  }

  [[nodiscard]] std::size_t jobs_to_read() const {
    const bool may_drop_some = !names_.empty() || !search_.empty() || !request_.node.empty();
    return may_drop_some || request_.most == 0 ? jobs_read_for_a_page
                                               : std::min<std::size_t>(request_.most, jobs_read_for_a_page);
  }

 private:
  const api::ListJobs& request_;
  std::set<std::string> users_;
  std::set<std::string> names_;
  std::string search_;
};

// Takes candidates in order from one source until it has cost enough, and says where it stopped.
struct Scan {
  Candidates& candidates;
  api::JobPage& page;
  std::size_t most_read = 0;
  std::size_t read = 0;
  std::size_t skipped = 0;
  std::size_t bytes_waiting = 0;

  bool offer(JobId job, bool wanted, std::optional<WaitingJob> in_brief = {}) {
    if (std::optional<JobId>& stop = page.more_from; (stop && job >= *stop) || read == most_read ||
                                                     skipped >= jobs_skipped_for_a_page ||
                                                     bytes_waiting >= bytes_of_waiting_jobs_in_a_page) {
      stop = std::min(job, stop.value_or(job));
      return false;
    }
    if (!wanted) {
      ++skipped;
    } else if (in_brief) {
      bytes_waiting += sizeof(WaitingJob) + in_brief->reason.size();
      page.waiting.push_back(*std::move(in_brief));
    } else {
      ++read;
      candidates[job];
    }
    return true;
  }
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
    const auto found = finder.find_tasks(*ref);
    if (!found) {
      if (first_page) {
        page.unknown.push_back(*ref);
        if (was_pruned(call, *ref)) {
          page.pruned.push_back(*ref);
        }
      }
    } else if (const JobId job = found->job; candidates.size() < jobs_read_for_a_page || candidates.contains(job)) {
      auto& tasks = candidates.try_emplace(job, TaskSet{}).first->second;
      *tasks |= found->tasks;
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

void scan_active(const Call& call, const api::ListJobs& request, const Filter& filter, JobId first_job, Scan scan) {
  const MasterState& state = call.state;
  const auto is_at_stage = [&](JobId job) {
    const auto tally = [&] { return state.scheduler.tally(job).value_or(Tally{}); };
    return (request.stage != api::Stage::pending || tally().pending > 0) &&
           (request.stage != api::Stage::held || tally().held > 0);
  };
  const auto is_in_queue = [&](JobId job) {
    scan.skipped += skips_for_an_outline;
    return filter.passes_queue(outline_of_active(call, job).queue);
  };
  const auto offer = [&](JobId job, const std::string& user) {
    const bool wanted = filter.passes_user(user) && is_at_stage(job) && (request.queue.empty() || is_in_queue(job));
    const bool brief = wanted && request.brief && request.most == 0;
    return scan.offer(job, wanted, brief ? state.scheduler.waiting_job(job, call.now) : std::nullopt);
  };
  if (request.stage != api::Stage::running && request.node.empty()) {
    state.scheduler.each_active_job(first_job, offer);
    return;
  }
  // Tasks are in order, and so their jobs are.
  JobId next = first_job;
  bool goes_on = true;
  for (const JobId task :
       request.node.empty() ? state.runs.among(TaskSet{{JobId{}, UINT64_MAX}}) : state.runs.on_node(request.node)) {
    const LiveRun* live = goes_on && task >= next ? state.runs.find(task) : nullptr;
    if (live != nullptr && live->run().job >= next) {
      next = live->run().job + 1;
      goes_on = offer(live->run().job, state.scheduler.user_of(live->run().job));
    }
  }
}

Candidates all_jobs(const Call& call, const api::ListJobs& request, const Filter& filter, JobId first_job,
                    api::JobPage& page) {
  const Records& records = call.state.records;
  Candidates candidates;
  const Scan fresh{.candidates = candidates, .page = page, .most_read = filter.jobs_to_read()};
  scan_active(call, request, filter, first_job, fresh);
  if (const auto since = request.finished_since) {
    if (const auto start = start_of_finished(records, first_job, *since)) {
      Scan scan = fresh;
      records.each_finished(*start, [&](const FinishedJob& job) {
        return scan.offer(job.job, job.time >= *since && filter.passes_user(job.user));
      });
    }
  }
  if (page.more_from) {
    candidates.erase(candidates.lower_bound(*page.more_from), candidates.end());
  }
  return candidates;
}

std::vector<JobId> last_ended(const Records& records, const api::ListJobs& request, const Filter& filter) {
  const bool all_pass = request.users.empty() && request.queue.empty();
  std::vector<JobId> ids;
  for (const FinishedJob& job : records.last_finished(all_pass ? filter.jobs_to_read() : jobs_read_for_a_page)) {
    if (filter.passes_user(job.user) && filter.passes_queue(job.queue)) {
      ids.push_back(job.job);
    }
  }
  return ids;
}

// The scheduler keeps no names. Reading them may end the page sooner.
void name_waiting_jobs(const Records& records, const Filter& filter, api::JobPage& page) {
  const auto is_past_the_page = [&](JobId job) { return page.more_from && job >= *page.more_from; };
  std::erase_if(page.waiting, [&](const WaitingJob& job) { return is_past_the_page(job.id); });
  auto next = page.waiting.begin();
  const auto take_names = [&](JobTitle& title) {
    next->name = std::move(title.name());
    next++->user = std::move(title.user());
    return true;
  };
  if (const auto unread =
          records.each_title(transformed(page.waiting, &WaitingJob::id), take_names, bytes_read_for_a_page)) {
    page.more_from = unread;
    page.waiting.erase(next, page.waiting.end());
    std::erase_if(page.jobs, [&](const JobView& view) { return is_past_the_page(view.job.id); });
  }
  std::erase_if(page.waiting, [&](const WaitingJob& job) { return !filter.passes_name(job.name, job.id); });
}

std::size_t rough_bytes(const TaskView& task) {
  constexpr std::size_t per_item = 128;
  return (per_item * (2 + (task.run ? task.run->placement.size() : 0))) + task.reason.size() +
         (task.tasks.range_count() * sizeof(TaskRange));
}

}  // namespace

Result<api::JobPage> answer(const Call& call, const api::ListJobs& request) {
  TRY(check_breadth(request.jobs));
  TRY(check_breadth(request.users));
  TRY(check_breadth(request.names));
  // A page may begin in the middle of an array.
  const JobId first_job = request.from == JobId{}
                              ? request.from
                              : JobFinder(call).find_tasks({.id = request.from}).value_or(NamedTasks{request.from}).job;
  const Filter filter{request};
  const bool ended = request.stage == api::Stage::ended && request.jobs.empty();
  api::JobPage page;
  Candidates candidates;
  std::vector<JobId> ids;
  if (ended) {
    ids = last_ended(call.state.records, request, filter);
  } else {
    candidates = request.jobs.empty() ? all_jobs(call, request, filter, first_job, page)
                                      : named_jobs(call, request, first_job, page);
    std::ranges::copy(std::views::keys(candidates), std::back_inserter(ids));
  }

  std::size_t bytes = 0;
  page.jobs.reserve(ids.size());
  const auto add_to_page = [&](StoredJob& stored) {
    Job& job = stored.job;
    const JobId id = job.id;
    if (bytes >= bytes_in_a_page || (request.most > 0 && page.jobs.size() == request.most)) {
      page.more_from = id;
      return false;
    }
    if (!filter.passes(job)) {
      return true;
    }
    const std::optional<TaskSet>& named_tasks = candidates[id];
    ViewWanted wanted{.tasks = named_tasks.value_or(TaskSet{job.tasks()}),
                      .with_finished = ended || named_tasks || request.finished_since,
                      .detail = request.detail};
    if (request.from > id && !ended) {
      wanted.tasks.erase(TaskRange{id, request.from - id});
    }
    auto [view, more_from] = view_job(call, std::move(job), std::move(wanted));
    if (filter.passes(view)) {
      bytes += summed(view.tasks, rough_bytes);
      page.jobs.push_back(std::move(view));
    }
    page.more_from = more_from ? more_from : page.more_from;
    return !more_from;
  };
  if (const auto unread = call.state.records.each_job(ids, add_to_page, bytes_read_for_a_page)) {
    page.more_from = unread;
  }
  name_waiting_jobs(call.state.records, filter, page);
  page.more_from = ended ? std::nullopt : page.more_from;
  return page;
}

}  // namespace allot
