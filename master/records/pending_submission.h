#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "master/records/stored.h"

// Stored too, and read by every later release: see pending_submission.capnp.
namespace allot {

// Consecutive jobs that each have as many tasks.
struct AlikeJobs {
  std::uint32_t jobs = 0;
  std::uint32_t tasks_each = 0;
};

// A submission that comes in pieces, from its first until the last is in the queue. The pieces are stored beside it.
struct PendingSubmission {
  std::string key;  // its receipt's
  StoredJob model;  // what its jobs have in common
  std::string queue;
  std::uint32_t jobs = 0;  // in all
  std::uint32_t received = 0;
  std::uint32_t enqueued = 0;
  std::vector<AlikeJobs> sizes;  // of those received
  std::optional<JobId> next_id;  // from its acceptance on, after which it is never dropped
};

}  // namespace allot
