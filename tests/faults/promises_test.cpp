// The master's and the workers' real cores under lost, repeated and late messages, and crashes at any turn.
// ALLOT_SEEDS sets how many seeds run.

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <random>
#include <set>

#include <gmock/gmock.h>

#include "common/wire/codec.h"
#include "master/server/requests/master.h"
#include "tests/faults/memory_tables.h"
#include "tests/faults/simulated_node.h"
#include "tests/support/fake_host.h"

namespace allot {
namespace {

using namespace std::chrono_literals;

constexpr Duration tick = 500ms;
constexpr std::size_t job_count = 25;

// What a user asked for, and was told.
struct Wish {
  api::Submit request;
  int exit_code = 0;
  bool cancelled = false;
  std::optional<JobId> id;
};

class World {
 public:
  // Where nodes cannot be lost, nothing excuses a second attempt.
  World(unsigned seed, bool loses_nodes) : random_(seed), loses_nodes_(loses_nodes) {
    master_.emplace(tables_, host_, now_);
    master_->access();
    EXPECT_TRUE(master_->apply_site(loses_nodes ? "node_timeout = '20s'" : "node_timeout = '1d'", now_));
    const std::string token = joining_key(ask(api::IssueToken{}).token);
    for (const char* name : {"n1", "n2", "n3"}) {
      master_->on_worker_frame(name, token, encode(link::Up{.body = link::Join{.node = name, .key = digest(name)}}),
                               now_);
      nodes_.emplace_back(name, starts_).restart_worker(now_);
    }
    ask(api::ListNodes{});
    std::ranges::generate_n(std::back_inserter(wishes_), job_count, [this] { return make_wish(); });
  }

  void run() {
    for (const Time calm = now_ + 3min; now_ < calm;) {
      step();
    }
    stormy_ = false;
    for (const Time too_late = now_ + 30min; !is_done();) {
      ASSERT_LT(now_, too_late) << "the work never finished";
      step();
    }
    check_outcomes();
  }

 private:
  struct Packet {
    std::string node;
    std::variant<link::Up, link::Down> message;
  };

  bool by_chance(double probability) { return stormy_ && std::bernoulli_distribution{probability}(random_); }
  unsigned below(std::size_t bound) { return static_cast<unsigned>(random_() % bound); }

  Wish make_wish() {
    const std::uint32_t nodes = below(5) == 0 ? 2 : 1;
    Wish wish{.request = {.key = host_.random_bytes(16)}, .exit_code = static_cast<int>(below(3))};
    wish.request.submission.jobs = {
        {.demand =
             {.parts = {{.tasks = nodes, .cpus_per_task = Cpus{1 + below(4)}, .min_nodes = nodes, .max_nodes = nodes}}},
         .requeue = below(3) > 0,
         .launch = {.program = Program::command,
                    .arguments = {std::to_string(below(30)), std::to_string(wish.exit_code)},
                    .directory = "/"}}};
    return wish;
  }

  void post(const Packet& packet) {
    if (now_ < cut_until_[packet.node] || by_chance(0.03)) {
      return;
    }
    in_flight_.emplace(now_ + (by_chance(0.03) ? tick * below(40) : Duration{}), packet);
    if (by_chance(0.03)) {
      in_flight_.emplace(now_ + (tick * below(80)), packet);
    }
  }

  void strike(SimulatedNode& node) {
    if (by_chance(0.01)) {
      node.kill_worker();
    } else if (loses_nodes_ && by_chance(0.002)) {
      node.reboot(now_);
    } else if (!node.has_worker() && below(6) == 0) {
      node.restart_worker(now_);
    } else if (by_chance(0.004)) {
      cut_until_[node.name()] = now_ + (tick * below(100));
    }
  }

  void deliver(const Packet& packet) {
    if (const auto* order = std::get_if<link::Down>(&packet.message)) {
      std::ranges::find(nodes_, packet.node, &SimulatedNode::name)->receive(*order, now_);
    } else {
      master_->on_worker_frame(packet.node, digest(packet.node), encode(std::get<link::Up>(packet.message)), now_);
    }
  }

  // A user repeats a submission until it is answered, and now and then cancels one.
  void act_as_user() {
    const std::size_t index = below(wishes_.size());
    Wish& wish = wishes_[index];
    if (!wish.id) {
      master_->on_client_frame(ConnectionId{index}, Uid{1000}, Gid{100}, encode(api::Request{.body = wish.request}),
                               now_);
    } else if (by_chance(0.01)) {
      wish.cancelled = true;
      master_->on_client_frame({}, root_uid, {}, encode(api::Request{.body = api::Control{.jobs = {{*wish.id}}}}),
                               now_);
    }
  }

