#include "tests/faults/simulation/history.h"

#include <ranges>

namespace allot::faults {

using enum Promise;

History::TurnId History::add(Turn turn) {
  turns_.push_back(std::move(turn));
  return turns_.size() - 1;
}

void History::on_leading(std::uint64_t epoch, TurnId last) {
  if (epoch < epoch_) {
    return;
  }
  require(includes(last, kept_), standby_has_what_was_acknowledged,
          "the master of epoch {} lacks a turn that was acknowledged", epoch);
  if (std::exchange(epoch_, epoch) != epoch) {
    inherited_ = last;
    if (last != kept_) {
      env_.count("takeover with a turn that was never acknowledged");
    }
    if (last != turns_.size() - 1) {
      env_.count("takeover without a turn that was never acknowledged");
    }
  }
  checker_.on_master_started();
}

void History::on_let_out(TurnId id) { keep(id, turns_[id].epoch); }

void History::on_let_out(const Turn& turn) {
  keep(turn.follows, turn.epoch);
  if (is_latest(turn.epoch)) {
    tell_checker(turn);
  }
}

void History::keep(TurnId id, std::uint64_t by_epoch) {
  require(is_latest(by_epoch) || includes(inherited_, id), never_two_masters,
          "the master of epoch {} acknowledges a turn that the master of epoch {} lacks", by_epoch, epoch_);
  if (includes(kept_, id)) {
    return;
  }
  require(includes(id, kept_), never_two_masters, "epoch {} has two masters that acknowledge", by_epoch);
  std::vector<TurnId> untold;
  for (TurnId at = id; at != kept_; at = turns_[at].follows) {
    untold.push_back(at);
  }
  kept_ = id;
  for (const TurnId each : std::views::reverse(untold)) {
    tell_checker(turns_[each]);
  }
}

bool History::includes(TurnId later, TurnId earlier) const {
  while (later > earlier) {
    later = turns_[later].follows;
  }
  return later == earlier;
}

void History::tell_checker(const Turn& turn) {
  for (const auto& [address, order] : turn.orders) {
    checker_.on_order(address, order, turn.taken);
  }
}

}  // namespace allot::faults
