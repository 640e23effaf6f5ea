#include "client/library/jobs.h"

#include "client/library/objects.h"
#include "client/options/job_refs.h"
#include "client/options/past_time.h"
#include "client/options/request_options.h"
#include "client/options/states.h"
#include "common/model/try.h"
#include "common/system/host.h"
#include "common/text/units.h"
#include "gateway/api/route.h"

namespace allot::gateway {
namespace {

constexpr std::int64_t most_rows = 10'000;

// One reply's worth of `allot status --json`.
class TaskListing {
 public:
  Result<> read_filters(const Arguments& given) {
    query_ = {.users = given.list("user"), .names = given.all("name"), .from = JobId{given.whole("from").value_or(0)}};
    query_.jobs = TRY(parse_job_refs(given.all("job")));
    limit_ = given.whole("limit").value_or(most_rows);
    states_ = TRY(parse_states(given.text("state").value_or("")));
    if (const auto since = given.text("since")) {
      query_.finished_since = TRY(parse_past_time(*since, wall_clock()));
    } else if (given.has("all") || (query_.jobs.empty() && std::ranges::any_of(states_, is_final))) {
      query_.finished_since = Time{};
    }
    return {};
  }

  // A search that takes long is cut short too, so that the asker hears something.
  Result<Reply> list(RouteCall& call) {
    constexpr Duration longest_search = std::chrono::seconds{5};
    const Stopwatch search;
    while (true) {
      const api::JobPage page = TRY(call.client.call(query_));
      TRY(check_all_known(page));
      std::ranges::for_each(page.jobs, [&](const JobView& job) { add(job); });
      if (more_from_ || !page.more_from || search.elapsed() > longest_search) {
        more_from_ = more_from_ ? more_from_ : page.more_from;
        break;
      }
      query_.from = *page.more_from;
    }
    Reply reply = reply_with(rows_);
    if (more_from_) {
      link_to_next(reply, call.request, fmt::format("from={}", *more_from_), {"from"});
    }
    return reply;
  }

 private:
  [[nodiscard]] bool is_wanted(State state) const {
    return states_.empty() ? !is_final(state) || query_.finished_since || !query_.jobs.empty()
                           : states_.contains(state);
  }

  // A few bytes can stand for millions of tasks, so only as many as could fit are unfolded.
  void add(const JobView& job) {
    std::map<JobId, const TaskView*> tasks;
    const std::size_t room = more_from_ ? 0 : limit_ - rows_.size() + 1;
    for (const TaskView& view : job.tasks) {
      std::size_t taken = is_wanted(view.state) ? 0 : room;
      for (const TaskRange range : view.tasks) {
        for (JobId task = std::max(range.first, query_.from); task < range.end() && taken < room; task = task + 1) {
          tasks[task] = &view;
          ++taken;
        }
      }
    }
    for (const auto& [task, view] : tasks) {
      if (rows_.size() == limit_) {
        more_from_ = task;
        return;
      }
      rows_.push_back(job_shape()(summary_of(TaskRow{&job, view, TaskSet{TaskRange{task, 1}}})));
    }
  }

