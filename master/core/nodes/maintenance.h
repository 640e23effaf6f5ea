#pragma once

#include <optional>
#include <vector>

#include "master/core/effects/outbox.h"
#include "master/records/records.h"
#include "master/scheduler/scheduler.h"

namespace allot {

// Maintenance windows: announces them, stops what still runs when one begins, and forgets them when they are over.
class Maintenance {
 public:
  Maintenance(Records& records, Scheduler& scheduler, Outbox& outbox, Time now);

  Window add(Window window, Time now);
  // False if there is no such window.
  bool remove(std::uint32_t id, Time now);

  void advance(Time now);
  [[nodiscard]] std::optional<Time> wake_at() const { return next_change_; }
  [[nodiscard]] const std::vector<Window>& windows() const { return windows_; }

 private:
  void changed(Time now);
  void note(EventKind kind, const Window& window, Time now);
  void note_beginning(const Window& window, Time now);
  void forget(const Window& window, EventKind why, Time now);
  void announce(Mail mail);

  Records& records_;
  Scheduler& scheduler_;
  Outbox& outbox_;
  std::vector<Window> windows_;  // by start
  std::optional<Time> next_change_;
};

}  // namespace allot
