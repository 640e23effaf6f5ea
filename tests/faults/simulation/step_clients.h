#pragma once

#include <deque>
#include <optional>
#include <string>

#include "tests/faults/simulation/held_connection.h"

namespace allot::faults {

// Clients that open steps in running jobs, as `srun` does, and the checks of what they and the steps' nodes get.
class StepClients {
 public:
  StepClients(Environment& env, Clients& clients, Nodes& nodes, const Checker& checker)
      : env_(env), clients_(clients), nodes_(nodes), checker_(checker) {}

  void run_tick();
  void on_restore(Time backup_began);

  // Whether a step of the task should end by itself, and has not yet on every node.
  [[nodiscard]] bool is_busy(JobId task) const;
  // Says what is still open, if anything is.
  [[nodiscard]] std::optional<std::string> unfinished() const;

 private:
  struct Client {
    std::size_t number = 0;
    const Checker::KnownRun* run = nullptr;
    HeldConnection connection;
    StepRequest request;
    bool stays_until_run_ends = false;
    Time leaves = Time::max();

    std::optional<StepLayout> layout;
    Time opened;
    bool saw_restore = false;
    bool missed_by_backup = false;
    bool has_left = false;
    bool has_vanished = false;  // without a word to the master

    [[nodiscard]] std::string label_for(const std::string& node) const { return fmt::format("{} {}", number, node); }
    [[nodiscard]] bool runs_on(const std::string& node) const;
  };

  void start_client();
  void act(Client& client);
  void send_traffic(Client& client);
  static void leave(Client& client);
  void on_reply(Client& client, const api::Response& response);
  void on_layout(Client& client, const StepLayout& layout);
  void check_exclusive_cpus(const Client& client) const;
  void check(const SimulatedNode& node, const SimulatedNode::StepEvent& event) const;
  [[nodiscard]] bool must_be_open(const Client& client) const;
  [[nodiscard]] const Client& sender_of(const std::string& label) const { return all_.at(std::stoul(label)); }

  Environment& env_;
  Clients& clients_;
  Nodes& nodes_;
  const Checker& checker_;
  std::deque<Client> all_;
};

}  // namespace allot::faults
