#pragma once

#include <sys/types.h>

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/text/pattern.h"
#include "worker/host/identity.h"
#include "worker/launch/child.h"
#include "worker/launch/confinement.h"
#include "worker/launch/job_containers.h"
#include "worker/launch/workspace.h"
#include "worker/protocol/messages.h"

namespace allot::worker {

// Where a process runs, if its job or its step has a container.
enum class Side {
  host,
  host_with_entrance,  // $ALLOT_ENTER runs its arguments in the container
  container,
};

// A process to start inside a job.
struct ProcessPlan {
  const Context* context = nullptr;  // none: the job's own
  std::string directory;
  std::vector<std::string> arguments;  // the first is looked up on the context's PATH
  // Descriptors stay the caller's. Paths are patterns, relative to `directory`.
  std::array<Stream, 3> streams{"/dev/null", "/dev/null", ""};
  std::array<std::optional<StaleTimes>, 3> stale;  // of each stream's file; none: it is appended to
  std::vector<std::string> inputs;                 // patterns, of files that no output may be
  std::vector<int> more_descriptors;               // become 3, 4...
  bool terminal = false;                           // its stdin becomes its controlling terminal
  Labels values;                                   // for patterns, besides the job's: step, rank, local_rank
  Labels variables;                                // plain text, set over all others
  CpuSet cpus;                                     // some of the job's; empty: all of them
  std::vector<FileAppend> notes;
  const Cgroup* cgroup = nullptr;  // beneath the job's; none: the job's own
  Side side = Side::host;
  std::optional<Container> container;  // its step's own
};

// For ProcessPlan::inputs. Empty if the program is to be looked up on PATH.
std::string program_file(const std::vector<std::string>& arguments);

// A run's place on this node: its owner, files, variables and confinement. Every process of the job starts here.
// An error is the node's fault unless it is Fault::usage.
class JobEnvironment {
 public:
  JobEnvironment(const Assignment& assignment, std::string cluster_directory, Identity identity, Workspace& workspace,
                 Confinement confinement);
  // Makes its files and its TMPDIR.
  Result<> create_files();
  // False if there is something in it, which the caller must then remove with it.
  bool release_tmp_directory();

  [[nodiscard]] const Assignment& assignment() const { return assignment_; }
  [[nodiscard]] const Identity& identity() const { return identity_; }
  // Where its program starts.
  [[nodiscard]] const std::string& directory() const { return assignment_.order.job.request.launch.directory; }
  [[nodiscard]] const std::string& run_directory() const { return workspace_.path(); }
  [[nodiscard]] const std::string& tmp_directory() const { return tmp_directory_; }
  // Its owner's on this node, which is made on first use. See user_cache.h.
  [[nodiscard]] Result<std::string> cache_directory() const;
  [[nodiscard]] Confinement& confinement() { return confinement_; }
  [[nodiscard]] const JobContainers& containers() const { return containers_; }
  // ALLOT_*, TMPDIR and those that name its GPUs.
  [[nodiscard]] const Labels& variables() const { return variables_; }

  Result<std::string> expand(const std::string& pattern, const Labels& more_values = {});
  // Those of the job's notes that are due at its start, or with an outcome at its end.
  std::vector<FileAppend> notes_at(const std::optional<Outcome>& outcome);

  // Whether the job has a script or command, and this is the node for it.
  [[nodiscard]] bool runs_program() const;
  ProcessPlan program_plan();
  // The files that a process of this plan is to read, and so must not write.
  std::vector<std::string> inputs_of(const ProcessPlan& plan);

  // Never blocks. The process leads a session of its own; a failure to get as far as its program is in its outcome.
  Result<pid_t> start(const ProcessPlan& plan);
  // None if start() did not make this process.
  std::optional<Outcome> reaped(pid_t pid, int status);

 private:
  void name_variables(const std::string& node_file);
  PatternValues& pattern_context();
  Result<> expand_into(Labels& expanded, const Labels& patterns, const Labels& more_values);
  Result<> put_files(const Context& context, const Labels& more_values);
  Result<std::string> path_for(const ProcessPlan& plan, const std::string& pattern);
  bool is_being_written(const std::string& path);
  Result<std::vector<std::string>> environment_for(const ProcessPlan& plan);
  Result<ContainerFiles> open_container(Container container, const ProcessPlan& plan);
  // Leads the command into the plan's container, if it has one.
  Result<std::optional<ContainerFiles>> contain(Command& command, const ProcessPlan& plan);

  const Assignment& assignment_;
  std::string cluster_directory_;
  Identity identity_;
  Workspace& workspace_;
  Confinement confinement_;
  std::string tmp_directory_;
  std::string script_path_;
  Labels variables_;
  std::optional<PatternValues> pattern_values_;  // most short jobs never need them
  std::map<pid_t, Child> children_;
  JobContainers containers_;
  std::map<pid_t, ContainerFiles> entering_;  // those children that go through an entrance
  std::multiset<std::string> outputs_;        // the files that those write
};

}  // namespace allot::worker
