#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/error.h"
#include "common/model/job.h"
#include "common/model/run.h"

// A pattern is text with placeholders for what is known only once a job starts.
//
//   {name}                 a value; an unknown name is an error
//   {name:4}               padded with zeros to four digits
//   {each LIST|SEP|BODY}   BODY for each item of the list, with SEP between; an item's values hide the outer ones
//   \{  \}  \|  \\         that character
namespace allot {

struct PatternValues {
  Labels values;
  struct Item {
    Labels values;
    std::uint64_t repeats = 1;
  };
  std::map<std::string, std::vector<Item>> lists;
};

// Refuses a result of more than 16 MB.
Result<std::string> expand_pattern(std::string_view pattern, const PatternValues& values);
// Checks its form only: which names are known depends on where it is expanded.
Result<> check_pattern(std::string_view pattern);
// The values that it uses outside lists. None if it is malformed.
std::set<std::string> names_in_pattern(std::string_view pattern);
// A pattern that expands to exactly `text`.
std::string pattern_literal(std::string_view text);

struct PercentCode {
  char letter;
  std::string_view pattern;  // "{task}"
};

// A file name with codes such as %j as a pattern. "%4j" pads with zeros, "%%" is '%', and an unknown code stays.
std::string pattern_from_percents(std::string_view text, std::span<const PercentCode> codes);

// The values that follow from the job and its placement, as seen from `node`:
//   job, task (its shown number), id ("12_3"), index (empty outside an array), batch, batch_index (task less batch),
//   attempt, restarts (attempt less 1), restarts_if_any (empty at first),
//   name, user, account, queue, submit_host, time_limit (seconds, or empty),
//   start_time and end_time (seconds since 1970; without a time limit, a year apart),
//   node, node_rank, and on this node: tasks, cpus, memory_mb, gpus (cards touched), gpus_if_any,
//   node_count, node_list (compressed), total_tasks, total_cpus, tasks_per_node and cpus_per_node ("4(x2),1").
// For a task with a demand of its own also own_cpus_per_task, and as it counts memory own_mb_per_cpu or own_mb_per_gpu.
// With Launch::names_parts also part_0_node_count, part_0_node_list and part_0_tasks_per_node, and so on for each part.
// The lists `node`, `task` and `cpu` have an item for each of those; every item has its node's values.
//
// The node adds pid (only as all of a variable), cluster, run_dir, tmp_dir, home, gpu_ids and the list `gpu` (node,
// gpu), own_allot (that program's path), and visible_gpus where it sets CUDA_VISIBLE_DEVICES; for a Note also now
// ("2027-01-05 08:00:00"), exit_code, signal and reason; for a step's task also step, rank and local_rank.
PatternValues pattern_values(const Job& job, const Run& run, std::string_view node);

// Whether one of these names has another value for every task of a submission.
bool names_a_task(const std::set<std::string>& names);

// "4(x2),1"
std::string run_lengths(const std::vector<std::int64_t>& counts);

}  // namespace allot
