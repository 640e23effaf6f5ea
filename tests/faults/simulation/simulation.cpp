#include "tests/faults/simulation/simulation.h"

#include <algorithm>

#include "common/link/keys.h"
#include "common/text/units.h"
#include "tests/faults/simulation/allocation_clients.h"
#include "tests/faults/simulation/backup_client.h"
#include "tests/faults/simulation/failovers.h"
#include "tests/faults/simulation/forbidden_requests.h"
#include "tests/faults/simulation/outer_scheduler.h"
#include "tests/faults/simulation/power_switch.h"
#include "tests/faults/simulation/retention_checker.h"

namespace allot::faults {

using enum Promise;

namespace {

constexpr Duration fault_period = 3min;
constexpr Duration time_to_finish = 1h;

// An overflow worker that is killed is noticed only by its silence.
Duration choose_node_timeout(Environment& env) {
  return env.one_of(std::array<Duration, 4>{20s, 20s, 45s, env.features().overflow ? Duration{45s} : Duration{24h}});
}

class Simulation {
 public:
  Simulation(std::uint32_t seed, Masters masters, Disk& disk, Coverage& coverage, bool traces)
      : env_(seed, masters, coverage, traces), master_(disk, env_, network_, checker_) {}

  void run() {
    set_up();
    env_.start_faults();
    const Time death = env_.one_in(5) && node_timeout_ < time_to_finish ? env_.within(fault_period) : Time{};
    for (const Time end = env_.now() + fault_period; env_.now() < end; run_tick()) {
      if (env_.now() == death) {
        nodes_[own_nodes - 1].die_for_good();
      }
      if (env_.features().restore) {
        back_up_and_restore();
      }
      if (env_.happens(Incident::forbidden_request)) {
        try_forbidden_request(env_, misused_keys_, plans_, clients_, master_);
      }
      if (env_.happens(Incident::user_action) && env_.one_in(4)) {
        administer();
      }
      if (failovers_.changes_site()) {
        clients_.ask_at_master(root_uid, site());
      }
      if (env_.features().bookings && env_.one_in(60)) {
        book();
      }
      users_.run_tick();
    }
    env_.stop_faults();
    env_.trace("the faults stop");
    failovers_.rehearse([this] {
      users_.run_tick();
      run_tick();
    });
    finish_work();
    check_jobs();
    check_nodes();
  }

 private:
  void run_tick() {
    env_.advance_clock();
    for (SimulatedNode& node : nodes_) {
      node.run_tick();
    }
    steps_.run_tick();
    allocations_.run_tick();
    deliver_packets();
    retention_.run_tick();
    failovers_.run_tick();
    master_.run_tick();
    for (const Party host : master_hosts) {
      if (master_.host(host).take_death()) {
        std::ranges::for_each(nodes_, [&](SimulatedNode& node) { node.notice_master_gone(host); });
      }
    }
    outer_scheduler_.run_tick();
    power_switch_.run_tick();
    deliver_packets();
    clients_.deliver_replies();
  }

  void deliver_packets() {
    while (const auto packet = network_.take_due()) {
      if (const auto* message = std::get_if<link::Up>(&packet->message)) {
        master_.host(packet->host).from_worker(packet->address, packet->key, *message);
      } else if (const auto node = std::ranges::find(nodes_, packet->address, &SimulatedNode::address);
                 node != nodes_.end()) {
        node->receive(packet->host, std::get<link::Down>(packet->message));
      } else {
        outer_scheduler_.receive(packet->address, std::get<link::Down>(packet->message));
      }
    }
  }

  // As root, until the master answers.
  template <class Request>
  Request::Reply ask(const Request& request) {
    std::optional<api::Response> answer;
    std::optional<Clients::Id> connection;
    while (!answer) {
      if (!clients_.is_open(connection)) {
        connection = clients_.connect(nullptr, root_uid, [&](const api::Response& response) { answer = response; });
        if (connection) {
          clients_.send(*connection, request);
        }
      }
      run_tick();
    }
    clients_.close(*connection);
    if (const auto* error = std::get_if<Error>(&answer->body)) {
      throw std::logic_error{error->line()};
    }
    return std::get<typename Request::Reply>(answer->body);
  }

  api::ApplySite site() {
    std::string text = fmt::format("node_timeout = '{}'\nkill_grace = '{}s'\nresources = {{ licence = {} }}\n",
                                   format_duration(node_timeout_), 5 + env_.below(5), licences);
    text += fmt::format("requeue_on_silence = {}\nhooks.fence = '{}'\n", env_.features().requeue_on_silence,
                        env_.features().fence ? "cut-power" : "");
    if (env_.features().suspension) {
      text += "tiers = [{ name = 'spare', yields_by = 'suspend' }]\n";
    }
    if (const auto keep = env_.features().keep_finished) {
      text += fmt::format("keep_finished = '{}'\n", format_duration(*keep));
    }
    text += failovers_.site_entry();
    return {.text = env_.features().overflow ? text + outer_scheduler_.site_entry() : text};
  }

