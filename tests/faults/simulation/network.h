#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>

#include "common/protocol/link.h"
#include "tests/faults/simulation/environment.h"

namespace allot::faults {

// Between the master and the node that it names.
struct Packet {
  std::string node;
  std::variant<link::Up, link::Down> message;
};

// Loses, repeats and delays what it carries, and now and then cuts a node off.
class Network {
 public:
  static constexpr Duration longest_delay = 40s;

  explicit Network(Environment& env) : env_(env) {}

  void cut_off(const std::string& node, Time until) { cut_until_[node] = until; }
  [[nodiscard]] bool reaches(const std::string& node) { return env_.now() >= cut_until_[node]; }

  void post(Packet packet) {
    if (!reaches(packet.node) || env_.happens(Incident::lost_message)) {
      env_.trace("a message to or from {} is lost", packet.node);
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
