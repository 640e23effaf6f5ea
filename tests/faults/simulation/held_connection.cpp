#include "tests/faults/simulation/held_connection.h"

namespace allot::faults {
namespace {

// A client notices a broken connection a little later than the daemon does.
constexpr Duration allowed_absence = 1min - (3 * tick);

}  // namespace

HeldConnection::HeldConnection(Environment& env, Clients& clients, const Checker& checker, SimulatedNode* relay,
                               Uid uid)
    : env_(env), clients_(clients), checker_(checker), relay_(relay), uid_(uid) {}

bool HeldConnection::keep_up(const Clients::ReplyHandler& handler) {
  if (id_ && !is_open()) {
    clients_.close(*std::exchange(id_, std::nullopt));
    absent_since_ = absent_since_.value_or(env_.now());
    next_try_ = env_.one_in(8) ? Time::max() : env_.within(env_.one_in(6) ? 90s : 3s);
  }
  stayed_away_ = stayed_away_ || (absent_since_ && env_.now() >= *absent_since_ + allowed_absence);
  if (relay_ != nullptr && relay_->is_gone()) {
    next_try_ = Time::max();
  }
  if (id_ || env_.now() < next_try_) {
    return false;
  }
  id_ = clients_.connect(relay_, uid_, handler);
  if (id_ && !first_opened_) {
    first_opened_ = env_.now();
  }
  return id_.has_value();
}

void HeldConnection::send(Clients::RequestBody body) {
  if (is_open()) {
    clients_.send(*id_, std::move(body));
  }
}

void HeldConnection::close() {
  if (id_) {
    clients_.close(*id_);
  }
}

// A client cannot tell that the master has lost its relay.
bool HeldConnection::may_be_given_up() const {
  return stayed_away_ ||
         (relay_ != nullptr && first_opened_ && checker_.had_trouble(relay_->address(), *first_opened_));
}

}  // namespace allot::faults
