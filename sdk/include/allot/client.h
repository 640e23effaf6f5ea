#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

// allot for C++17 programs: link allot::client. Later releases only add to this, and at the end of each struct.
namespace allot {
inline namespace v1 {

// What every call throws. what() has the cause and, where there is one, the remedy.
class Failure : public std::runtime_error {
 public:
  enum class Kind { refused, not_found, denied, unavailable };

  Failure(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  [[nodiscard]] Kind kind() const noexcept { return kind_; }

 private:
  Kind kind_;
};

// Members mean what the options of `allot submit` do. The job gets this process's environment, umask and limits.
struct JobSpec {
  std::vector<std::string> command{};
  std::string name{};
  std::uint32_t nodes = 0;  // 0: as few as possible
  std::uint32_t tasks = 0;  // 0: one a node
  std::uint32_t cpus = 1;
  std::int64_t memory_mb = 0;
  double gpus = 0;
  std::int64_t scratch_mb = 0;
  std::chrono::seconds time_limit{};  // 0: the site's default
  std::string on{};                   // a selector
  std::string array{};                // "1-100%10"
  std::vector<std::string> after{};   // jobs that must succeed first
  std::string queue{};
  std::string account{};
  std::string directory{};
  std::string output{};
  std::string error{};
  std::map<std::string, std::string> environment{};  // set over this process's
  bool hold = false;
  bool requeue = true;
};

enum class JobState { pending, held, running, completed, failed, cancelled };

// A job, or one task of an array. Members are those of `allot status --json`.
struct JobStatus {
  using TimePoint = std::chrono::system_clock::time_point;

  std::string id;
  std::string name;
  std::string user;
  JobState state = JobState::pending;
  std::string reason;
  std::vector<std::string> nodes;
  std::int64_t cpus = 0;
  std::int64_t memory_mb = 0;
  double gpus = 0;
  std::optional<int> exit_code;
  TimePoint submit_time;
  std::optional<TimePoint> start_time;
  std::optional<TimePoint> end_time;
};

// Members are those of `allot nodes --json`.
struct NodeStatus {
  std::string name;
  std::string state;
  std::vector<std::string> features;
  std::int64_t cpus = 0;
  std::int64_t free_cpus = 0;
  std::int64_t memory_mb = 0;
  std::int64_t free_memory_mb = 0;
  double gpus = 0;
  double free_gpus = 0;
};

// A change of state. Members are those of `allot events --json`, where what is null is empty here.
struct ClusterEvent {
  std::uint64_t position = 0;
  std::chrono::system_clock::time_point time;
  std::string kind;
  std::string id;
  std::string name;
  std::string user;
  std::string state;
  std::optional<std::uint32_t> attempt;
  std::optional<int> exit_code;
  std::vector<std::string> nodes;
  std::string detail;
};

// A connection to a cluster, made on first use, that rides out a restart of the master. Give each thread its own.
// A `job` is named as on the command line: "12", "12_3", "12_[1-5]".
class Cluster {
 public:
  // The one that the commands would use.
  Cluster();
  explicit Cluster(const std::string& directory);
  Cluster(Cluster&& other) noexcept;
  Cluster& operator=(Cluster&& other) noexcept;
  ~Cluster();

  // Returns the job's id, once the job is on the master's disk.
  std::string submit(const JobSpec& spec);
  void cancel(const std::string& job);
  void hold(const std::string& job);
  void release(const std::string& job);

  // Returns what `allot wait` would exit with.
  int wait(const std::string& job);
  // False if the job is still active after that long.
  bool wait_for(const std::string& job, std::chrono::milliseconds timeout);

  // Of the active jobs, or of one in any state. There is an entry for each task.
  std::vector<JobStatus> status();
  std::vector<JobStatus> status(const std::string& job);
  // The first line of `allot why`.
  std::string why(const std::string& job);
  std::vector<NodeStatus> nodes();

  // The next few events after a position, or from the oldest that is kept. If there are none yet, it waits for them,
  // but no longer than `timeout`. A position that retention has passed is Failure::Kind::not_found.
  std::vector<ClusterEvent> events(std::optional<std::uint64_t> after = std::nullopt,
                                   std::chrono::milliseconds timeout = {});

 private:
  struct Connection;
  std::unique_ptr<Connection> connection_;
};

}  // namespace v1
}  // namespace allot
