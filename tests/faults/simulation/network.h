#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>

#include "common/protocol/link.h"
#include "tests/faults/simulation/environment.h"

namespace allot::faults {

// Between the master and the worker at an address.
struct Packet {
  std::string address;
  std::string key;  // the worker's, on the way up
  std::variant<link::Up, link::Down> message;
};

// Loses, repeats and delays what it carries, and now and then cuts a node off.
class Network {
 public:
  static constexpr Duration longest_delay = 40s;

  explicit Network(Environment& env) : env_(env) {}

  void cut_off(const std::string& address, Time until) { cut_until_[address] = until; }
  [[nodiscard]] bool reaches(const std::string& address) { return env_.now() >= cut_until_[address]; }

  void post(Packet packet) {
    if (!reaches(packet.address) || env_.happens(Incident::lost_message)) {
      env_.trace("a message to or from {} is lost", packet.address);
      return;
    }
    const Time due = env_.happens(Incident::late_message) ? env_.within(longest_delay) : env_.now();
    const auto posted = in_flight_.emplace(due, std::move(packet));
    if (env_.happens(Incident::repeated_message)) {
      in_flight_.emplace(env_.within(longest_delay), posted->second);
    }
  }

  std::optional<Packet> take_due() {
    if (in_flight_.empty() || in_flight_.begin()->first > env_.now()) {
      return std::nullopt;
    }
    return std::move(in_flight_.extract(in_flight_.begin()).mapped());
  }

 private:
  Environment& env_;
  std::map<std::string, Time> cut_until_;
  std::multimap<Time, Packet> in_flight_;
};

}  // namespace allot::faults
