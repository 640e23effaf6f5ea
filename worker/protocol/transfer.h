#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/model/job.h"
#include "common/model/run.h"

// What a supervisor and `allot-stream transfer` say to each other. That reads its order from standard input, and writes
// each report over the last, at the start of standard output.
namespace allot::worker {

struct TransferOrder {
  Job job;
  Run run;
  std::string node;
  std::string cluster_directory;
  std::string cache;  // the owner's
  bool has_begun = false;
  std::optional<Outcome> outcome;  // none: bring its files in. Else send its results back, and clear up
  Duration patience{};             // with a submit host that is away

  // Results come from there alone.
  [[nodiscard]] bool is_first_node() const { return run.placement.front().node == node; }
};

struct TransferReport {
  std::string activity;
  bool is_last = false;
  std::string failure;
  std::string remark;        // for the reason of a job that has succeeded
  bool is_needless = false;  // the node has the job's directory, and the transfer was only for one that has not
};

// Short enough for the journal.
inline std::string abridged(std::string_view text) {
  constexpr std::size_t half = 200;
  return text.size() <= 2 * half ? std::string{text}
                                 : fmt::format("{}...{}", text.substr(0, half), text.substr(text.size() - half));
}

inline std::string results_are_kept(const TransferOrder& order, std::string_view why) {
  return fmt::format("its results could not be delivered: {}; they are kept on {}: `allot fetch {}`", abridged(why),
                     order.node, order.job.task_name(order.run.id.task));
}

}  // namespace allot::worker
