#pragma once

#include "client/library/client.h"
#include "common/system/stopwatch.h"
#include "common/text/json.h"
#include "gateway/guard.h"
#include "gateway/http/server.h"

namespace allot::gateway {

// Answers every request, from the page's files or by asking the master.
class Routes {
 public:
  Routes(Guard guard, ClusterDirectory directory) : guard_(std::move(guard)), client_(std::move(directory)) {
    client_.patience().limit = std::chrono::seconds{10};  // all other viewers wait too
  }

  // It refers to this object.
  Service service();

 private:
  struct RecentReply {
    Reply reply;
    Stopwatch age;
    Duration good_for{};
  };

  Result<Reply> route(const Request& request);
  Result<Reply> from_overview(RecentReply& recent, Reply (*render)(const api::Overview&));
  Result<Json> jobs(const Fields& query);

  Guard guard_;
  Client client_;
  RecentReply overview_;
  RecentReply metrics_;
};

}  // namespace allot::gateway
