// The worker's core in a session, under any series of the master's orders and its supervisors' reports.

#include <set>

#include "common/model/overloaded.h"
#include "common/protocol/codec.h"
#include "tests/fuzz/daemons/fuzzers.h"
#include "tests/fuzz/daemons/messages.h"
#include "tests/fuzz/daemons/reel.h"
#include "worker/core/core.h"

namespace allot::fuzz {
namespace {

class FuzzedWorker {
 public:
  FuzzedWorker() { restart(); }

  void play(const Reel::Scene& scene, bool is_order) {
    now_ += scene.after;
    if (auto message = is_order ? decode<link::Down>(scene.frame) : fail("it is a report")) {
      core_->on_message(channel_->wrap<link::Down>(std::move(message->body)), now_);
    } else if (auto report = is_order ? fail("it is an order") : decode<worker::Report>(scene.frame)) {
      core_->on_report(*std::move(report), now_);
    }
    if (scene.actor == 4) {
      core_->on_cards_read({.readings = {{true, 0.5, Megabytes{100}}}}, now_);
    } else if (scene.actor == 5) {
      core_->on_abandoned(first_run, {.ending = Ending::node_fault}, now_);
    }
    work();
    if (scene.actor == 7) {
      restart();
    }
  }

 private:
  void restart() {
    worker::Core::Setup setup{.node = "n1"};
    for (const auto& [page, record] : ledger_) {
      setup.records.push_back(record);
    }
    core_.emplace(std::move(setup));
    core_->on_connected(now_);
    work();
  }

  static worker::Machine machine() {
    return {.hardware = node_hardware(),
            .cpus = {{0, 0}, {1, 0}, {2, 1}, {3, 1}},
            .cards = {{.name = "0", .devices = {{195, 0}}}},
            .cgroup = "/jobs",
            .denied_devices = {{195, 0}}};
  }

  void on_message(const link::Up& message) {
    invariant(decode<link::Up>(encode(message)).has_value(), "a report must be readable");
    if (const auto* hello = std::get_if<link::Hello>(&message.body)) {
      channel_.emplace(++sessions_);
      core_->on_message(channel_->wrap<link::Down>(link::Welcome{.nonce = hello->nonce}), now_);
    }
  }

  void on_assigned(const worker::RunRecord& record) {
    for (const auto& [page, other] : ledger_) {
      invariant(page != record.page && other.run != record.run, "a run must not start twice, or share its page");
    }
    ledger_[record.page] = record;
  }

  void work() {
    const Overloaded carry_out{
        [&](const link::Up& message) { on_message(message); },
        [&](const worker::DetectHardware&) { core_->on_hardware_detected(machine(), now_); },
        [&](const worker::CheckHealth&) { core_->on_health_checked("", now_); },
        [&](const worker::Assign& assign) { on_assigned(assign.assignment.record); },
        [&](const worker::Save& save) { ledger_[save.record.page] = save.record; },
        [&](const worker::Erase& erase) { ledger_.erase(erase.page); },
        [](const auto& /*for others to act on*/) {},
    };
    while (core_->advance(now_), core_->has_effects()) {
      for (const worker::Effect& effect : core_->take_effects()) {
        std::visit(carry_out, effect);
      }
    }
  }

  Time now_ = today;
  std::map<std::uint32_t, worker::RunRecord> ledger_;
  std::optional<worker::Core> core_;
  std::uint64_t sessions_ = 0;
  std::optional<link::Channel> channel_;
};

}  // namespace

Parsers worker_parsers() {
  std::vector<std::string> frames;
  std::ranges::transform(sample_orders(), std::back_inserter(frames), encode<link::Down>);
  const std::size_t orders = frames.size();
  for (const worker::Report& report : std::initializer_list<worker::Report>{
           {worker::Usage{.sample = {first_run}, .memory = Megabytes{5000}}},
           {worker::Finished{.end = {first_run, today, {.exit_code = 0}}}},
           {worker::Finished{.end = {first_run, today, {.ending = Ending::node_fault}}, .fault = {{"disk", true}}}},
           {link::StepBytes{.run = first_run}}}) {
    frames.push_back(encode(report));
  }
  const auto survives = [frames, orders](std::string_view input) {
    FuzzedWorker worker;
    for (Reel reel{input}; !reel.is_over();) {
      const Reel::Scene scene = reel.next(frames);
      worker.play(scene, scene.sample < orders);
    }
    return true;
  };
  return {{"orders and reports", survives, Reel::samples(frames.size())}};
}

}  // namespace allot::fuzz
