#pragma once

#include <functional>
#include <string>

#include "common/link/keys.h"
#include "master/handlers/master.h"

namespace allot {

// A master's host on which everything works, and nothing is random.
class FakeHost final : public Host {
 public:
  FakeHost() = default;
  FakeHost(const FakeHost&) = delete;
  FakeHost& operator=(const FakeHost&) = delete;

  [[nodiscard]] const HostFacts& facts() const override { return facts_; }
  std::optional<Result<User>> user(Uid uid) override { return account_of(uid); }
  void find_uids(std::vector<std::string> names, Time now, UidsFound then) override {
    if (finds_names) {
      then(Uids(names.size()), now);
    }
  }
  std::string random_bytes(std::size_t count) override { return digest(std::to_string(++draws_)).substr(0, count); }
  Duration stopwatch() override { return clock ? clock() : elapsed_ += cost_of_a_request; }
  [[nodiscard]] bool takes_long_reads() const override { return with_long_reads; }
  bool has_disk_space_for(std::uint64_t /*bytes*/) override { return has_disk_space; }
  [[nodiscard]] std::optional<StandbyView> standby() const override { return its_standby; }

  // Call after the commit. Returns whether the outbox had an order, so that another turn is due.
  bool carry_out_port_order(const Outbox& outbox, Master& master, Time now) const {
    if (!outbox.port_order) {
      return false;
    }
    const auto* port = std::get_if<OpenWorkerPort>(&*outbox.port_order);
    const auto* gateway = std::get_if<StartGateway>(&*outbox.port_order);
    master.on_port_order_done(port != nullptr      ? bind(port->address)
                              : gateway != nullptr ? bind(gateway->settings.address)
                                                   : "",
                              now);
    return true;
  }

  std::optional<StandbyView> its_standby;
  std::string login_prefix = "user";
  Duration cost_of_a_request{};
  std::function<Duration()> clock;  // in its place
  bool with_long_reads = false;
  bool has_disk_space = true;
  std::function<std::optional<Result<User>>(Uid)> account_of = [this](Uid uid) {
    return Result<User>{User{.uid = uid, .name = fmt::format("{}{}", login_prefix, uid)}};
  };
  bool finds_names = true;  // false: that hangs
  std::function<Result<std::string>(const std::string&)> bind = [](const std::string& address) { return address; };

 private:
  HostFacts facts_{.name = "head", .master_uid = root_uid, .serves_everyone = true};
  int draws_ = 0;
  Duration elapsed_{};
};

// The public key with which a worker uses a token.
inline std::string joining_key(const std::string& token) {
  return KeyPair::from_secret(Token::parse(token).value().secret_key).public_key;
}

}  // namespace allot
