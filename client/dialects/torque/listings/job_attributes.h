#pragma once

#include <chrono>
#include <string>

#include "client/dialects/posix_batch.h"
#include "client/library/task_rows.h"

namespace allot::torque {

// Scripts wait for a job by asking until it is unknown, so finished jobs must leave the listing.
inline constexpr Duration keep_completed = std::chrono::minutes{5};

// One entry of qstat: a job, a task, or a whole array.
struct Entry {
  TaskRow row;  // of a whole array: one of its tasks
  bool whole_array = false;
  std::string_view server;
  Time now;
  char finished_letter = 'C';

  [[nodiscard]] State state() const { return whole_array ? row.listed->tally.state() : row.state(); }
  [[nodiscard]] bool has_run() const { return !whole_array && row.view->run.has_value(); }
  [[nodiscard]] std::string id() const;
  [[nodiscard]] std::string name() const;
  [[nodiscard]] char state_letter() const;
  // "n1/0-7+n2/0-7", or empty.
  [[nodiscard]] std::string exec_host() const;
  // Why it waits, or why it ended other than well.
  [[nodiscard]] std::string comment() const;
};

// What qstat -f shows. The members of a group are named as "Resource_List.walltime" is.
posix_batch::Fields attributes_of(const Entry& entry);

// "16gb"
std::string size_text(Megabytes size);
// "0-7" for eight cpus from 0.
std::string slots_text(std::int64_t first, Cpus cpus);

}  // namespace allot::torque
