#pragma once

#include "master/records/records.h"
#include "master/scheduler/types/decisions.h"

namespace allot {

// Writes what the scheduler has decided to the store and the event log.
class JobRecorder {
 public:
  explicit JobRecorder(Records& records) : records_(records) {}

  void record(const Decisions& decided);
  // A job's progress may change many times in a turn, and is staged once, at its end.
  void record(const Unsaved& unsaved);

 private:
  // They are alike, and are logged as one.
  void record(std::span<const Ended> endings);

  Records& records_;
};

// In groups of tasks that one order has ended before they ran. Any other ending is a group of its own.
std::vector<std::span<const Ended>> alike_endings(std::span<const Ended> endings);

}  // namespace allot
