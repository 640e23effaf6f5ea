#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/protocol/channel.h"
#include "worker/core/effects.h"
#include "worker/core/master_choice.h"
#include "worker/core/node_health.h"
#include "worker/core/overflow_lease.h"
#include "worker/core/owner_presence.h"
#include "worker/core/run_table.h"

namespace allot::worker {

// Every decision of a worker that has joined. It has no I/O, clock or randomness: after any events, call advance()
// and carry out take_effects(), until that gives none.
class Core {
 public:
  struct Setup {
    std::string node;
    Uid uid{};
    std::string boot_id;
    std::uint64_t first_nonce = 0;  // different at each start
    // From the journal. One without an end has a supervisor, or on_abandoned() will follow.
    std::vector<RunRecord> records;
    std::vector<link::OlderRun> older;
    std::optional<OverflowLease> lease;  // of an overflow worker
    KnownMasters known;
  };

  explicit Core(Setup setup);
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;

  // A worker may have a connection to each of several endpoints.
  void on_connected(Time now, const std::string& endpoint = {});
  void on_disconnected(const std::string& endpoint = {});
  // Joined and Refused are the shell's business.
  void on_message(link::Down message, Time now, const std::string& endpoint = {});

  void on_hardware_detected(Machine machine, Time now);
  void on_health_checked(std::string failure, Time now);
  void on_probed(diagnostics::Probed probed);
  void on_cards_read(const CardStatus& status, Time now);
  void on_owners_looked_for(link::OwnerSign found, Time now);
  void on_use_found(std::string use) { send(link::UseFound{std::move(use)}); }
  [[nodiscard]] bool holds_cards() const { return runs_.holds_cards(); }

  void on_report(Report report, Time now);
  // The run has no supervisor and no process, and its end is not in the journal.
  void on_abandoned(RunId run, Outcome outcome, Time now);

  // False if there is no master to pass it to.
  bool on_client_frame(link::Relayed frame);
  void on_client_closed(std::uint64_t connection);

  // For a node that shuts down, or whose outer job ends: stops its jobs and tells the master, until has_left().
  void leave(Time now);
  [[nodiscard]] bool has_left() const { return has_left_; }

  // Returns when it next wants calling.
  std::optional<Time> advance(Time now);
  std::vector<Effect> take_effects() { return std::exchange(effects_, {}); }
  [[nodiscard]] bool has_effects() const { return !effects_.empty(); }

 private:
  enum class Session { none, awaiting_welcome, detecting_hardware, checking_health, open };
  using UpBody = decltype(link::Up::body);

  bool admit(const link::Down& message, Time now);
  void greet(Time now);
  void say_hello(Time now);
  void end_session();
  void open_session(Time now);
  bool send(UpBody body);
  [[nodiscard]] link::Health health() const;
  void tell_health();
  void bring_heartbeat_forward(Time time);

  void handle(link::Settings settings, Time now);
  void handle(link::StartRun order, Time now);
  void handle(const link::StopRun& order, Time now);
  void handle(const link::SetTimeLimit& order, Time now);
  void handle(const link::SetSuspended& order, Time now);
  void handle(const link::Forget& order, Time now);
  void handle(link::Recheck order, Time now);
  void handle(diagnostics::Probe probe, Time now);
  void handle(link::Dismissed order, Time now);
  void handle(link::Serve order, Time now);
  void handle(link::LookForUse order, Time /*now*/) { effects_.emplace_back(order); }
  void handle(link::Ping /*order*/, Time now) { bring_heartbeat_forward(now); }
  [[nodiscard]] bool can_give(const GpuShare& share) const;
  void pass_on(RunId run, Instruction instruction);

  void on_ended(const link::RunEnded& end, const std::optional<NodeFault>& fault, Time now);
  void start_trial(Time now);
  [[nodiscard]] Outcome reason_for_leaving() const;
  std::optional<Time> advance_lease(Time now);
  std::optional<Time> advance_shutdown(Time now);

  std::string node_;
  Uid uid_;
  std::string boot_id_;
  std::vector<Effect> effects_;
  MasterChoice choice_;
  RunTable runs_;
  std::vector<link::OlderRun> older_;
  NodeHealth health_;
  OwnerPresence presence_;
  link::Settings settings_;

  Session session_ = Session::none;
  std::optional<link::Channel> channel_;
  std::uint64_t nonce_;
  Duration hello_timeout_{};
  Time due_;  // of the next Hello, of the Inventory, or of the next Heartbeat
  Time heard_;
  bool had_long_silence_ = false;  // in this session

  std::vector<std::uint32_t> busy_cards_;
  GpuFault gpu_fault_;
  std::optional<Time> cards_read_at_;
  std::optional<link::Health> told_health_;
  std::optional<OverflowLease> lease_;
  std::optional<Time> leaving_since_;
  bool has_left_ = false;
};

}  // namespace allot::worker
