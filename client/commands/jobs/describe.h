#pragma once

#include <string>

#include "client/library/attempts.h"
#include "client/library/task_rows.h"
#include "client/output/console.h"
#include "common/text/json.h"

// Jobs in words and in JSON, for the native commands.
namespace allot {

Colour colour_of(State state);
// "3 running, 90 pending, 7 completed"
std::string describe(const Tally& tally);
// "2 nodes, 8 tasks of 4 cpus, 16G a node, on 'avx2'"
std::string describe(const Demand& demand);

// Everything about a task, or about an array given its first row, a line each.
std::string details_text(const TaskRow& row, bool whole_array, const AttemptTotals& attempts, Time now,
                         const std::string& steps = {});

// What a submission asks for, as `allot submit --dry-run` prints it.
Json request_json(const Submission& submission);
std::string request_text(const Submission& submission);

}  // namespace allot
