#include "worker/core/master_choice.h"

#include <algorithm>

#include "common/text/endpoint.h"

namespace allot::worker {
namespace {

// A standby answers the latest question as soon as it takes over. Repeats make up for losses, and find dead
// connections.
constexpr Duration asking_interval_with_master = std::chrono::seconds{5};
constexpr Duration asking_interval_without = std::chrono::seconds{1};

const link::Settings* settings_in(const link::Down& message) {
  const auto* welcome = std::get_if<link::Welcome>(&message.body);
  return welcome != nullptr ? &welcome->settings : std::get_if<link::Settings>(&message.body);
}

}  // namespace

bool MasterChoice::on_connected(const std::string& endpoint) {
  connected_.insert(endpoint);
  ask_at_ = {};
  if (followed_.value_or(endpoint) != endpoint) {
    return false;
  }
  follow(endpoint);
  return true;
}

bool MasterChoice::on_disconnected(const std::string& endpoint) {
  connected_.erase(endpoint);
  if (followed_ != endpoint) {
    return false;
  }
  followed_.reset();
  on_unanswered();
  return true;
}

void MasterChoice::on_unanswered() {
  has_answered_ = false;
  ask_at_ = {};
}

MasterChoice::Verdict MasterChoice::on_message(const link::Down& message, const std::string& endpoint) {
  const Term& term = message.term;
  if (!connected_.contains(endpoint)) {
    return Verdict::ignore;
  }
  if (term.epoch < known_.term.epoch) {
    return Verdict::ignore;
  }
  // Several endpoints may lead to one master. It knows a worker on its own host by the socket that this comes through.
  const bool is_nearer = is_local_endpoint(endpoint) && !is_local_endpoint(followed_.value_or(""));
  const bool changes = followed_ != endpoint && (term.epoch > known_.term.epoch || !has_answered_ || is_nearer);
  if (followed_ != endpoint && !changes) {
    return Verdict::ignore;
  }
  learn(message, endpoint);
  if (changes) {
    follow(endpoint);
    ask_at_ = {};
  }
  has_answered_ = true;
  return changes ? Verdict::greet : Verdict::obey;
}

void MasterChoice::follow(const std::string& endpoint) {
  followed_ = endpoint;
  has_answered_ = false;
  effects_.emplace_back(Follow{endpoint});
}

void MasterChoice::learn(const link::Down& message, const std::string& endpoint) {
  const link::Settings* settings = settings_in(message);
  if (settings == nullptr && message.term <= known_.term) {
    return;
  }
  KnownMasters known{.masters = known_.masters, .term = std::max(known_.term, message.term)};
  if (settings != nullptr) {
    // When a standby has been removed, the master that is left need not be the one that this node once joined.
    known.masters = settings->masters.empty() && !known_.masters.empty() ? std::vector{endpoint} : settings->masters;
  }
  if (known != known_) {
    known_ = std::move(known);
    effects_.emplace_back(known_);
    ask_at_ = {};  // so that a standby learns from us if it has been left behind
  }
}

std::optional<Time> MasterChoice::advance(Time now) {
  if (connected_.size() == (followed_ ? 1U : 0U)) {
    return std::nullopt;
  }
  const Duration interval = has_answered_ ? asking_interval_with_master : asking_interval_without;
  ask_at_ = std::min(ask_at_, now + interval);
  if (now >= ask_at_) {
    ask_at_ = now + interval;
    for (const std::string& endpoint : connected_) {
      if (followed_ != endpoint) {
        // Outside a session it gets a Reset, and unlike a Hello it ends none.
        effects_.emplace_back(Ask{endpoint, {.body = link::Heartbeat{}, .term = known_.term}});
      }
    }
  }
  return ask_at_;
}

std::string MasterChoice::master_host() const { return address_of_endpoint(followed_.value_or("")).host; }

}  // namespace allot::worker
