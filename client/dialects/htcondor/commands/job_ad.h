#pragma once

#include <string>

#include "client/dialects/htcondor/commands/ad_printer.h"
#include "client/library/task_rows.h"

// A task of any dialect as HTCondor would show it. Its cluster is its submission, and its proc its place in that.
namespace allot::htcondor {

// It refers to the row.
ListedAd job_ad(const TaskRow& row);

// "12.3"
std::string proc_id(const TaskRow& row);
// "   12.3  ", as tables have it.
std::string aligned_proc_id(const TaskRow& row);
// I, R, X, C or H.
char status_letter(const TaskRow& row);
// The program's name and its arguments.
std::string command_summary(const TaskRow& row);
// "slot1_15@n1"
std::string dynamic_slot(JobId task, std::string_view node);

}  // namespace allot::htcondor