  api::ListJobs query_;
  std::set<State> states_;
  std::size_t limit_ = 0;
  std::vector<Json> rows_;
  std::optional<JobId> more_from_;
};

Result<Reply> list_tasks(RouteCall& call) {
  TaskListing listing;
  TRY(listing.read_filters(call.arguments));
  return listing.list(call);
}

Result<Reply> show_job(RouteCall& call) {
  const JobRef ref = TRY(job_in_path(call));
  const std::vector<JobView> jobs = TRY(find_jobs(call.client, {ref}, api::Detail::summary));
  if (jobs.empty()) {
    return fail(unknown_job(ref));
  }
  const JobView& job = jobs.front();
  const bool is_whole_array = job.job.request.array && ref.id == job.job.id && !ref.indices;
  if (!is_whole_array && job.job.tasks_named(ref).task_count() == 1 && !job.tasks.empty()) {
    return reply_with(job_shape()(summary_of(TaskRow{&job, &job.tasks.front(), job.tasks.front().tasks})));
  }
  const Tally tally = is_whole_array ? job.tally : TRY(tally_of(call.client, {ref}));
  JobSummary summary = summary_of(job);
  summary.id = ref.text();
  summary.state = tally.state();
  std::vector<Json::Member> members = job_shape().members(summary);
  const auto count = [&](State state) { return Json::Member{name_of(state), tally.*counter_of(state)}; };
  members.push_back({"tasks", Json::object(transformed(all_states, count))});
  return reply_with(Json::object(members));
}

Result<Reply> explain_job(RouteCall& call) {
  const JobRef ref = TRY(job_in_path(call));
  const Explanation why = TRY(call.client.call(api::Explain{ref}));
  return reply_with(why_shape()({ref, why}));
}

const Shape<api::Verdict>& verdict_shape() {
  static const Shape<api::Verdict> shape{{
      {"id", [](const api::Verdict& verdict) { return verdict.job.text(); }},
      {"waiting", &api::Verdict::waiting, "How many waiting tasks it concerned"},
      {"running", &api::Verdict::running},
      {"delay", &api::Verdict::delay, "Why it has not taken effect yet, if a node is in the way"},
  }};
  return shape;
}

Result<Reply> control_job(api::Action action, RouteCall& call) {
  const Arguments& given = call.arguments;
  const JobRef ref = TRY(job_in_path(call));
  api::Control control{
      .action = action, .jobs = {ref}, .force = given.has("force"), .only_failed = given.has("failed")};
  if (const auto signal = given.text("signal")) {
    control.action = api::Action::signal;
    control.signal = static_cast<std::uint32_t>(TRY(parse_signal(*signal)));
  }
  if (const auto memory = given.text("memory")) {
    control.memory = TRY(parse_size(*memory));
  }
  if (const auto time = given.text("time")) {
    control.time_limit = TRY(parse_time_limit(*time)).value_or(Duration{});
  }
  if (const auto by = given.text("by")) {
    control.extension = TRY(parse_duration(*by));
  }
  const api::Verdict verdict = TRY(call.client.call(control)).verdicts.at(0);
  return verdict.error ? fail(*verdict.error) : Result<Reply>{reply_with(verdict_shape()(verdict))};
}

Route control_route(api::Action action, const std::string& name, std::string description,
                    std::vector<Input> inputs = {}) {
  const bool cancels = action == api::Action::cancel;
  Route route{.method = cancels ? "DELETE" : "POST",
              .path = cancels ? "/jobs/{id}" : "/jobs/{id}/" + name,
              .name = name + "_job",
              .description = std::move(description),
              .audience = Audience::users,
              .gives = in_json(verdict_shape().schema()),
              .answer = std::bind_front(control_job, action)};
  (cancels ? route.query : route.body) = std::move(inputs);
  return route;
}

}  // namespace

std::vector<Route> job_routes() {
  using enum api::Action;
  const Input force{"force", "Do not wait for a node that is down", Form::flag};
  return {
      {.method = "GET",
       .path = "/jobs",
       .name = "list_jobs",
       .description = "As `allot status --json`: an object for each task that waits or runs. If there may be more, the "
                      "Link header has the next page.",
       .query =
           {{"job", "These, in any state: 12,13_[1-5]"},
            {"user", "Only these users' jobs: amy,bob"},
            {"name", "Only jobs of this name"},
            {"state", "Only tasks in these states: pending,held"},
            {"all", "Finished jobs too", Form::flag},
            {"since", "Also those that finished since then: 2h, yesterday, or Unix seconds"},
            {.name = "limit", .description = "Tasks in a page", .form = Form::whole, .least = 1, .most = most_rows},
            {"from", "Where the page begins, as Link says", Form::whole}},
       .gives = list_of("Job"),
       .answer = list_tasks},
      {.method = "GET",
       .path = "/jobs/{id}",
       .name = "get_job",
       .description = "One task, or the sum of several.",
       .gives = one("Job"),
       .answer = show_job},
      {.method = "GET",
       .path = "/jobs/{id}/why",
       .name = "explain_job",
       .description = "Why it waits, or why it ended.",
       .gives = one("Why"),
       .answer = explain_job},
      control_route(cancel, "cancel", "Ends it. Its record stays.", {{"signal", "Only send this signal"}, force}),
      control_route(hold, "hold", "Keeps its waiting tasks from starting."),
      control_route(release, "release", "Lets its held tasks start."),
      control_route(requeue, "requeue", "Stops it and queues it again.",
                    {force,
                     {"failed", "Only the tasks that ran and did not succeed", Form::flag},
                     {"memory", "With failed: this much on each node from now on", Form::value},
                     {"time", "With failed: this time limit from now on"}}),
      control_route(suspend, "suspend", "Pauses it."),
      control_route(resume, "continue", "Lets it go on after a pause."),
      control_route(api::Action::extend, "extend", "Gives it more time, if that delays nobody.",
                    {{"by", "How much longer it may run, such as 2h", Form::text, Need::required}}),
  };
}

}  // namespace allot::gateway
