#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/model/error.h"
#include "common/model/launch.h"
#include "common/model/run.h"
#include "common/model/step.h"
#include "common/steps/messages.h"

namespace allot {

// Which tasks get this process's standard input. The others read /dev/null.
enum class Feed { all, one, none };

// Tasks to run inside a job, with this process in the foreground.
//
// Besides the job's values (common/text/pattern.h), a step's patterns have step, rank, local_rank, step_tasks,
// step_node_count, step_node_list, step_tasks_per_node ("4(x2),1"), step_node_rank, and for the task's node
// step_node_tasks, step_cpus and step_ranks ("4,5,6,7").
struct Step {
  StepRequest request;
  std::optional<Duration> longest_wait;  // for what other steps have
  std::vector<std::string> arguments;    // the first is looked up on the context's PATH
  std::string directory;                 // empty: the job's
  std::optional<Context> context;        // none: the job's own. Either way, each node adds the job's variables
  Labels variables;                      // patterns, set over all others
  bool on_host = false;                  // outside the job's container: for allot's own helpers

  // Patterns for files that each task opens on its node, relative to `directory`. Empty: this process's stream.
  std::string input;
  std::string output;
  std::string error;
  bool error_joins_output = false;  // in place of `error`
  bool append = false;

  Feed feed = Feed::all;
  std::uint32_t fed_rank = 0;  // with Feed::one
  bool label = false;          // "3: " before each line
  bool unbuffered = false;     // else lines of several tasks are kept whole
  bool terminal = false;       // rank 0 gets a terminal for all three streams, and alone gets the input

  bool offer_mpi = true;         // PMI-1 and PMIx
  bool mpi_for_one_task = true;  // else the MPI programs of a lone task start by themselves, as in a shell
  bool of_launcher = false;      // its one task is mpirun's daemon on that node
  bool kill_on_bad_exit = false;
  std::optional<Duration> time_limit;
  std::optional<Duration> wait_after_first_exit;  // then the other tasks are ended
  steps::Binding binding;
  std::optional<std::uint32_t> only_output_of;  // the rank whose output is printed
  std::optional<std::uint32_t> only_errors_of;
  std::function<void(const StepLayout&)> on_layout;
  std::function<bool(std::uint32_t rank, bool is_error, const std::string& bytes)> divert;  // true: it is not printed
  // In place of our own words, and then also for a lone task.
  std::function<std::string(std::uint32_t rank, const std::string& node, const Outcome&)> describe_failure;
  bool quiet = false;            // no line on stderr about tasks that fail
  bool outlives_reader = false;  // output that nobody reads any more is dropped, and does not end it
};

// The task that this process is part of, or whose allocation it runs in.
std::optional<JobId> enclosing_task();

// A step that behaves as its command would in this shell: the same directory, environment, umask and limits.
Result<Step> step_from_here(std::vector<std::string> arguments);

// The user's shell, as a command.
std::vector<std::string> interactive_shell();

// Runs it to its end, through any restart of a daemon. Signals are passed on, and what went wrong has been said on
// stderr. The outcome is that of whatever ended the step early, or else of the task with the highest shell_status().
Result<Outcome> run_step(JobId task, Step step);

}  // namespace allot
