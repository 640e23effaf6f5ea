#include "worker/daemon/master_link.h"

#include <unistd.h>

#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/log.h"

namespace allot::worker {
namespace {

constexpr std::string_view join_remedy = "run `allot token` on the master's host, and give that token to --join";

std::optional<Membership> read_membership(const std::string& path) {
  const auto membership = decode<Membership>(read_file(path).value_or(""));
  return membership && membership->secret_key.size() == key_bytes ? std::optional{*membership} : std::nullopt;
}

}  // namespace

MasterLink::MasterLink(EventLoop& loop, StateDirectory state, std::string node, Handlers handlers)
    : loop_(loop), state_(std::move(state)), node_(std::move(node)), handlers_(std::move(handlers)) {}

Result<> MasterLink::open(const std::string& token) {
  if (!token.empty()) {
    token_ = TRY(Token::parse(token));
  }
  for (const auto& path : {state_.membership(), state_.application()}) {
    const auto known = read_membership(path);
    if (!known || (token_ && token_->master_key != known->master_key)) {
      continue;
    }
    membership_ = *known;
    if (token_ && token_->endpoint != known->endpoint) {
      membership_.endpoint = token_->endpoint;
      TRY(replace_file(path, encode(membership_), 0600, Survive::power_cut));
    }
    return connect();
  }
  if (!token_) {
    return fail({.cause = fmt::format("{} has not joined a cluster", node_), .remedy = std::string{join_remedy}});
  }
  return join();
}

// The key is on disk before the master hears of it, but replaces a working one only once the master has taken it.
Result<> MasterLink::join() {
  const auto earlier = read_membership(state_.application());
  const bool again = earlier && earlier->master_key == token_->master_key;
  membership_ = {.endpoint = token_->endpoint,
                 .master_key = token_->master_key,
                 .secret_key = again ? earlier->secret_key : KeyPair::generate().secret_key};
  TRY(replace_file(state_.application(), encode(membership_), 0600, Survive::power_cut));
  joining_ = true;
  log::info("{} is joining the master at {}", node_, endpoint());
  return dial(std::exchange(token_, std::nullopt)->secret_key);
}

Result<> MasterLink::connect() {
  if (std::exchange(joining_, false)) {
    TRY(replace_file(state_.membership(), encode(membership_), 0600, Survive::power_cut));
    ::unlink(state_.application().c_str());
  }
  return dial(membership_.secret_key);
}

Result<> MasterLink::dial(const std::string& secret_key) {
  ask_again_at_.reset();
  uplink_.reset();
  Uplink::Handlers handlers{
      .on_connected = [this] { joining_ ? ask_to_join(wall_clock()) : handlers_.on_connected(); },
      .on_disconnected = [this] { joining_ ? ask_again_at_.reset() : handlers_.on_disconnected(); },
      .on_rejected = [this] { on_rejected(); },
      .on_frame = [this](std::string_view frame) { on_frame(frame); },
  };
  uplink_ = TRY(Uplink::open(loop_, endpoint(), membership_.master_key, KeyPair::from_secret(secret_key), handlers));
  return {};
}

void MasterLink::ask_to_join(Time now) {
  ask_again_at_ = now + std::chrono::seconds{3};
  send({.body = link::Join{
            .node = node_, .key = KeyPair::from_secret(membership_.secret_key).public_key, .uid = own_uid()}});
}

void MasterLink::on_rejected() {
  if (token_) {
    turn_ = Turn::join;
    return;
  }
  if (joining_) {
    handlers_.on_failed({.cause = "the master does not accept the token, which may have expired",
                         .remedy = std::string{join_remedy},
                         .fault = Fault::denied});
    return;
  }
  handlers_.on_failed({.cause = fmt::format("the master does not know the key of {}", node_),
                       .remedy = "run `allot token` on the master's host, and `allot join TOKEN` on this one",
                       .fault = Fault::finished});
}

void MasterLink::on_frame(std::string_view frame) {
  auto message = decode<link::Down>(frame);
  if (!message) {
    log::warning("a message from the master is ignored: {}", message.error().line());
  } else if (const auto* refused = std::get_if<link::Refused>(&message->body)) {
    handlers_.on_failed(refused->error);
  } else if (!joining_) {
    handlers_.on_message(*std::move(message));
  } else if (std::holds_alternative<link::Joined>(message->body)) {
    turn_ = Turn::connect;
  }
}

void MasterLink::send(const link::Up& message) {
  if (uplink_) {
    uplink_->send(encode(message));
  }
}

std::optional<Time> MasterLink::pump(Time now) {
  if (ask_again_at_ && now >= *ask_again_at_) {
    ask_to_join(now);
  }
  if (uplink_) {
    uplink_->pump();
  }
  const auto turn = std::exchange(turn_, Turn::stay);
  if (turn == Turn::stay) {
    return ask_again_at_;
  }
  handlers_.on_disconnected();
  if (const auto turned = turn == Turn::join ? join() : connect(); !turned) {
    handlers_.on_failed(turned.error());
  }
  return now;
}

}  // namespace allot::worker
