// Every kind of request at its usual size, at ten times that, and at its limit: the longest turn that it takes, and the
// memory that it leaves. A kind that has no rows_for() does not compile.

#include <algorithm>
#include <set>

#include "benchmarks/master/headless.h"
#include "common/model/limits.h"
#include "common/text/host_list.h"

namespace allot::bench {
namespace {

using api::Action;

constexpr Uid anyone{1001};
constexpr std::size_t many_nodes = 1000;

struct Sizes {
  std::size_t usual = 0;
  std::size_t limit = 0;  // where there is none, the most that allot is meant for
};

// `prepare` sets the master up for a size, and yields the request.
template <class Prepare>
void row(const std::string& name, Sizes sizes, const Prepare& prepare, Uid uid = root_uid) {
  const auto run = [prepare, uid](benchmark::State& state) {
    while (state.KeepRunning()) {
      Headless master;
      const std::string frame = encode(api::Request{.body = prepare(master, static_cast<std::size_t>(state.range(0)))});
      const auto before = static_cast<double>(heap_bytes());
      const Turns turns = master.measure(frame, uid);
      state.SetIterationTime(turns.in_all.count());
      state.counters["longest_turn_ms"] = 1000 * turns.longest.count();
      state.counters["turns"] = static_cast<double>(turns.count);
      state.counters["left_mb"] = std::max(static_cast<double>(heap_bytes()) - before, 0.0) / (1U << 20U);
      state.SetLabel(turns.refusal.empty() ? "" : "refused: " + turns.refusal.substr(0, 80));
    }
  };
  auto* registered = benchmark::RegisterBenchmark(("request/" + name).c_str(), run);
  registered->Iterations(1)->UseManualTime()->Unit(benchmark::kMillisecond);
  for (const std::size_t size : std::set{sizes.usual, std::min(10 * sizes.usual, sizes.limit), sizes.limit}) {
    registered->Arg(static_cast<std::int64_t>(size));
  }
}

// For a request whose size is always the same.
template <class Body>
void single_row(const std::string& name, const Body& body) {
  row(name, {1, 1}, [body](Headless& /*master*/, std::size_t /*size*/) { return body; });
}

JobRequest waiting(JobRequest request = {}) {
  request.begin = first_day + std::chrono::days{1};
  request.launch = {.program = Program::command, .arguments = {"true"}, .directory = "/"};
  return request;
}

api::Submit submission_of(const JobRequest& job, bool check_only = false) {
  return {.submission = {.jobs = {job}}, .check_only = check_only};
}

std::vector<std::string> hosts(std::size_t count) { return expand_hosts(fmt::format("x[1-{}]", count)).value(); }

std::vector<JobRef> refs_from(JobId first, std::size_t count) {
  std::vector<JobRef> refs;
  refs.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    refs.push_back({first + i});
  }
  return refs;
}

std::vector<JobRef> waiting_jobs(Headless& master, std::size_t count) {
  return refs_from(master.submit(waiting(), count), count);
}

JobRef every_other(JobId array, std::size_t from, std::size_t count) {
  return {array, parse_array(fmt::format("{}-{}:2", from, from + (2 * count) - 1)).value().indices};
}

// So many of its tasks are held, each between two that are not.
JobId scattered_array(Headless& master, std::size_t held) {
  const JobId array = master.submit(waiting(array_of(2 * held)));
  for (std::size_t done = 0; done < held; done += limits::array_strides) {
    const std::size_t count = std::min<std::size_t>(held - done, limits::array_strides);
    master.ask(api::Control{.action = Action::hold, .jobs = {every_other(array, 1 + (2 * done), count)}});
  }
  return array;
}

void declare_nodes(Headless& master, std::size_t nodes) { master.ask(api::ApplySite{.text = site_text(nodes)}); }

JobRequest on_names(std::size_t names, const char* ending) {
  JobRequest job = waiting();
  std::string& selector = job.demand.parts.front().selector = "name==n1";
  for (std::size_t number = 2; number <= names; ++number) {
    selector += fmt::format("|name==n{}{}", number, ending);
  }
  return job;
}

JobRequest without_hosts(std::size_t count) {
  JobRequest job = waiting();
  job.demand.parts.front().excluded_nodes = hosts(count);
  return job;
}

JobRequest after_each(const std::vector<JobRef>& jobs) {
  JobRequest job = waiting();
  for (const JobRef& other : jobs) {
    job = after(After::success, other.id, std::move(job));
  }
  return job;
}

JobId finished_array(Headless& master, std::size_t tasks) {
  const JobId array = master.submit(array_of(tasks));
  master.run_tasks(tasks);
  return array;
}

JobId allocation(Headless& master, std::size_t tasks = 1) {
  const JobRequest job{.demand = {.parts = {{.tasks = static_cast<std::uint32_t>(tasks)}}},
                       .launch = {.program = Program::allocation, .directory = "/"}};
  return master.ask(submission_of(job)).ids.front();
}

Window window_tomorrow() {
  return {.start = first_day + std::chrono::days{1}, .end = first_day + std::chrono::days{2}};
}

void add_windows(Headless& master, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    master.ask(api::AddWindow{window_tomorrow()});
  }
}

