#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "common/model/ids.h"
#include "common/model/standby.h"
#include "master/store/tables.h"

namespace allot {

// The workers that are connected to a daemon that is not the master. They get no session until it is.
class WaitingWorkers {
 public:
  struct Greeting {
    std::string address;
    std::string frame;
  };

  struct Heard {
    Term term;  // that a node tells of
    bool wants_to_join = false;
  };

  explicit WaitingWorkers(Uid master_uid) : master_uid_(master_uid) {}

  [[nodiscard]] bool admits(Tables& tables, const std::string& key, Time now);
  Heard on_frame(const std::string& address, const std::string& key, std::string_view frame);
  void on_gone(const std::string& address);
  // The latest of each, by key.
  std::map<std::string, Greeting> take_greetings();

 private:
  Uid master_uid_;
  std::set<std::string> admitted_keys_;
  std::set<std::string> witness_keys_;  // not of a user's own worker, whose word could prevent a takeover
  Time read_again_at_;
  std::map<std::string, Greeting> greetings_;
};

}  // namespace allot
