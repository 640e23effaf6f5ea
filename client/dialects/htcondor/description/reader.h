#pragma once

#include <functional>
#include <optional>
#include <string>

#include "client/dialects/htcondor/description/macros.h"
#include "client/dialects/htcondor/description/queue.h"
#include "client/library/script.h"
#include "common/options/option.h"

namespace allot::htcondor {

// What the command line adds to a submit file.
struct Additions {
  Words before;                      // lines that the file overrides
  Words appended;                    // lines that override the file
  std::optional<std::string> queue;  // for a file that has no queue statement
};

using QueueHandler = std::function<Result<>(const QueueStatement& statement, const std::string& origin)>;

// Defines the macros in order, and calls `on_queue` at each queue statement.
Result<> read_description(const Script& script, const Additions& additions, Macros& macros, Words& warnings,
                          const QueueHandler& on_queue);

// It has nothing but a submit file's statements before its first queue statement.
bool is_submit_description(const Script& script);

}  // namespace allot::htcondor