template <class Body>
struct Kind {};

constexpr Sizes scattered_tasks{100, limits::array_tasks / 2};
constexpr Sizes named_jobs{10, limits::names_per_request};
constexpr Sizes host_lists{10, limits::host_names};
constexpr Sizes selector_names{10, 5000};
constexpr Sizes scripts{10'000, limits::script_bytes};

void rows_for(Kind<api::Submit> /*kind*/) {
  row("Submit/jobs", {1, limits::jobs_per_request}, [](Headless& /*master*/, std::size_t jobs) {
    return api::Submit{.submission = {.jobs = std::vector(jobs, waiting())}};
  });
  row("Submit/script_bytes_of_1000_starts", scripts, [](Headless& /*master*/, std::size_t bytes) {
    JobRequest job = array_of(1000);
    job.launch.directory = "/";
    return api::Submit{.submission = {.payload = {.script = std::string(bytes, '#')}, .jobs = {job}}};
  });
  row("Submit/array_ranges", {10, limits::array_strides}, [](Headless& /*master*/, std::size_t ranges) {
    std::vector<Stride> strides;
    strides.reserve(ranges);
    for (std::uint32_t i = 0; i < ranges; ++i) {
      strides.push_back({4 * i, (4 * i) + 1});
    }
    return submission_of(waiting({.array = Array{Indices::from(strides).value()}}));
  });
  row("Submit/dependencies", {10, limits::dependencies},
      [](Headless& master, std::size_t jobs) { return submission_of(after_each(waiting_jobs(master, jobs))); });
  row("Submit/check_parts", {2, limits::parts}, [](Headless& master, std::size_t parts) {
    declare_nodes(master, many_nodes);
    return submission_of(waiting({.demand = {.parts = std::vector<Part>(parts)}}), true);
  });
  row("Submit/check_excluded_nodes", host_lists,
      [](Headless& /*master*/, std::size_t count) { return submission_of(without_hosts(count), true); });
  row("Submit/check_selector_names", selector_names, [](Headless& master, std::size_t names) {
    declare_nodes(master, many_nodes);
    return submission_of(on_names(names, ""), true);
  });
  row("Submit/check_selector_patterns", {3, 380}, [](Headless& master, std::size_t names) {
    declare_nodes(master, many_nodes);
    return submission_of(on_names(names, "*"), true);
  });
}

void rows_for(Kind<api::ListJobs> /*kind*/) {
  row("ListJobs/queued", {1000, 100'000}, [](Headless& master, std::size_t jobs) {
    master.submit(waiting(), jobs);
    return api::ListJobs{};
  });
  row("ListJobs/named", named_jobs,
      [](Headless& master, std::size_t jobs) { return api::ListJobs{.jobs = waiting_jobs(master, jobs)}; });
  row("ListJobs/excluded_nodes_of_20", host_lists, [](Headless& master, std::size_t count) {
    master.submit(without_hosts(count), 20);
    return api::ListJobs{};
  });
  row("ListJobs/scattered_tasks", scattered_tasks, [](Headless& master, std::size_t held) {
    scattered_array(master, held);
    return api::ListJobs{};
  });
}

void rows_for(Kind<api::ListAttempts> /*kind*/) {
  row("ListAttempts/requeued", {10, 10'000}, [](Headless& master, std::size_t tasks) {
    const JobId array = finished_array(master, tasks);
    master.ask(api::Control{.action = Action::requeue, .jobs = {{array}}});
    return api::ListAttempts{.from = {array}, .end = array + tasks};
  });
}

void rows_for(Kind<api::Control> /*kind*/) {
  for (const auto& [verb, chosen] : {std::pair{"hold", Action::hold}, {"cancel", Action::cancel}}) {
    const Action action = chosen;
    row(fmt::format("Control/{}_jobs", verb), named_jobs, [action](Headless& master, std::size_t jobs) {
      return api::Control{.action = action, .jobs = waiting_jobs(master, jobs)};
    });
    row(fmt::format("Control/{}_separate_tasks", verb), {100, limits::array_strides},
        [action](Headless& master, std::size_t tasks) {
          const JobId array = master.submit(waiting(array_of(2 * tasks)));
          return api::Control{.action = action, .jobs = {every_other(array, 1, tasks)}};
        });
    row(fmt::format("Control/{}_scattered_array", verb), scattered_tasks, [action](Headless& master, std::size_t held) {
      return api::Control{.action = action, .jobs = {{scattered_array(master, held)}}};
    });
  }
  row("Control/cancel_with_dependents", {100, 100'000}, [](Headless& master, std::size_t jobs) {
    const JobId first = master.submit(waiting());
    master.submit(after(After::success, first), jobs);
    return api::Control{.jobs = {{first}}};
  });
  row("Control/requeue_finished_tasks", {100, 100'000}, [](Headless& master, std::size_t tasks) {
    return api::Control{.action = Action::requeue, .jobs = {{finished_array(master, tasks)}}};
  });
  row("Control/signal_runs", {10, 1000}, [](Headless& master, std::size_t tasks) {
    const JobId array = master.submit(array_of(tasks));
    master.measure(encode(api::Request{.body = api::DescribeCluster{}}), anyone);  // until all have started
    return api::Control{.action = Action::signal, .jobs = {{array}}, .signal = 10};
  });
}

void rows_for(Kind<api::EditJob> /*kind*/) {
  row("EditJob/scattered_array", scattered_tasks, [](Headless& master, std::size_t held) {
    return api::EditJob{.job = {scattered_array(master, held)}, .priority = 1};
  });
  row("EditJob/excluded_nodes", host_lists, [](Headless& master, std::size_t count) {
    return api::EditJob{.job = {master.submit(without_hosts(count))}, .time_limit = std::chrono::hours{1}};
  });
  row("EditJob/dependencies", {10, limits::dependencies}, [](Headless& master, std::size_t jobs) {
    const JobRequest job = after_each(waiting_jobs(master, jobs));
    return api::EditJob{.job = {master.submit(waiting())}, .dependencies = job.dependencies};
  });
}

void rows_for(Kind<api::Await> /*kind*/) {
  row("Await/jobs", named_jobs, [](Headless& master, std::size_t jobs) {
    return api::Await{.jobs = waiting_jobs(master, jobs), .timeout = Duration{}};
  });
}

void rows_for(Kind<api::Explain> /*kind*/) {
  row("Explain/selector_names", selector_names, [](Headless& master, std::size_t names) {
    declare_nodes(master, many_nodes);
    JobRequest job = on_names(names, "");
    job.begin.reset();
    job.demand.parts.front().excluded_nodes = {"n1"};
    return api::Explain{{master.submit(job)}};
  });
  row("Explain/scattered_array", scattered_tasks,
      [](Headless& master, std::size_t held) { return api::Explain{{scattered_array(master, held)}}; });
}

void rows_for(Kind<api::ReadPayload> /*kind*/) {
  row("ReadPayload/script_bytes", scripts, [](Headless& master, std::size_t bytes) {
    api::Submit submit = submission_of(waiting());
    submit.submission.payload.script.assign(bytes, '#');
    return api::ReadPayload{master.ask(submit).ids.front()};
  });
}

void rows_for(Kind<api::RenewLease> /*kind*/) {
  row("RenewLease", {1, 1}, [](Headless& master, std::size_t /*size*/) { return api::RenewLease{allocation(master)}; });
}

void rows_for(Kind<api::Finish> /*kind*/) {
  row("Finish", {1, 1}, [](Headless& master, std::size_t /*size*/) { return api::Finish{allocation(master)}; });
}

void rows_for(Kind<api::OpenStep> /*kind*/) {
  row("OpenStep/excluded_nodes", host_lists, [](Headless& master, std::size_t count) {
    return api::OpenStep{allocation(master, 1000), {.excluded_nodes = hosts(count)}};
  });
}

void rows_for(Kind<api::OpenStream> /*kind*/) {
  row("OpenStream", {1, 1}, [](Headless& master, std::size_t /*size*/) {
    return api::OpenStream{.task = allocation(master), .service = {api::ConnectToJob{.port = 8888}}};
  });
}

void rows_for(Kind<api::ResumeStep> /*kind*/) {
  row("ResumeStep", {1, 1}, [](Headless& master, std::size_t /*size*/) {
    return api::ResumeStep{master.ask(api::OpenStep{allocation(master)})};
  });
}

void rows_for(Kind<api::EndStep> /*kind*/) {
  row("EndStep", {1, 1}, [](Headless& master, std::size_t /*size*/) {
    const StepLayout layout = master.ask(api::OpenStep{allocation(master)});
    return api::EndStep{.step = {layout.run, layout.step}};
  });
}

void rows_for(Kind<api::StopStep> /*kind*/) {
  row("StopStep", {1, 1}, [](Headless& master, std::size_t /*size*/) {
    const StepLayout layout = master.ask(api::OpenStep{allocation(master)});
    return api::StopStep{.job = {layout.run.task}, .step = layout.step, .signal = SIGUSR1};
  });
}

void rows_for(Kind<api::ListSteps> /*kind*/) {
  row("ListSteps/steps", {10, 10'000}, [](Headless& master, std::size_t steps) {
    const JobId job = allocation(master);
    for (std::size_t step = 0; step < steps; ++step) {
      master.ask(api::OpenStep{job});
    }
    return api::ListSteps{.end = job + 1};
  });
}

void rows_for(Kind<api::StepTraffic> /*kind*/) {
  row("StepTraffic/bytes", {64U << 10U, limits::message_bytes - 1024},
      [](Headless& /*master*/, std::size_t bytes) { return api::StepTraffic{"n1", std::string(bytes, 'x')}; });
}

void rows_for(Kind<api::DescribeCluster> /*kind*/) {
  row("DescribeCluster/windows", {1, 1000}, [](Headless& master, std::size_t windows) {
    add_windows(master, windows);
    return api::DescribeCluster{};
  });
}

template <class Body>
void row_by_nodes(const std::string& name, const Body& body) {
  row(name + "/nodes", {100, limits::host_names}, [body](Headless& master, std::size_t nodes) {
    declare_nodes(master, nodes);
    return body;
  });
}

void rows_for(Kind<api::ListNodes> /*kind*/) { row_by_nodes("ListNodes", api::ListNodes{}); }
void rows_for(Kind<api::ReadOverview> /*kind*/) { row_by_nodes("ReadOverview", api::ReadOverview{}); }

void rows_for(Kind<diagnostics::Diagnose> /*kind*/) {
  row_by_nodes("Diagnose", diagnostics::Diagnose{{.directory = "/"}});
}

void rows_for(Kind<api::ListShares> /*kind*/) {
  row("ListShares/account_names", {10, 10'000}, [](Headless& master, std::size_t names) {
    for (std::size_t number = 0; number < names; ++number) {
      master.submit(waiting({.account = std::to_string(number)}));
    }
    return api::ListShares{};
  });
  const auto what_if = [](Headless& master, std::size_t nodes) {
    master.submit(waiting(), 10'000);
    return api::ListShares{site_text(nodes)};
  };
  row("ListShares/what_if_nodes", {100, limits::host_names}, what_if, anyone);
}

void rows_for(Kind<api::ReadSite> /*kind*/) {
  row("ReadSite/bytes", {1000, limits::site_file_bytes}, [](Headless& master, std::size_t bytes) {
    master.ask(api::ApplySite{.text = std::string(bytes, '#')});
    return api::ReadSite{};
  });
}

void rows_for(Kind<api::ApplySite> /*kind*/) {
  for (const bool dry_run : {true, false}) {
    const auto apply = [dry_run](Headless& master, std::size_t nodes) {
      master.submit(waiting(), 10'000);
      return api::ApplySite{.text = site_text(nodes), .dry_run = dry_run};
    };
    row(dry_run ? "ApplySite/dry_run_nodes" : "ApplySite/nodes", {100, limits::host_names}, apply,
        dry_run ? anyone : root_uid);
  }
}

template <class Body>
void row_by_node_names(const std::string& name) {
  row(name + "/names", host_lists,
      [](Headless& /*master*/, std::size_t count) { return Body{.nodes = std::vector<std::string>(count, "n1")}; });
}

void rows_for(Kind<api::Drain> /*kind*/) { row_by_node_names<api::Drain>("Drain"); }
void rows_for(Kind<api::Resume> /*kind*/) { row_by_node_names<api::Resume>("Resume"); }
void rows_for(Kind<api::RemoveNodes> /*kind*/) { row_by_node_names<api::RemoveNodes>("RemoveNodes"); }

void rows_for(Kind<api::AddWindow> /*kind*/) {
  row("AddWindow/windows", {1, 1000}, [](Headless& master, std::size_t windows) {
    add_windows(master, windows - 1);
    return api::AddWindow{window_tomorrow()};
  });
}

void rows_for(Kind<api::AddBooking> /*kind*/) {
  row("AddBooking/windows", {1, 1000}, [](Headless& master, std::size_t windows) {
    add_windows(master, windows - 1);
    Window booking = window_tomorrow();
    booking.name = "class";
    booking.users = {"@students"};
    booking.amount.cpus = {1};
    return api::AddBooking{booking};
  });
}

void rows_for(Kind<api::ReadJobUsage> /*kind*/) {
  row("ReadJobUsage/jobs", {1000, 100'000}, [](Headless& master, std::size_t jobs) {
    master.submit(waiting(), jobs);
    return api::ReadJobUsage{.job = {.id = JobId{1}}};
  });
}

void rows_for(Kind<api::RemoveWindow> /*kind*/) {
  row("RemoveWindow/windows", {1, 1000}, [](Headless& master, std::size_t windows) {
    add_windows(master, windows);
    return api::RemoveWindow{1};
  });
}

void rows_for(Kind<api::IssueApiToken> /*kind*/) {
  single_row("IssueApiToken", api::IssueApiToken{.lifetime = std::chrono::hours{1}, .signs_in = true});
}
void rows_for(Kind<api::ListApiTokens> /*kind*/) { single_row("ListApiTokens", api::ListApiTokens{}); }
void rows_for(Kind<api::RevokeApiTokens> /*kind*/) {
  single_row("RevokeApiTokens", api::RevokeApiTokens{.all_own = true});
}
void rows_for(Kind<api::Identify> /*kind*/) { single_row("Identify", api::Identify{}); }
void rows_for(Kind<api::AwaitTokenEnd> /*kind*/) {}  // it only waits, and only for the gateway
void rows_for(Kind<api::IssueToken> /*kind*/) { single_row("IssueToken", api::IssueToken{}); }
void rows_for(Kind<api::ListTokens> /*kind*/) { single_row("ListTokens", api::ListTokens{}); }
void rows_for(Kind<api::RevokeTokens> /*kind*/) { single_row("RevokeTokens", api::RevokeTokens{.all = true}); }
void rows_for(Kind<api::ClosePort> /*kind*/) { single_row("ClosePort", api::ClosePort{}); }
void rows_for(Kind<api::Promote> /*kind*/) { single_row("Promote", api::Promote{}); }
void rows_for(Kind<api::RemoveStandby> /*kind*/) { single_row("RemoveStandby", api::RemoveStandby{}); }
void rows_for(Kind<api::ReadHistory> /*kind*/) { single_row("ReadHistory", api::ReadHistory{api::Span::month}); }
void rows_for(Kind<api::OpenDashboard> /*kind*/) { single_row("OpenDashboard", api::OpenDashboard{}); }
void rows_for(Kind<api::CloseDashboard> /*kind*/) { single_row("CloseDashboard", api::CloseDashboard{}); }

void rows_for(Kind<api::ReadBackup> /*kind*/) {
  row("ReadBackup/jobs", {1000, 100'000}, [](Headless& master, std::size_t jobs) {
    master.submit(waiting(), jobs);
    return api::ReadBackup{};
  });
}

void rows_for(Kind<api::ReadUsage> /*kind*/) {
  row("ReadUsage/runs", {1000, 100'000}, [](Headless& master, std::size_t runs) {
    finished_array(master, runs);
    return api::ReadUsage{.since = first_day, .until = first_day + std::chrono::days{1}, .by = {api::UsageBy::user}};
  });
}

void rows_for(Kind<api::ReadEvents> /*kind*/) {
  row("ReadEvents/named", named_jobs,
      [](Headless& master, std::size_t jobs) { return api::ReadEvents{.jobs = waiting_jobs(master, jobs)}; });
  row("ReadEvents/scattered_tasks", scattered_tasks, [](Headless& master, std::size_t held) {
    scattered_array(master, held);
    return api::ReadEvents{};
  });
}

template <class... Bodies>
bool rows_for_each(Kind<std::variant<Bodies...>> /*kinds*/) {
  (rows_for(Kind<Bodies>{}), ...);
  return true;
}

const bool every_request = rows_for_each(Kind<decltype(api::Request::body)>{});

}  // namespace
}  // namespace allot::bench
