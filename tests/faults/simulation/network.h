#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "common/protocol/link.h"
#include "tests/faults/simulation/environment.h"

namespace allot::faults {

// Loses, repeats and delays what it carries.
template <class Message>
class Wire {
 public:
  static constexpr Duration longest_delay = 40s;

  explicit Wire(Environment& env) : env_(env) {}

  // False if it is lost.
  bool post(Message message) {
    if (env_.happens(Incident::lost_message)) {
      return false;
    }
    const Time due = env_.happens(Incident::late_message) ? env_.within(longest_delay) : env_.now();
    const auto posted = in_flight_.emplace(due, std::move(message));
    if (env_.happens(Incident::repeated_message)) {
      in_flight_.emplace(env_.within(longest_delay), posted->second);
    }
    return true;
  }

  std::optional<Message> take_due() {
    if (in_flight_.empty() || in_flight_.begin()->first > env_.now()) {
      return std::nullopt;
    }
    return std::move(in_flight_.extract(in_flight_.begin()).mapped());
  }

  void lose_if(const auto& is_lost) {
    std::erase_if(in_flight_, [&](const auto& entry) { return is_lost(entry.second); });
  }

 private:
  Environment& env_;
  std::multimap<Time, Message> in_flight_;
};

// The hosts of the master and its standby, and whom they talk to.
enum class Party { first, second, etcd, nodes };

inline constexpr std::array master_hosts{Party::first, Party::second};

constexpr Party other_host(Party host) { return host == Party::first ? Party::second : Party::first; }
constexpr std::string_view name_of(Party party) {
  return std::array{"head", "spare", "etcd", "the nodes"}.at(std::to_underlying(party));
}

inline std::string endpoint_of(Party host) { return fmt::format("tcp://{}:7118", name_of(host)); }
inline Party host_at(const std::string& endpoint) {
  return endpoint == endpoint_of(Party::first) ? Party::first : Party::second;
}

// Between a master and the worker at an address.
struct Packet {
  std::string address;
  std::string key;  // the worker's, on the way up
  std::variant<link::Up, link::Down> message;
  Party host = Party::first;
};

// Who is cut off from whom, and the wire between masters and workers.
class Network {
 public:
  static constexpr Duration longest_delay = Wire<Packet>::longest_delay;

  explicit Network(Environment& env) : env_(env), wire_(env) {}

  void cut_off(const std::string& address, Time until) { cut_until_[address] = until; }
  [[nodiscard]] bool reaches(const std::string& address) { return env_.now() >= cut_until_[address]; }
  // In this direction only.
  void cut(Party from, Party to, Time until) { parted_until_[{from, to}] = until; }
  [[nodiscard]] bool carries(Party from, Party to) { return env_.now() >= parted_until_[{from, to}]; }

  void post(const Packet& packet) {
    const bool is_up = std::holds_alternative<link::Up>(packet.message);
    const bool has_way = is_up ? carries(Party::nodes, packet.host) : carries(packet.host, Party::nodes);
    if (!has_way || !reaches(packet.address) || !wire_.post(packet)) {
      env_.trace("a message to or from {} is lost", packet.address);
    }
  }
  std::optional<Packet> take_due() { return wire_.take_due(); }

 private:
  Environment& env_;
  Wire<Packet> wire_;
  std::map<std::string, Time> cut_until_;
  std::map<std::pair<Party, Party>, Time> parted_until_;
};

}  // namespace allot::faults
