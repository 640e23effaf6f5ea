#include "tests/faults/simulation/simulation.h"

#include <algorithm>

#include "common/text/units.h"
#include "tests/faults/simulation/forbidden_requests.h"
#include "tests/faults/simulation/users.h"

namespace allot::faults {
namespace {

constexpr Duration fault_period = 3min;
constexpr Duration time_to_finish = 1h;

class Simulation {
 public:
  Simulation(std::uint32_t seed, Disk& disk, bool traces)
      : env_(seed, traces), master_(disk, env_, network_, checker_) {}

  void run() {
    set_up();
    env_.start_faults();
    const Time death = env_.one_in(5) && node_timeout_ < time_to_finish ? env_.within(fault_period) : Time{};
    for (const Time calm = env_.now() + fault_period; env_.now() < calm; step()) {
      if (env_.now() == death) {
        nodes_.back().die_for_good();
      }
      if (env_.happens(Incident::forbidden_request)) {
        try_forbidden_request(env_, misused_keys_, plans_, clients_, master_);
      }
      if (env_.happens(Incident::user_action) && env_.one_in(4)) {
        administer();
      }
      users_.run_tick();
    }
    env_.stop_faults();
    env_.trace("the faults stop");
    finish();
  }

 private:
  void step() {
    env_.advance_clock();
    for (SimulatedNode& node : nodes_) {
      node.run_tick();
    }
    deliver();
    if (master_.run_tick()) {
      std::ranges::for_each(nodes_, &SimulatedNode::notice_master_gone);
    }
    deliver();
    clients_.deliver_replies();
  }

  void deliver() {
    while (const auto packet = network_.take_due()) {
      if (const auto* message = std::get_if<link::Up>(&packet->message)) {
        master_.from_worker(packet->node, digest(packet->node), *message);
      } else if (const auto node = std::ranges::find(nodes_, packet->node, &SimulatedNode::name);
                 node != nodes_.end()) {
        node->receive(std::get<link::Down>(packet->message));
      }
    }
  }

  // As root, until the master answers.
  template <class Request>
  Request::Reply ask(const Request& request) {
    std::optional<api::Response> answer;
    while (!answer) {
      clients_.ask_at_master(root_uid, request, [&](const api::Response& response) { answer = response; });
      step();
    }
    if (const auto* error = std::get_if<Error>(&answer->body)) {
      throw std::logic_error{error->line()};
    }
    return std::get<typename Request::Reply>(answer->body);
  }

  api::ApplySite site() {
    return {.text = fmt::format("node_timeout = '{}'\nkill_grace = '{}s'\nresources = {{ licence = {} }}",
                                format_duration(node_timeout_), 5 + env_.below(5), licences)};
  }

  void set_up() {
    ask(site());
    misused_keys_ = {.live_token = joining_key(ask(api::IssueToken{}).token),
                     .expired_token = joining_key(ask(api::IssueToken{.lifetime = 1s}).token),
                     .removed_node = digest("removed")};
    for (const std::string name : {"removed", "g1", "g2", "n1", "n2"}) {
      checker_.add_node(name, {});
      master_.from_worker(name, misused_keys_.live_token, {.body = link::Join{.node = name, .key = digest(name)}});
      if (name != "removed") {
        nodes_.emplace_back(name, name.starts_with('g') ? 2 : 0, env_, network_, checker_);
      }
    }
    ask(api::RemoveNodes{.nodes = {"removed"}});
    while (ask(api::ListNodes{}).nodes.size() < nodes_.size()) {
    }
    step();
    plans_ = plan_jobs(env_, fault_period);
  }

  void administer() {
    const std::string& node = nodes_[env_.below(nodes_.size())].name();
    clients_.ask_at_master(root_uid, env_.one_of(std::array<Clients::RequestBody, 3>{
                                         api::Drain{.nodes = {node}}, api::Resume{.nodes = {node}}, site()}));
  }

  void finish() {
    ask(api::Resume{.nodes = {"g1", "g2", "n1", "n2"}});
    // A request that was delayed may still bring a finished job back.
    const Time soonest = env_.now() + Network::longest_delay;
    for (const Time too_late = env_.now() + time_to_finish; env_.now() < soonest || !is_idle(); step()) {
      if (env_.now() >= too_late) {
        complain_of_unfinished_work();
      }
      users_.run_tick();
    }
    check_outcomes();
  }

  bool is_idle() {
    return users_.are_answered() && std::ranges::all_of(nodes_, &SimulatedNode::is_clean) &&
           ask(api::ListJobs{}).jobs.empty();
  }

  [[noreturn]] void complain_of_unfinished_work() {
    std::string left;
    for (const JobView& job : ask(api::ListJobs{}).jobs) {
      const TaskView& task = job.tasks.at(0);
      left += fmt::format("; job {} is {} ({})", job.job.id, name_of(task.state), task.reason);
    }
    throw BrokenPromise{"the work does not finish after the faults" + left};
  }

  void check_outcomes() {
    std::map<std::string, JobView> jobs;
    for (const JobView& job : ask(api::ListJobs{.finished_since = Time{}}).jobs) {
      require(jobs.emplace(job.job.request.name, job).second, Promise::printed_id_is_on_disk,
              "a repeated submission made job {}", job.job.id);
    }
    for (const PlannedJob& plan : plans_) {
      const auto job = jobs.find(plan.job().name);
      require((job != jobs.end()) == plan.id.has_value(), Promise::printed_id_is_on_disk,
              "job '{}' is not as its user was told", plan.job().name);
      if (plan.id) {
        checker_.check(plan, job->second);
      }
    }
    const api::NodeList list = ask(api::ListNodes{});
    require(list.free_counted == list.counted, Promise::nothing_handed_out_twice, "a licence has leaked");
    for (const NodeView& node : list.nodes) {
      require(node.tenants.empty(), Promise::nothing_handed_out_twice, "a slot of {} has leaked", node.name);
      checker_.check(node);
    }
  }

  Environment env_;
  Duration node_timeout_ = env_.one_of(std::array<Duration, 4>{20s, 20s, 45s, 24h});
  std::vector<PlannedJob> plans_;
  Checker checker_{env_, plans_, node_timeout_};
  Network network_{env_};
  SimulatedMaster master_;
  std::deque<SimulatedNode> nodes_;
  Clients clients_{env_, master_, nodes_};
  Users users_{env_, clients_, plans_, checker_};
  MisusedKeys misused_keys_;
};

}  // namespace

void simulate(std::uint32_t seed, Disk& disk, bool traces) { Simulation{seed, disk, traces}.run(); }

}  // namespace allot::faults