  void set_up() {
    const api::ApplySite first_site = site();
    env_.trace("the site file is:\n{}", first_site.text);
    ask(first_site);
    misused_keys_ = {.revoked_token = key_of_token(ask(api::IssueToken{}).token), .removed_node = digest("removed")};
    for (const std::string name : {"removed", "g1", "g2", "n1", "n2"}) {
      checker_.add_node(name, name);
      master_.from_worker(name, misused_keys_.revoked_token, {.body = link::Join{.node = name, .key = digest(name)}});
      if (name != "removed") {
        nodes_.emplace_back(
            SimulatedNode::Description{.name = name, .address = name, .cards = name.starts_with('g') ? 2U : 0U}, env_,
            network_, checker_);
      }
    }
    ask(api::RemoveNodes{.nodes = {"removed"}});
    misused_keys_.live_token = key_of_token(ask(api::IssueToken{}).token);
    misused_keys_.expired_token = key_of_token(ask(api::IssueToken{.lifetime = 1s}).token);
    while (ask(api::ListNodes{}).nodes.size() < nodes_.size()) {
    }
    run_tick();
    if (env_.features().keep_finished && env_.one_in(4)) {
      finish_a_large_job();
    }
    plans_ = plan_jobs(env_, fault_period);
    for (PlannedJob& plan : plans_) {
      if (plan.is_allocation()) {
        allocations_.add(plan);
      }
    }
  }

  // Cancelled tasks each get a row if they lie far apart.
  void finish_a_large_job() {
    const JobRequest job{.name = "large",
                         .demand = {.parts = {Part{}}},
                         .array = parse_array("1-300000").value(),
                         .hold = true,
                         .launch = {.program = Program::command, .arguments = {"work"}, .directory = "/"}};
    const JobId id = ask(api::Submit{.submission = {.jobs = {job}}}).ids.at(0);
    api::Control cancel;
    for (std::uint64_t offset = 1; offset < 300'000; offset += 300) {
      cancel.jobs.push_back({id + offset});
    }
    cancel.jobs.push_back({id});
    ask(cancel);
    retention_.watch_large_job({id + 1});
  }

  void administer() {
    const std::string& node = clients_.any_own_node().name();
    clients_.ask_at_master(root_uid, env_.one_of(std::array<Clients::RequestBody, 3>{
                                         api::Drain{.nodes = {node}}, api::Resume{.nodes = {node}}, site()}));
  }

  void book() {
    const Time start = env_.within(20s);
    Window booking{.start = start,
                   .end = start + 40s,
                   .name = fmt::format("b{}", ++bookings_),
                   .users = {fmt::format("user{}", amy)}};
    if (env_.one_in(2)) {
      booking.nodes = {clients_.any_own_node().name()};
    } else {
      booking.amount.cpus = {1 + env_.below(6)};
    }
    clients_.ask_at_master(root_uid, api::AddBooking{booking}, [this](const api::Response& answer) {
      if (const auto* booked = std::get_if<api::Booked>(&answer.body)) {
        checker_.on_booked(booked->booking);
      }
    });
  }

  void back_up_and_restore() {
    backup_client_.run_tick();
    const Backup* backup = backup_client_.backup();
    if (backup == nullptr || !env_.one_in(was_restored_ ? 400 : ticks_until_restore_)) {
      return;
    }
    const bool later_store_is_lost = env_.one_in(2);
    if (std::exchange(was_restored_, true)) {
      env_.count("restored again");
    }
    if (later_store_is_lost) {
      env_.count("restore with the later store lost");
    }
    master_.restore(backup->file, later_store_is_lost);
    clients_.break_all();
    checker_.on_restore(backup->began);
    users_.on_restore(backup->plans);
    steps_.on_restore(backup->began);
    allocations_.on_restore();
    retention_.on_restore();
  }

  void finish_work() {
    ask(api::Resume{.nodes = {"g1", "g2", "n1", "n2"}});
    // A request that was delayed may still bring a finished job back.
    const Time soonest = env_.now() + Network::longest_delay;
    for (const Time too_late = env_.now() + time_to_finish; env_.now() < soonest || !is_idle(); run_tick()) {
      if (env_.now() >= too_late) {
        report_unfinished_work();
      }
      users_.run_tick();
    }
  }

