// Uses every name in the C++ API of release 0.1.0, as a C++17 program of that time could. Never change it.

#include <allot/client.h>
#include <allot/embedded.h>

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <type_traits>

#define CHECK(...) check((__VA_ARGS__), #__VA_ARGS__)
#define MEMBER_IS(member, ...) static_assert(std::is_same_v<decltype(allot::member), __VA_ARGS__>)

namespace {

using namespace std::chrono_literals;
using allot::JobState;
using Kind = allot::Failure::Kind;
using Strings = std::vector<std::string>;
using TimePoint = std::chrono::system_clock::time_point;

static_assert(__cplusplus == 201703L);
static_assert(std::is_same_v<allot::v1::Cluster, allot::Cluster>);
static_assert(std::is_same_v<allot::JobStatus::TimePoint, TimePoint>);
static_assert(std::is_base_of_v<std::runtime_error, allot::Failure>);
static_assert(std::is_nothrow_move_constructible_v<allot::Cluster> &&
              std::is_nothrow_move_assignable_v<allot::Cluster>);
static_assert(std::is_default_constructible_v<allot::EmbeddedCluster>);

MEMBER_IS(JobSpec::nodes, std::uint32_t);
MEMBER_IS(JobSpec::tasks, std::uint32_t);
MEMBER_IS(JobSpec::cpus, std::uint32_t);
MEMBER_IS(JobSpec::memory_mb, std::int64_t);
MEMBER_IS(JobSpec::gpus, double);
MEMBER_IS(JobSpec::scratch_mb, std::int64_t);
MEMBER_IS(JobSpec::time_limit, std::chrono::seconds);
MEMBER_IS(JobStatus::cpus, std::int64_t);
MEMBER_IS(JobStatus::memory_mb, std::int64_t);
MEMBER_IS(JobStatus::gpus, double);
MEMBER_IS(JobStatus::exit_code, std::optional<int>);
MEMBER_IS(JobStatus::submit_time, TimePoint);
MEMBER_IS(JobStatus::start_time, std::optional<TimePoint>);
MEMBER_IS(JobStatus::end_time, std::optional<TimePoint>);
MEMBER_IS(NodeStatus::cpus, std::int64_t);
MEMBER_IS(NodeStatus::free_cpus, std::int64_t);
MEMBER_IS(NodeStatus::memory_mb, std::int64_t);
MEMBER_IS(NodeStatus::free_memory_mb, std::int64_t);
MEMBER_IS(NodeStatus::gpus, double);
MEMBER_IS(NodeStatus::free_gpus, double);
MEMBER_IS(ClusterEvent::position, std::uint64_t);
MEMBER_IS(ClusterEvent::time, TimePoint);
MEMBER_IS(ClusterEvent::attempt, std::optional<std::uint32_t>);
MEMBER_IS(ClusterEvent::exit_code, std::optional<int>);

constexpr const char* site = R"(
[[nodes]]
names = "n1"
features = ["fast"]
hardware = { cpus = 4, memory = "8G", gpus = 1, scratch = "1G" }

[fairshare.shares]
physics = 1
"physics/*" = 1
)";

void check(bool holds, const char* what) {
  if (!holds) {
    throw std::logic_error{std::string{"this no longer holds: "} + what};
  }
}

template <class Call>
bool fails_as(Kind kind, Call call) {
  try {
    call();
  } catch (const allot::Failure& failure) {
    return failure.kind() == kind && *failure.what() != '\0';
  }
  return false;
}

std::string first_line(const std::string& path) {
  std::string line;
  std::getline(std::ifstream{path}, line);
  return line;
}

allot::JobSpec shell_job(const std::string& script) {
  allot::JobSpec spec{{"sh", "-c", script}};
  spec.output = "/dev/null";
  return spec;
}

// Members are only added at the end, so a program may give them by position.
void check_the_order_of_members() {
  const allot::JobSpec spec{{"c"}, "n",   1,   2,   3,   4,   5,   6,  7s,   "o",
                            "r",   {"f"}, "q", "a", "d", "1", "2", {}, true, false};
  CHECK(spec.command == Strings{"c"} && spec.name == "n" && spec.nodes == 1 && spec.tasks == 2 && spec.cpus == 3);
  CHECK(spec.memory_mb == 4 && spec.gpus == 5 && spec.scratch_mb == 6 && spec.time_limit == 7s && spec.on == "o");
  CHECK(spec.array == "r" && spec.after == Strings{"f"} && spec.queue == "q" && spec.account == "a");
  CHECK(spec.directory == "d" && spec.output == "1" && spec.error == "2" && spec.hold && !spec.requeue);
  const allot::EmbeddedOptions options{"d", "s", "p"};
  CHECK(options.directory == "d" && options.site == "s" && options.programs == "p");
}

