#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tests/faults/simulation/clients.h"

namespace allot::faults {

struct Backup {
  std::string file;
  // What was true when it began.
  Time began;
  std::vector<PlannedJob> plans;
  StoreRows rows;
};

// Reads a backup slowly while the cluster works, and starts over until it has a whole one. Checks that this holds the
// store of one instant, and that anything less is refused.
class BackupClient {
 public:
  BackupClient(Environment& env, Clients& clients, SimulatedMaster& master, const std::vector<PlannedJob>& plans)
      : env_(env), clients_(clients), master_(master), plans_(plans), next_request_(env.within(100s)) {}

  // Before the master's tick.
  void run_tick();
  // Null until it is whole.
  [[nodiscard]] const Backup* backup() const { return is_whole_ ? &backup_ : nullptr; }

 private:
  void start_over();
  void on_piece(const api::BackupPiece& piece);

  Environment& env_;
  Clients& clients_;
  SimulatedMaster& master_;
  const std::vector<PlannedJob>& plans_;
  Time next_request_;
  std::optional<Clients::Id> connection_;
  Backup backup_;
  bool is_whole_ = false;
};

}  // namespace allot::faults
