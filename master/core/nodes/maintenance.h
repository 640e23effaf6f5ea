#pragma once

#include <optional>
#include <vector>

#include "master/core/effects/outbox.h"
#include "master/records/records.h"
#include "master/scheduler/scheduler.h"

namespace allot {

// Maintenance and bookings: stops what is in the way when one begins, and forgets it when it is over, or moves it a
// week on. Maintenance is announced.
class Maintenance {
 public:
  Maintenance(Records& records, Scheduler& scheduler, Outbox& outbox, Time now);

  Window add(Window window, Time now);
  // False if there is no such window.
  bool remove(std::uint32_t id, Time now);
  // The one of its id, with no event.
  void replace(const Window& window, Time now);

  void advance(Time now);
  [[nodiscard]] std::optional<Time> wake_at() const { return next_change_; }
  [[nodiscard]] const std::vector<Window>& all() const { return windows_; }
  [[nodiscard]] std::vector<Window> windows() const { return of_kind(false); }
  [[nodiscard]] std::vector<Window> bookings() const { return of_kind(true); }
  // Null if there is none. A node may have one by hand, and one while an owner is present.
  [[nodiscard]] const Window* reclaim_of(const std::string& node, bool while_present) const;

 private:
  [[nodiscard]] std::vector<Window> of_kind(bool booking) const;
  void changed(Time now);
  void note(EventKind kind, const Window& window, Time now);
  void note_beginning(const Window& window, Time now);
  void forget(const Window& window, EventKind why, Time now);
  void announce(const Window& window, Mail mail, Alert alert);

  Records& records_;
  Scheduler& scheduler_;
  Outbox& outbox_;
  std::vector<Window> windows_;  // by start
  std::optional<Time> next_change_;
};

}  // namespace allot