void check_the_defaults() {
  const allot::JobSpec spec;
  CHECK(spec.nodes == 0 && spec.tasks == 0 && spec.cpus == 1 && spec.time_limit == 0s && !spec.hold && spec.requeue);
  CHECK(allot::EmbeddedOptions{}.programs == ALLOT_PROGRAM_DIRECTORY);
}

void check_a_job_that_asks_for_everything(allot::Cluster& cluster, const std::string& directory) {
  allot::JobSpec spec = shell_job("echo $WORD; echo oops >&2; exit 3");
  spec.name = "all";
  spec.nodes = 1;
  spec.tasks = spec.cpus = 2;
  spec.memory_mb = spec.scratch_mb = 512;
  spec.gpus = 0.5;
  spec.time_limit = 1h;
  spec.on = "fast";
  spec.queue = "main";
  spec.account = "physics";
  spec.directory = directory;
  spec.output = "%x.out";
  spec.error = "%x.err";
  spec.environment = std::map<std::string, std::string>{{"WORD", "hello"}};
  const std::string id = cluster.submit(spec);
  CHECK(cluster.wait(id) == 3);
  CHECK(first_line(directory + "/all.out") == "hello" && first_line(directory + "/all.err") == "oops");

  const allot::JobStatus job = cluster.status(id).at(0);
  CHECK(job.id == id && job.name == "all" && !job.user.empty() && job.state == JobState::failed && !job.reason.empty());
  CHECK(job.nodes == Strings{"n1"} && job.cpus == 4 && job.memory_mb == 512 && job.gpus == 0.5 && job.exit_code == 3);
  CHECK(job.submit_time <= job.start_time && job.start_time <= job.end_time);

  std::vector<allot::ClusterEvent> events = cluster.events();
  while (events.at(0).exit_code != 3) {
    events = events.size() > 1 ? decltype(events){events.begin() + 1, events.end()}
                               : cluster.events(events.front().position, 60s);
  }
  const allot::ClusterEvent& end = events.front();
  CHECK(end.position > 0 && end.time >= job.submit_time && end.kind == "failed" && end.id == id && end.name == "all");
  CHECK(end.user == job.user && end.state == "failed" && end.attempt == 1U && end.nodes == job.nodes);
  CHECK(end.detail == job.reason);
}

void check_each_state(allot::Cluster& cluster) {
  const auto state_of = [&](const std::string& id) { return cluster.status(id).at(0).state; };
  allot::JobSpec array = shell_job("true");
  array.array = "1-2";
  array.hold = true;
  const std::string first = cluster.submit(array);
  allot::JobSpec endless = shell_job("exec sleep infinity");
  endless.after = {first};
  const std::string second = cluster.submit(endless);
  CHECK(cluster.status().size() == 3 && state_of(first + "_2") == JobState::held);
  CHECK(state_of(second) == JobState::pending && !cluster.why(second).empty() && !cluster.wait_for(second, 1ms));

  cluster.hold(second);
  cluster.release(first);
  CHECK(cluster.wait_for(first, 120s) && state_of(first + "_1") == JobState::completed);
  cluster.release(second);
  for (std::optional<std::uint64_t> seen; state_of(second) == JobState::pending;) {
    seen = cluster.events(seen, 120s).at(0).position;
  }
  CHECK(state_of(second) == JobState::running);
  cluster.cancel(second);
  CHECK(cluster.wait(second) != 0 && state_of(second) == JobState::cancelled);
}

void check_a_cluster() {
  allot::EmbeddedOptions options;
  options.site = site;
  const allot::EmbeddedCluster embedded{options};
  allot::Cluster cluster = embedded.connect();

  const allot::NodeStatus node = cluster.nodes().at(0);
  CHECK(node.name == "n1" && node.state == "idle" && node.features == Strings{"fast"});
  CHECK(node.cpus == 4 && node.free_cpus == 4 && node.memory_mb == 8192 && node.free_memory_mb == 8192);
  CHECK(node.gpus == 1 && node.free_gpus == 1);
  check_a_job_that_asks_for_everything(cluster, embedded.directory());

  ::setenv("ALLOT_DIR", embedded.directory().c_str(), 1);
  cluster = allot::Cluster{};
  check_each_state(cluster);

  CHECK(fails_as(Kind::refused, [&] { cluster.submit({}); }));
  CHECK(fails_as(Kind::not_found, [&] { cluster.status("999"); }));
  CHECK(fails_as(Kind::unavailable, [&] { allot::Cluster{embedded.directory() + "/none"}.nodes(); }));
  CHECK(fails_as(Kind::denied, [] { throw allot::Failure{Kind::denied, "no"}; }));
}

}  // namespace

int main() {
  try {
    check_the_order_of_members();
    check_the_defaults();
    check_a_cluster();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
  return 0;
}
