#include "master/replication/local_state.h"

#include <algorithm>

#include "master/records/encoding.h"
#include "master/replication/timing.h"

namespace allot::replication {
namespace {

constexpr std::string_view agreement_key = "agreement";
constexpr std::string_view position_key = "position";

template <class Setting>
Setting stored_setting(const Tables& tables, std::string_view key) {
  return decoded_if_any<Setting>(tables.get(Table::settings, key)).value_or(Setting{});
}

}  // namespace

void LocalState::load() {
  auto stored = stored_setting<Agreement>(host.store(), agreement_key);
  if (stored.failover != agreement.failover) {
    reading.reset();
  }
  agreement = std::move(stored);
  position = stored_setting<Position>(host.store(), position_key);
}

bool LocalState::etcd_answers(Time now) const { return reading && now - read_at < 2 * patience; }

void add_former_key(Agreement& agreement, const std::string& key) {
  constexpr std::size_t most_keys = 16;
  std::vector<std::string>& keys = agreement.former_keys;
  std::erase(keys, key);
  keys.push_back(key);
  if (keys.size() > most_keys) {
    keys.erase(keys.begin());
  }
}

void stage(Tables& tables, const Agreement& agreement) {
  tables.put(Table::settings, agreement_key, encode(agreement));
}

void stage(Tables& tables, const Position& position) { tables.put(Table::settings, position_key, encode(position)); }

Term overriding_term(Term known, std::uint32_t seat, Time now) {
  const auto by_the_clock =
      static_cast<std::uint64_t>(std::max<std::int64_t>(whole_seconds(now.time_since_epoch()), 0));
  const std::uint64_t least = std::max(known.epoch + 1, by_the_clock);
  return {.epoch = least % 2 == seat ? least : least + 1, .generation = known.generation + 1};
}

void lead_from_backup(Tables& tables, const std::optional<Membership>& membership, Time now) {
  auto agreement = stored_setting<Agreement>(tables, agreement_key);
  agreement.term.epoch = std::max(agreement.term.epoch, membership ? membership->epoch : 0);
  agreement.term = overriding_term(agreement.term, membership ? membership->seat : 0, now);
  stage(tables, agreement);
  stage(tables, Position{.epoch = agreement.term.epoch, .time = now});
}

}  // namespace allot::replication
