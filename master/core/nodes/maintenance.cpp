#include "master/core/nodes/maintenance.h"

#include <algorithm>

#include "common/text/host_list.h"
#include "common/text/units.h"
#include "master/core/effects/mail.h"

namespace allot {

Maintenance::Maintenance(Records& records, Scheduler& scheduler, Outbox& outbox, Time now)
    : records_(records), scheduler_(scheduler), outbox_(outbox), windows_(records.all<Window>()) {
  changed(now);
}

Window Maintenance::add(Window window, Time now) {
  auto counters = records_.setting<Counters>();
  window.id = counters.next_window++;
  records_.save(counters);
  records_.save(window);
  note(EventKind::window_added, window, now);
  announce(window, mail_of_maintenance(scheduler_.site(), window),
           {.event = "maintenance_added", .text = window.notice()});
  windows_.push_back(window);
  changed(now);
  return window;
}

bool Maintenance::remove(std::uint32_t id, Time now) {
  const auto window = std::ranges::find(windows_, id, &Window::id);
  if (window == windows_.end()) {
    return false;
  }
  forget(*window, EventKind::window_removed, now);
  announce(*window, mail_of_maintenance_called_off(scheduler_.site(), *window),
           {.event = "maintenance_removed", .text = "This no longer holds: " + window->notice()});
  windows_.erase(window);
  changed(now);
  return true;
}

void Maintenance::replace(const Window& window, Time now) {
  *std::ranges::find(windows_, window.id, &Window::id) = window;
  records_.save(window);
  changed(now);
}

const Window* Maintenance::reclaim_of(const std::string& node, bool while_present) const {
  const auto found = std::ranges::find_if(windows_, [&](const Window& window) {
    return window.reclaims && window.while_present == while_present && window.covers(node);
  });
  return found == windows_.end() ? nullptr : &*found;
}

void Maintenance::note(EventKind kind, const Window& window, Time now) {
  records_.log({.time = now, .kind = kind, .node = compress_hosts(window.nodes), .detail = window.notice()});
}

void Maintenance::note_beginning(const Window& window, Time now) {
  if (auto counters = records_.setting<Counters>(); std::ranges::count(counters.begun_windows, window.id) == 0) {
    counters.begun_windows.push_back(window.id);
    records_.save(counters);
    note(EventKind::window_began, window, now);
  }
}

void Maintenance::forget(const Window& window, EventKind why, Time now) {
  auto counters = records_.setting<Counters>();
  std::erase(counters.begun_windows, window.id);
  records_.save(counters);
  records_.erase(window);
  note(why, window, now);
}

std::vector<Window> Maintenance::of_kind(bool booking) const {
  std::vector<Window> some;
  std::ranges::copy_if(windows_, std::back_inserter(some),
                       [&](const Window& window) { return window.is_booking() == booking; });
  return some;
}

void Maintenance::announce(const Window& window, Mail mail, Alert alert) {
  if (window.is_booking()) {
    return;
  }
  outbox_.alerts.push_back(std::move(alert));
  if (!mail.to.empty()) {
    outbox_.mail.push_back(std::move(mail));
  }
}

void Maintenance::changed(Time now) {
  std::ranges::sort(windows_, {}, &Window::start);
  scheduler_.set_windows(windows_, now);
  next_change_ = now;
}

void Maintenance::advance(Time now) {
  if (!next_change_ || now < *next_change_) {
    return;
  }
  bool any_ended = false;
  for (Window& window : windows_) {
    if (window.end > now) {
      continue;
    }
    any_ended = true;
    note_beginning(window, now);
    forget(window, EventKind::window_ended, now);
    if (window.weekly) {
      while (window.end <= now) {
        window.move_a_week_on();
      }
      records_.save(window);
    }
  }
  std::erase_if(windows_, [&](const Window& window) { return window.end <= now; });
  if (any_ended) {
    changed(now);
  }
  next_change_.reset();
  for (const Window& window : windows_) {
    if (window.start <= now) {
      note_beginning(window, now);
      const std::string why = window.reclaims       ? "yielded to the owners of " + window.nodes.front()
                              : window.is_booking() ? "yielded to the booking " + window.name
                                                    : "maintenance began: " + window.reason;
      scheduler_.stop_runs_in(window, {.ending = Ending::maintenance, .detail = why});
    }
    next_change_ = sooner(next_change_, window.start <= now ? window.end : window.start);
  }
}

}  // namespace allot
