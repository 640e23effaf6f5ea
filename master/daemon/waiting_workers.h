#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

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

  [[nodiscard]] bool admits(Tables& tables, const std::string& key, Time now);
  Heard on_frame(const std::string& address, const std::string& key, std::string_view frame);
  void on_gone(const std::string& address);
  // The latest of each, by key.
  std::map<std::string, Greeting> take_greetings();

 private:
  std::set<std::string> node_keys_;
  std::set<std::string> token_keys_;
  Time read_again_at_;
  std::map<std::string, Greeting> greetings_;
};

}  // namespace allot
