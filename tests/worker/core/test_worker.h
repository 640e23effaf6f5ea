#pragma once

#include <algorithm>
#include <vector>

#include <gmock/gmock.h>

#include "worker/core/core.h"

namespace allot::worker {

inline RunId run_of(std::uint64_t job) { return {JobId{job}, first_attempt}; }

inline link::StartRun order_for(std::uint64_t job, Allotment allotment = {.resources = {.cpus = {1}}}) {
  allotment.node = "n1";
  return {.job = {.id = JobId{job}}, .run = {.id = run_of(job), .placement = {std::move(allotment)}}};
}

// The real core, with the test as its master and its shell. n1 has 4 cpus, 1000M and 2 GPUs.
class TestWorker {
 public:
  explicit TestWorker(std::vector<RunRecord> records = {}, std::optional<OverflowLease> lease = {},
                      KnownMasters known = {})
      : core({.node = "n1", .records = std::move(records), .lease = lease, .known = std::move(known)}) {}

  void connect() {
    core.on_connected(now, endpoint);
    welcome();
  }

  // Answers the last Hello.
  void welcome() {
    const auto hellos = sent<link::Hello>();
    ASSERT_FALSE(hellos.empty());
    master = link::Channel{master.session() + 1};
    tell(link::Welcome{.nonce = hellos.back().nonce, .settings = settings});
  }

  void tell(decltype(link::Down::body) body) {
    auto message = master.wrap<link::Down>(std::move(body));
    message.term = term;
    core.on_message(std::move(message), now, endpoint);
    settle();
  }

  void finish(RunId run, Outcome outcome = {.exit_code = 0}, std::optional<NodeFault> fault = {}) {
    core.on_report({Finished{.end = {run, now, std::move(outcome)}, .fault = std::move(fault)}}, now);
    settle();
  }

  void pass(Duration span) {
    now += span;
    settle();
  }

  // Takes the effects of one kind that have come about.
  template <class Kind>
  std::vector<Kind> did() {
    settle();
    return take<Kind>(effects_);
  }

  template <class Kind>
  std::vector<Kind> sent() {
    settle();
    return take<Kind>(messages);
  }

  static constexpr Time beginning{std::chrono::days{20'000}};

  Time now = beginning;
  link::Settings settings{.heartbeat_interval = std::chrono::seconds{10}};
  Machine machine{.hardware = {.cpus = {4}, .memory = {1000}, .gpus = {{}, {}}},
                  .cards = {{.name = "A", .index = 0}, {.name = "B", .index = 1}}};
  link::Channel master{0};
  std::string endpoint;  // of that master
  Term term;
  std::vector<decltype(link::Up::body)> messages;
  Core core;

 private:
  void settle() {
    for (core.advance(now); core.has_effects(); core.advance(now)) {
      for (auto& effect : core.take_effects()) {
        if (std::holds_alternative<DetectHardware>(effect)) {
          core.on_hardware_detected(machine, now);
        } else if (const auto* message = std::get_if<link::Up>(&effect)) {
          messages.push_back(message->body);
        } else {
          effects_.push_back(std::move(effect));
        }
      }
    }
  }

  template <class Kind, class Variant>
  static std::vector<Kind> take(std::vector<Variant>& all) {
    std::vector<Kind> taken;
    for (const auto& one : all) {
      if (const auto* wanted = std::get_if<Kind>(&one)) {
        taken.push_back(*wanted);
      }
    }
    std::erase_if(all, [](const auto& one) { return std::holds_alternative<Kind>(one); });
    return taken;
  }

  std::vector<Effect> effects_;
};

}  // namespace allot::worker
