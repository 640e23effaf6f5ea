// The queue, a line for each job. A filter asks what is in memory before it reads the store, and a page may take only
// so many looks at either.

#include <algorithm>

#include "common/text/strings.h"
#include "master/handlers/job_view.h"

namespace allot {
namespace {

constexpr std::size_t most_briefs = 200;
constexpr std::size_t most_endings_searched = 200;
// A page's budget, in looks at memory.
constexpr std::size_t looks_for_a_page = 20'000;
constexpr std::size_t looks_for_a_view = 5;
constexpr std::size_t looks_for_a_record = 40;

// Of an array: why some of it waits, or else what went wrong.
std::string reason_of(const JobView& view) {
  const auto telling = [](const TaskView& task) { return task.reason.empty() ? 2 : is_final(task.state) ? 1 : 0; };
  return view.tasks.empty() ? "" : std::ranges::min_element(view.tasks, {}, telling)->reason;
}

api::JobBrief brief_of(const Call& call, Job job) {
  const bool finished = !call.state.scheduler.is_active(job.id);
  const ViewWanted wanted{.tasks = TaskSet{job.tasks()}, .with_finished = finished, .detail = api::Detail::summary};
  const JobView view = view_job(call, std::move(job), wanted).view;
  const Totals asked = totals_of(view.job.request.demand);
  api::JobBrief brief{.id = view.job.id,
                      .name = view.job.request.name,
                      .user = view.job.owner.name,
                      .queue = view.queue,
                      .tally = view.tally,
                      .resources = {asked.cpus, asked.memory.value_or(Megabytes{}), asked.gpus},
                      .submitted = view.job.submitted,
                      .started = view.first_started,
                      .ended = view.finished,
                      .time_limit = view.time_limit,
                      .reason = reason_of(view)};
  for (const TaskView& task : view.tasks) {
    if (!task.run) {
      continue;
    }
    brief.resources = task.run->total();
    if (!view.job.request.array) {
      brief.started = task.run->started;  // of this attempt
    }
    for (const Allotment& allotment : task.run->placement) {
      if (std::ranges::find(brief.nodes, allotment.node) == brief.nodes.end()) {
        brief.nodes.push_back(allotment.node);
      }
    }
  }
  return brief;
}

class BriefSearch {
 public:
  BriefSearch(const Call& call, const api::ListBriefs& request)
      : call_(call),
        state_(call.state),
        request_(request),
        text_(lower(trim(request.search))),
        most_(std::clamp<std::size_t>(request.most, 1, most_briefs)) {}

  api::BriefPage among_ended() {
    const bool filtered = !request_.user.empty() || !request_.queue.empty() || !request_.node.empty() || !text_.empty();
    for (const FinishedJob& job : state_.records.last_finished(filtered ? most_endings_searched : most_)) {
      if (page_.jobs.size() < most_ && fits(request_.user, job.user) && fits(request_.queue, job.queue) &&
          add_if_named(job.job) && !request_.node.empty() &&
          std::ranges::count(page_.jobs.back().nodes, request_.node) == 0) {
        page_.jobs.pop_back();
      }
    }
    return std::move(page_);
  }

  api::BriefPage among_running() {
    // Tasks are in order, and so their jobs are.
    JobId next = request_.from;
    for (const JobId task : request_.node.empty() ? state_.runs.among(TaskSet{{JobId{}, UINT64_MAX}})
                                                  : state_.runs.on_node(request_.node)) {
      const JobId job = task < next ? JobId{} : state_.runs.find(task)->run().job;
      if (job != JobId{} && job >= next) {
        if (!consider(job, state_.runs.find(task)->stored.payer.user)) {
          break;
        }
        next = job + 1;
      }
    }
    return std::move(page_);
  }

  api::BriefPage among_active() {
    state_.scheduler.each_active_job(request_.from,
                                     [this](JobId job, const std::string& user) { return consider(job, user); });
    return std::move(page_);
  }

 private:
  static bool fits(const std::string& wanted, const std::string& value) { return wanted.empty() || wanted == value; }

  // False if the page is over.
  bool consider(JobId job, const std::string& user) {
    if (page_.jobs.size() == most_ || ++looks_ > looks_for_a_page) {
      page_.more_from = job;
      return false;
    }
    if (fits(request_.user, user) && is_at_stage(job) && is_in_queue(job)) {
      add_if_named(job);
    }
    return true;
  }

  [[nodiscard]] bool is_at_stage(JobId job) const {
    const Tally tally = state_.scheduler.tally(job).value_or(Tally{});
    return (request_.stage == api::Stage::pending ? tally.pending
            : request_.stage == api::Stage::held  ? tally.held
                                                  : tally.active()) > 0;
  }

  bool is_in_queue(JobId job) {
    if (request_.queue.empty()) {
      return true;
    }
    looks_ += looks_for_a_view;
    return outline_of_active(call_, job).queue == request_.queue;
  }

  bool add_if_named(JobId id) {
    looks_ += looks_for_a_record;
    Job job = state_.records.job(id).job;
    if (!lower(job.request.name).contains(text_) && fmt::format("{}", id) != text_) {
      return false;
    }
    page_.jobs.push_back(brief_of(call_, std::move(job)));
    return true;
  }

  const Call& call_;
  const MasterState& state_;
  const api::ListBriefs& request_;
  std::string text_;
  std::size_t most_;
  std::size_t looks_ = 0;
  api::BriefPage page_;
};

}  // namespace

Result<api::BriefPage> answer(const Call& call, const api::ListBriefs& request) {
  BriefSearch search{call, request};
  if (request.stage == api::Stage::ended) {
    return search.among_ended();
  }
  return request.stage == api::Stage::running || !request.node.empty() ? search.among_running() : search.among_active();
}

}  // namespace allot
