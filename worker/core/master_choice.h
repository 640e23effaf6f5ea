#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "worker/core/effects.h"

namespace allot::worker {

// Which of its connections a worker obeys. It stays connected to a master and its standby alike, and only a master
// answers. So it needs no timeout to leave one that hangs: the first answer with a later epoch decides.
class MasterChoice {
 public:
  enum class Verdict {
    ignore,
    obey,
    greet,  // its sender is followed from now on, and has no session yet
  };

  MasterChoice(KnownMasters known, std::vector<Effect>& effects) : known_(std::move(known)), effects_(effects) {}

  // These two return whether it is, or was, the one that is followed.
  bool on_connected(const std::string& endpoint);
  bool on_disconnected(const std::string& endpoint);
  Verdict on_message(const link::Down& message, const std::string& endpoint);
  // Any other that answers will do in its place.
  void on_unanswered();
  // Returns when it next wants calling.
  std::optional<Time> advance(Time now);

  [[nodiscard]] const Term& term() const { return known_.term; }
  // As in link::Inventory.
  [[nodiscard]] std::string master_host() const;
  [[nodiscard]] std::vector<std::string> connected() const { return {connected_.begin(), connected_.end()}; }

 private:
  void follow(const std::string& endpoint);
  void learn(const link::Down& message, const std::string& endpoint);

  KnownMasters known_;
  std::vector<Effect>& effects_;
  std::set<std::string> connected_;
  std::optional<std::string> followed_;
  bool has_answered_ = false;  // that one, as the master
  Time ask_at_;
};

}  // namespace allot::worker
