#pragma once

#include <deque>
#include <optional>
#include <string>

#include "common/system/children.h"
#include "master/core/effects/outbox.h"

namespace allot {

// Hands mail to sendmail in the background, so that a slow one never stalls the master. Mail is not stored: what is
// still queued when the master stops is lost.
class Mailer {
 public:
  // `stand_in` is run in place of the system's sendmail, but not of one that the site file names.
  Mailer(EventLoop& loop, std::optional<std::string> stand_in) : stand_in_(std::move(stand_in)), deliveries_(loop) {}

  void post(Mail mail);

 private:
  void deliver_queued();

  std::optional<std::string> stand_in_;
  std::deque<Mail> queue_;
  Children deliveries_;
};

}  // namespace allot
