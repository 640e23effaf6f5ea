#pragma once

#include <mutex>

#include "common/system/stopwatch.h"
#include "common/text/json.h"
#include "gateway/cluster_access.h"
#include "gateway/http/message.h"

namespace allot::gateway {

// The dashboard's read-only routes, and the page's files.
class Routes {
 public:
  explicit Routes(ClusterAccess& cluster) : cluster_(cluster) {}

  // One at a time, so that viewers cost the master little however many they are.
  Reply answer(const Request& request);

 private:
  struct RecentReply {
    Reply reply;
    Stopwatch age;
    Duration good_for{};
  };

  Result<Reply> route(const Request& request);
  ClusterAccess::Borrowed client() { return cluster_.borrow(""); }
  Result<Reply> from_overview(RecentReply& recent, Reply (*render)(const api::Overview&));
  Result<Json> jobs(const Fields& query);

  ClusterAccess& cluster_;
  std::mutex mutex_;
  RecentReply overview_;
  RecentReply metrics_;
};

}  // namespace allot::gateway
