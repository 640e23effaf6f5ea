#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/library/task_rows.h"
#include "client/output/spool.h"
#include "client/output/xml.h"
#include "common/options/option.h"

// What qstat shows unless -j is given.
namespace allot::gridengine {

// A node, as one queue has it.
struct QueueInstance {
  std::string name;  // "main@n1"
  const NodeView* node = nullptr;
};

struct OverviewStyle {
  bool xml = false;
  bool requests = false;        // -r
  bool each_node = false;       // -g t
  bool reasons = false;         // -explain
  bool hide_empty = false;      // -ne
  std::optional<Words> values;  // -F
};

// Takes rows in any order, and prints those that run, then those that wait, then those that have finished.
class Overview {
 public:
  // With `instances`, for -f, those that run are under their nodes.
  Overview(OverviewStyle style, std::optional<std::vector<QueueInstance>> instances);

  void add(const TaskRow& row);
  // Only once.
  void print();

 private:
  // The sections are numbered: each instance, or one for all that run, then these two.
  [[nodiscard]] std::size_t waiting_section() const { return filled_.size() - 2; }
  [[nodiscard]] std::size_t finished_section() const { return filled_.size() - 1; }

  enum class Place : char { heading, body, footer };
  void put(std::size_t section, Place place, const std::function<void()>& print_it);
  void add_job(std::size_t section, const TaskRow& row, Cpus slots);
  void add_instances(XmlWriter* xml);

  OverviewStyle style_;
  std::optional<std::vector<QueueInstance>> instances_;
  std::map<std::string, std::size_t> sections_;  // by the names of instances
  std::vector<bool> filled_;                     // whether a section has jobs
  Spool text_;
};

// qstat -j
void print_details(const JobView& job);
void write_details_element(XmlWriter& xml, const JobView& job);

}  // namespace allot::gridengine
