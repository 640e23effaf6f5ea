#pragma once

#include <functional>
#include <optional>
#include <string>

#include "tests/faults/simulation/simulated_master.h"

namespace allot::faults {

// What befalls a master, its standby and their etcd, and what their admin does about it.
class Failovers {
 public:
  Failovers(Environment& env, Network& network, SimulatedMaster& master);

  // For the site file. In some seeds it differs from call to call.
  std::string site_entry();
  // Whether the admin applies another now.
  bool changes_site() { return etcd_ == Etcd::sometimes && env_.one_in(40); }
  void run_tick();
  // Once the faults have stopped: the pair must get in sync, and then change roles and change back.
  void rehearse(const std::function<void()>& run_tick);

 private:
  enum class Etcd { never, always, sometimes };

  bool befalls(std::uint32_t ticks_between);
  void disturb(MasterHost& host);
  void disturb_network();
  void disturb_etcd();
  void wipe_if_replaced();
  void enrol_if_none();
  void promote_if_lost();
  void promote(MasterHost& host, bool force, std::function<void(bool succeeded)> then);
  void note_takeover();
  void await(std::string_view what, Duration patience, const std::function<bool()>& holds,
             const std::function<void()>& run_tick) const;
  [[nodiscard]] bool is_in_sync() const;
  MasterHost& leader() { return master_.host(master_.serving().party()); }
  MasterHost& follower() { return master_.host(other_host(master_.serving().party())); }

  Environment& env_;
  Network& network_;
  SimulatedMaster& master_;
  Etcd etcd_ = Etcd::never;
  std::uint32_t calm_ = 1;  // makes every fault so many times rarer
  std::uint32_t enrolments_ = 0;
  Time next_enrolment_;
  std::optional<Party> doomed_;  // its disk is wiped if the other host goes on without it in time
  Time doomed_until_;
  Party last_leader_ = Party::first;
  Time last_served_;
};

}  // namespace allot::faults
