#pragma once

#include "common/site/site.h"
#include "master/core/effects/host.h"
#include "master/core/effects/outbox.h"

namespace allot {

// Turns what admins should hear into few posts, and watches the master's disk for them.
class Alerts {
 public:
  Alerts(Host& host, Outbox& outbox) : host_(host), outbox_(outbox) {}

  // At the end of a turn, before the outbox's posts are stored.
  void advance(const Site& site, Time now);

 private:
  void check_disk(Time now);

  Host& host_;
  Outbox& outbox_;
  Time disk_checked_;
  Time disk_reported_;
};

}  // namespace allot
