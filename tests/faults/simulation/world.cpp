#include "tests/faults/simulation/world.h"

#include <algorithm>

#include "common/text/units.h"
#include "tests/faults/simulation/intruder.h"
#include "tests/faults/simulation/users.h"

namespace allot::faults {
namespace {

constexpr Duration storm_length = 3min;
constexpr Duration time_to_finish = 1h;

class World {
 public:
  World(std::uint32_t seed, Disk& disk, bool narrates)
      : storm_(seed, narrates), master_(disk, storm_, network_, referee_) {}

  void run() {
    set_up();
    storm_.begin();
    const Time death = storm_.one_in(5) && node_timeout_ < time_to_finish ? storm_.within(storm_length) : Time{};
    for (const Time calm = storm_.now() + storm_length; storm_.now() < calm; step()) {
      if (storm_.now() == death) {
        nodes_.back().die_for_good();
      }
      if (storm_.strikes(Mishap::intrusion)) {
        intrude(storm_, stolen_, wishes_, terminals_, master_);
      }
      if (storm_.strikes(Mishap::whim) && storm_.one_in(4)) {
        administer();
      }
      users_.live_a_tick();
    }
    storm_.end();
    storm_.narrate("the faults stop");
    finish();
  }

 private:
  void step() {
    storm_.pass_a_tick();
    for (SimulatedNode& node : nodes_) {
      node.live_a_tick();
    }
    deliver();
    if (master_.live_a_tick()) {
      std::ranges::for_each(nodes_, &SimulatedNode::notice_master_gone);
    }
    deliver();
    terminals_.hear_answers();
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
      terminals_.ask_at_master(root_uid, request, [&](const api::Response& response) { answer = response; });
      step();
    }
    if (const auto* error = std::get_if<Error>(&answer->body)) {
      throw std::logic_error{error->line()};
    }
    return std::get<typename Request::Reply>(answer->body);
  }

  api::ApplySite site() {
    return {.text = fmt::format("node_timeout = '{}'\nkill_grace = '{}s'\nresources = {{ licence = {} }}",
                                format_duration(node_timeout_), 5 + storm_.below(5), licences)};
  }

  void set_up() {
    ask(site());
    stolen_ = {.live_token = joining_key(ask(api::IssueToken{}).token),
               .expired_token = joining_key(ask(api::IssueToken{.lifetime = 1s}).token),
               .removed_node = digest("removed")};
    for (const std::string name : {"removed", "g1", "g2", "n1", "n2"}) {
      referee_.add_node(name, {});
      master_.from_worker(name, stolen_.live_token, {.body = link::Join{.node = name, .key = digest(name)}});
      if (name != "removed") {
        nodes_.emplace_back(name, name.starts_with('g') ? 2 : 0, storm_, network_, referee_);
      }
    }
    ask(api::RemoveNodes{.nodes = {"removed"}});
    while (ask(api::ListNodes{}).nodes.size() < nodes_.size()) {
    }
    step();
    wishes_ = make_wishes(storm_, storm_length);
  }

  void administer() {
    const std::string& node = nodes_[storm_.below(nodes_.size())].name();
    terminals_.ask_at_master(root_uid, storm_.one_of(std::array<Terminals::Question, 3>{
                                           api::Drain{.nodes = {node}}, api::Resume{.nodes = {node}}, site()}));
  }

  void finish() {
    ask(api::Resume{.nodes = {"g1", "g2", "n1", "n2"}});
    // A request that was delayed may still bring a finished job back.
    const Time soonest = storm_.now() + Network::longest_delay;
    for (const Time too_late = storm_.now() + time_to_finish; storm_.now() < soonest || !is_idle(); step()) {
      if (storm_.now() >= too_late) {
        complain_of_unfinished_work();
      }
      users_.live_a_tick();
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
    for (const Wish& wish : wishes_) {
      const auto job = jobs.find(wish.job().name);
      require((job != jobs.end()) == wish.id.has_value(), Promise::printed_id_is_on_disk,
              "job '{}' is not as its user was told", wish.job().name);
      if (wish.id) {
        referee_.check(wish, job->second);
      }
    }
    const api::NodeList list = ask(api::ListNodes{});
    require(list.free_counted == list.counted, Promise::nothing_handed_out_twice, "a licence has leaked");
    for (const NodeView& node : list.nodes) {
      require(node.tenants.empty(), Promise::nothing_handed_out_twice, "a slot of {} has leaked", node.name);
      referee_.check(node);
    }
  }

  Storm storm_;
  Duration node_timeout_ = storm_.one_of(std::array<Duration, 4>{20s, 20s, 45s, 24h});
  std::vector<Wish> wishes_;
  Referee referee_{storm_, wishes_, node_timeout_};
  Network network_{storm_};
  SimulatedMaster master_;
  std::deque<SimulatedNode> nodes_;
  Terminals terminals_{storm_, master_, nodes_};
  Users users_{storm_, terminals_, wishes_, referee_};
  StolenKeys stolen_;
};

}  // namespace

void simulate(std::uint32_t seed, Disk& disk, bool narrates) { World{seed, disk, narrates}.run(); }

}  // namespace allot::faults
