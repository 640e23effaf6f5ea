#pragma once

#include <string>

#include "client/library/client.h"
#include "common/system/stopwatch.h"
#include "common/text/json.h"
#include "master/web/guard.h"

namespace allot::web {

// Answers every request, from the page's files or by asking the master.
class Routes {
 public:
  Routes(Guard guard, ClusterDirectory directory) : guard_(std::move(guard)), client_(std::move(directory)) {}

  Reply answer(const Request& request, const Address& local);

 private:
  Result<Reply> route(const Request& request);
  Result<Json> overview();
  Result<Json> jobs(const Fields& query);
  Result<Json> why(const Fields& query);
  Result<Json> history(const Fields& query);

  Guard guard_;
  Client client_;
  Json overview_;
  Stopwatch overview_age_;
  Duration overview_good_for_{};
};

}  // namespace allot::web
