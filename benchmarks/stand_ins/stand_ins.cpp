// allot-stand-ins DIRECTORY NAMES CPUS TOKEN
//
// Workers that launch nothing, for loading a master. Each has the real worker's core and its own key and connection.
// A job runs until it is stopped. They go on until the process is killed.

#include <cstdio>
#include <cstdlib>
#include <span>
#include <thread>
#include <vector>

#include "common/model/overloaded.h"
#include "common/model/try.h"
#include "common/system/daemon.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/host_list.h"
#include "common/text/units.h"
#include "worker/core/core.h"
#include "worker/daemon/master_link.h"

namespace allot::worker {
namespace {

[[noreturn]] void give_up(const Error& error) {
  std::fprintf(stderr, "allot-stand-ins: %s\n", error.line().c_str());
  std::_Exit(1);
}

class StandIn {
 public:
  StandIn(const std::string& directory, const std::string& name, Cpus cpus)
      : machine_{.hardware = {.cpus = cpus, .memory = Megabytes{4096 * cpus.value}}, .confinement = "process"},
        core_({.node = name, .uid = root_uid, .boot_id = name, .first_nonce = random_number()}),
        master_(loop_, StateDirectory{directory}, name,
                {.on_connected = [this](const std::string& to) { core_.on_connected(wall_clock(), to); },
                 .on_disconnected = [this](const std::string& from) { core_.on_disconnected(from); },
                 .on_message =
                     [this](link::Down message, const std::string& from) {
                       core_.on_message(std::move(message), wall_clock(), from);
                     },
                 .on_failed = give_up}) {}

  [[noreturn]] void run(const std::string& token) {
    if (const auto opened = master_.open(token); !opened) {
      give_up(opened.error());
    }
    while (true) {
      const Time now = wall_clock();
      for (const Effect& effect : core_.take_effects()) {
        carry_out(effect, now);
      }
      const auto for_the_link = master_.pump(now);
      const auto for_the_core = core_.advance(now);
      loop_.wait(core_.has_effects() ? now : sooner(for_the_link, for_the_core));
    }
  }

 private:
  void carry_out(const Effect& effect, Time now) {
    std::visit(Overloaded{
                   [&](const link::Up& message) { master_.send(message); },
                   [&](const Follow& order) { master_.follow(order.endpoint); },
                   [&](const Ask& order) { master_.send_to(order.endpoint, order.message); },
                   [&](const DetectHardware& /*order*/) { core_.on_hardware_detected(machine_, now); },
                   // So that each heartbeat has a sample of each job, as a real one has.
                   [&](const Assign& order) { core_.on_report({Usage{.sample = {order.assignment.record.run}}}, now); },
                   [&](const Instruct& order) {
                     if (const auto* stop = std::get_if<link::StopRun>(&order.instruction.body)) {
                       core_.on_report({Finished{.end = {stop->run, now, stop->outcome}}}, now);
                     }
                   },
                   [](const auto& /*needs a real node*/) {},
               },
               effect);
  }

  Machine machine_;
  EventLoop loop_;
  Core core_;
  MasterLink master_;
};

Result<> stand_in(std::span<char*> arguments) {
  if (arguments.size() != 5) {
    return fail("usage: allot-stand-ins DIRECTORY NAMES CPUS TOKEN");
  }
  const std::vector<std::string> names = TRY(expand_hosts(arguments[2]));
  const auto cpus = TRY(parse_count(arguments[3]));
  prepare_daemon();
  std::vector<std::jthread> threads;
  for (const std::string& name : names) {
    const std::string directory = path_from(arguments[1], name);
    TRY(make_directories(directory, 0700));
    threads.emplace_back([=] { StandIn{directory, name, Cpus{cpus}}.run(arguments[4]); });
  }
  return {};
}

}  // namespace
}  // namespace allot::worker

int main(int argc, char** argv) {
  if (const auto done = allot::worker::stand_in({argv, static_cast<std::size_t>(argc)}); !done) {
    allot::worker::give_up(done.error());
  }
}
