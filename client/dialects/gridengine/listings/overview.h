#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/library/task_rows.h"
#include "common/options/option.h"

// What qstat shows unless -j is given.
namespace allot::gridengine {

// A node, as one queue has it.
struct QueueInstance {
  std::string name;  // "main@n1"
  const NodeView* node = nullptr;
  std::vector<std::pair<const TaskRow*, const Allotment*>> tasks;
};

struct Overview {
  std::vector<TaskRow> running;
  std::vector<TaskRow> waiting;                         // and after them, finished ones
  std::optional<std::vector<QueueInstance>> instances;  // with -f

  bool requests = false;        // -r
  bool each_node = false;       // -g t
  bool reasons = false;         // -explain
  std::optional<Words> values;  // -F
};

void print_overview(const Overview& overview);
void print_overview_xml(const Overview& overview);

// qstat -j
void print_details(const JobView& job);
void print_details_xml(const std::vector<JobView>& jobs);

}  // namespace allot::gridengine
