#pragma once

#include <deque>
#include <list>
#include <optional>
#include <string>

#include "common/system/event_loop.h"
#include "common/system/process.h"
#include "master/server/core/outbox.h"

namespace allot {

// Hands mail to sendmail in the background, so that a slow one never stalls the master. Mail is not stored: what is
// still queued when the master stops is lost.
class Mailer {
 public:
  explicit Mailer(EventLoop& loop) : loop_(loop) {}

  void post(Mail mail);
  // Starts what can start, and ends what has taken too long.
  void advance(Time now);
  [[nodiscard]] std::optional<Time> wake_at() const;

 private:
  struct Delivery {
    Process sendmail;
    std::string to;
    Time deadline;
    EventLoop::Watch watch;
  };

  Result<> start(const Mail& mail, Time now);

  EventLoop& loop_;
  std::deque<Mail> queue_;
  std::list<Delivery> deliveries_;  // by deadline
};

}  // namespace allot