  bool is_idle() {
    const auto are_others_idle = [&] {
      return users_.are_answered() && std::ranges::all_of(nodes_, &SimulatedNode::is_clean) && !steps_.unfinished() &&
             !outer_scheduler_.unfinished();
    };
    return are_others_idle() && ask(api::ListJobs{}).jobs.empty() && are_others_idle();
  }

  [[noreturn]] void report_unfinished_work() {
    std::string left;
    for (const JobView& job : ask(api::ListJobs{}).jobs) {
      const TaskView& task = job.tasks.at(0);
      left += fmt::format("; job {} is {} ({})", job.job.id, name_of(task.state), task.reason);
    }
    const auto step = steps_.unfinished();
    require(!step, steps_follow_their_client, "{}{}", step.value_or(""), left);
    for (const Checker::KnownRun* run : checker_.live_runs()) {
      require(!run->plan->is_allocation(), steps_follow_their_client, "allocation {} outlives its client{}",
              run->run.job, left);
    }
    const auto worker = outer_scheduler_.unfinished();
    require(!worker, overflow_keeps_its_limits, "{}{}", worker.value_or(""), left);
    throw BrokenPromise{"the work does not finish after the faults" + left};
  }

  std::map<std::string, JobView> list_finished_jobs() {
    std::map<std::string, JobView> jobs;
    for (const JobView& job : ask(api::ListJobs{.finished_since = Time{}}).jobs) {
      require(jobs.emplace(job.job.request.name, job).second, printed_id_is_on_disk,
              "a repeated submission made job {}", job.job.id);
    }
    return jobs;
  }

  // Returns the jobs as they were last listed.
  std::map<std::string, JobView> wait_until_pruned(Duration keep) {
    const Time too_late = env_.now() + keep + 1min;
    while (!retention_.are_all_pruned() || master_.incarnation() == 0 || master_.count_rows_of_jobs() > 0) {
      require(env_.now() < too_late, retention_prunes_only_the_old, "rows of old jobs are never pruned");
      run_tick();
    }
    env_.count("usage checked after pruning");
    return retention_.last_views();
  }

  void check_jobs() {
    const auto keep = env_.features().keep_finished;
    const auto jobs = keep ? wait_until_pruned(*keep) : list_finished_jobs();
    for (const PlannedJob& plan : plans_) {
      const auto job = jobs.find(plan.job().name);
      require((job != jobs.end()) == plan.id.has_value(), printed_id_is_on_disk, "job '{}' is not as its user was told",
              plan.job().name);
      if (plan.id) {
        checker_.check(plan, job->second);
      }
    }
    for (const Uid user : {amy, bob}) {
      const api::UsagePage page = ask(api::ReadUsage{
          .since = Environment::epoch, .until = Environment::epoch + 24h, .users = {fmt::format("user{}", user)}});
      checker_.check_usage(user, page.rows.empty() ? UsageSum{} : page.rows.front().usage);
    }
  }

  void check_nodes() {
    const api::NodeList list = ask(api::ListNodes{});
    require(list.free_counted == list.counted, nothing_handed_out_twice, "a licence has leaked");
    require(list.nodes.size() >= own_nodes, nothing_silently_dropped, "a node is no longer listed");
    require(list.nodes.size() == own_nodes, overflow_keeps_its_limits, "a worker that has left is still listed");
    for (const NodeView& node : list.nodes) {
      require(node.tasks.empty(), nothing_handed_out_twice, "a slot of {} has leaked", node.name);
      checker_.check(node);
    }
  }

  Environment env_;
  Duration node_timeout_ = choose_node_timeout(env_);
  std::vector<PlannedJob> plans_;
  Checker checker_{env_, plans_, node_timeout_};
  Network network_{env_};
  SimulatedMaster master_;
  Failovers failovers_{env_, network_, master_};
  Nodes nodes_;
  Clients clients_{env_, master_, nodes_};
  Users users_{env_, clients_, plans_, checker_};
  StepClients steps_{env_, clients_, nodes_, checker_};
  AllocationClients allocations_{env_, clients_, checker_, users_, steps_};
  OuterScheduler outer_scheduler_{env_, network_, checker_, master_, nodes_};
  PowerSwitch power_switch_{env_, master_, nodes_};
  RetentionChecker retention_{env_, clients_, master_, plans_};
  BackupClient backup_client_{env_, clients_, master_, plans_};
  MisusedKeys misused_keys_;
  // On average. Only a recent backup has steps that are still open.
  std::uint32_t ticks_until_restore_ = env_.one_in(2) ? 4 : 60;
  bool was_restored_ = false;
  std::uint32_t bookings_ = 0;
};

}  // namespace

void simulate(std::uint32_t seed, Masters masters, Disk& disk, Coverage& coverage, bool traces) {
  Simulation{seed, masters, disk, coverage, traces}.run();
}

}  // namespace allot::faults
