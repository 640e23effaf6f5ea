#pragma once

#include <deque>

#include "common/system/children.h"
#include "master/server/core/outbox.h"

namespace allot {

// Hands mail to sendmail in the background, so that a slow one never stalls the master. Mail is not stored: what is
// still queued when the master stops is lost.
class Mailer {
 public:
  explicit Mailer(EventLoop& loop) : deliveries_(loop) {}

  void post(Mail mail);

 private:
  void deliver_queued();

  std::deque<Mail> queue_;
  Children deliveries_;
};

}  // namespace allot
