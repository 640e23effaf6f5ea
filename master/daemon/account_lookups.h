#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/system/background_calls.h"
#include "common/system/stopwatch.h"
#include "master/core/effects/host.h"

namespace allot {

// Asks the account database away from the master's thread. See Host for what each method means.
class AccountLookups {
 public:
  explicit AccountLookups(EventLoop& loop);

  std::optional<Result<User>> user(Uid uid);
  void find_uids(std::vector<std::string> names, Host::UidsFound then);
  // At the start of a turn.
  void take_answers();

 private:
  struct Lookup {
    std::optional<Result<User>> answer;  // none: it is under way
    Stopwatch age;

    [[nodiscard]] bool is_stale() const;
  };

  std::map<Uid, Lookup> users_;
  Stopwatch since_sweep_;
  // Apart, so that no number of questions about others keeps a user from being recognised.
  BackgroundCalls by_uid_;
  BackgroundCalls by_name_;
};

}  // namespace allot
