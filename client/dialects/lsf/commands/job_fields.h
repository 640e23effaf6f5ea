#pragma once

#include <string>
#include <vector>

#include "client/dialects/lsf/commands/listing.h"
#include "client/library/task_rows.h"

namespace allot::lsf {

// What `bjobs -o` can print.
const std::vector<Field<TaskRow>>& job_fields();

std::string project_of(const TaskRow& row);
// "scan[3]"
std::string task_title(const TaskRow& row);
// "4*n1", "n2"
Words execution_hosts(const TaskRow& row);
// "Jan  5 08:00"
std::string short_time(Time time);
// The end of a line of `bjobs -W`, from SUBMIT_TIME on.
std::string accounting_cells(const TaskRow& row);
// `bjobs -l`
std::string long_description(const TaskRow& row);

}  // namespace allot::lsf