  // The master may die before its commit, or between that and its sending.
  Outbox finish_turn() {
    Outbox outbox = master_->conclude(now_);
    const bool dies = by_chance(0.015);
    if (!dies || below(2) == 0) {
      tables_.commit();
    }
    if (dies) {
      tables_.crash();
      master_.emplace(tables_, host_, now_);
      return {};
    }
    for (const auto& [address, message] : outbox.orders) {
      post({address, message});
    }
    return outbox;
  }

  void step() {
    now_ += tick;
    for (SimulatedNode& node : nodes_) {
      strike(node);
      for (link::Up& message : node.advance(now_)) {
        post({node.name(), std::move(message)});
      }
      EXPECT_LE(node.cpus_in_use(), SimulatedNode::cpus);
    }
    while (!in_flight_.empty() && in_flight_.begin()->first <= now_) {
      deliver(in_flight_.extract(in_flight_.begin()).mapped());
    }
    act_as_user();
    for (const auto& [connection, response] : finish_turn().replies) {
      if (const auto* submitted = std::get_if<api::Submitted>(&response.body)) {
        wishes_.at(std::to_underlying(connection)).id = submitted->ids.at(0);
      }
    }
  }

  template <class Request>
  Request::Reply ask(const Request& request) {
    const bool was_stormy = std::exchange(stormy_, false);
    master_->on_client_frame({}, root_uid, {}, encode(api::Request{.body = request}), now_);
    auto reply = std::get<typename Request::Reply>(finish_turn().replies.at(0).response.body);
    stormy_ = was_stormy;
    return reply;
  }

  bool is_done() {
    return std::ranges::all_of(wishes_, [](const Wish& wish) { return wish.id.has_value(); }) &&
           std::ranges::all_of(nodes_, &SimulatedNode::is_clean) && ask(api::ListJobs{}).jobs.empty();
  }

  void check_outcome(const Wish& wish) {
    SCOPED_TRACE(fmt::format("job {}", *wish.id));
    const TaskView task = ask(api::ListJobs{.jobs = {{*wish.id}}}).jobs.at(0).tasks.at(0);
    const bool may_requeue = wish.request.submission.jobs.front().requeue;
    if (!may_requeue || !loses_nodes_) {
      EXPECT_LE(std::ranges::count(starts_, *wish.id, &RunId::task), 1);
    }
    const Ending ending = task.outcome->ending;
    const bool excused =
        ending == Ending::cancelled ? wish.cancelled : ending == Ending::node_lost && loses_nodes_ && !may_requeue;
    if (!excused) {
      EXPECT_EQ(task.outcome->exit_code, wish.exit_code) << task.reason;
      EXPECT_THAT(starts_, testing::Contains(task.run->id));
    }
  }

  void check_outcomes() {
    EXPECT_EQ(ask(api::ListJobs{.finished_since = Time{}}).jobs.size(), job_count) << "a job was lost or doubled";
    EXPECT_EQ((std::set<RunId>{starts_.begin(), starts_.end()}.size()), starts_.size()) << "an attempt started twice";
    for (const Wish& wish : wishes_) {
      check_outcome(wish);
    }
    for (const NodeView& node : ask(api::ListNodes{}).nodes) {
      EXPECT_EQ(node.free.cpus, SimulatedNode::cpus) << node.name << " leaked";
    }
  }

  std::mt19937 random_;
  bool loses_nodes_;
  bool stormy_ = true;
  Time now_{std::chrono::days{20'000}};
  FakeHost host_;
  MemoryTables tables_;
  std::optional<Master> master_;
  std::vector<RunId> starts_;
  std::deque<SimulatedNode> nodes_;
  std::map<std::string, Time> cut_until_;
  std::multimap<Time, Packet> in_flight_;
  std::vector<Wish> wishes_;
};

TEST(Promises, HoldThroughLossAndCrashes) {
  const char* wanted = std::getenv("ALLOT_SEEDS");
  const auto seeds = wanted == nullptr ? 100 : std::stoul(wanted);
  for (unsigned seed = 0; seed < seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    World{seed, seed % 3 > 0}.run();
  }
}

}  // namespace
}  // namespace allot
