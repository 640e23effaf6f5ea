#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "master/records/pending_submission.h"
#include "master/store/tables.h"

namespace allot {

// Keeps the pieces of large submissions on disk until they are in the queue. Each outlives its client's connection
// and the master. One that is not accepted yet is dropped when its client has been silent for a while.
class PendingSubmissions {
 public:
  PendingSubmissions(Tables& tables, Time now);

  [[nodiscard]] const PendingSubmission* find(const std::string& key) const;
  // `begun` counts only if there is none of its key yet.
  void add_piece(PendingSubmission begun, const Submission& piece, Time now);
  // Gives all its jobs their ids, and moves `next_id` past them.
  Receipt accept(const std::string& key, JobId& next_id);
  // The jobs of theirs that are accepted and not yet in the queue.
  [[nodiscard]] std::uint64_t promised_to(Uid owner) const;
  // Lets `revise` change each such job, of every owner, in anything but its number of tasks.
  void revise_promised(const std::function<void(JobRequest&)>& revise);

  struct Piece {
    StoredJob model;  // with the id of the first
    Submission submission;
    std::size_t jobs_in_batch = 0;
  };
  // The next piece that is due in the queue, of each accepted submission in turn. `enqueue` may complete the model.
  void take_piece(const std::function<void(Piece&)>& enqueue);

  void drop_abandoned(Time now);
  [[nodiscard]] std::optional<Time> wake_at() const;

 private:
  void save(const PendingSubmission& pending);
  void erase_rows_of(const std::string& key);

  Tables& tables_;
  std::map<std::string, PendingSubmission> pending_;
  std::map<std::string, Time> unaccepted_;  // when each was last added to
  std::deque<std::string> accepted_;
};

}  // namespace allot
