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

std::optional<NodeCredentials> read_credentials(const std::string& path) {
  const auto credentials = decode<NodeCredentials>(read_file(path).value_or(""));
  return credentials && credentials->secret_key.size() == key_bytes ? std::optional{*credentials} : std::nullopt;
}

}  // namespace

MasterLink::MasterLink(EventLoop& loop, StateDirectory state, std::string node, Handlers handlers)
    : loop_(loop), state_(std::move(state)), node_(std::move(node)), handlers_(std::move(handlers)) {}

Result<> MasterLink::open(const std::string& token) {
  if (!token.empty()) {
    token_ = TRY(Token::parse(token));
  }
  for (const auto& path : {state_.credentials(), state_.pending_credentials()}) {
    const auto known = read_credentials(path);
    if (!known || (token_ && token_->master_key != known->master_key)) {
      continue;
    }
    credentials_ = *known;
    if (token_ && token_->endpoint != known->endpoint) {
      credentials_.endpoint = token_->endpoint;
      TRY(replace_file(path, encode(credentials_), 0600, Survive::power_cut));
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
  const auto earlier = read_credentials(state_.pending_credentials());
  const bool again = earlier && earlier->master_key == token_->master_key;
  credentials_ = {.endpoint = token_->endpoint,
                  .master_key = token_->master_key,
                  .secret_key = again ? earlier->secret_key : KeyPair::generate().secret_key};
  TRY(replace_file(state_.pending_credentials(), encode(credentials_), 0600, Survive::power_cut));
  joining_ = true;
  log::info("{} is joining the master at {}", node_, endpoint());
  return open_uplink(std::exchange(token_, std::nullopt)->secret_key);
}

Result<> MasterLink::connect() {
  if (std::exchange(joining_, false)) {
    TRY(replace_file(state_.credentials(), encode(credentials_), 0600, Survive::power_cut));
    ::unlink(state_.pending_credentials().c_str());
  }
  return open_uplink(credentials_.secret_key);
}

Result<> MasterLink::open_uplink(const std::string& secret_key) {
  ask_again_at_.reset();
  uplink_.reset();
  Uplink::Handlers handlers{
      .on_connected = [this] { joining_ ? ask_to_join(wall_clock()) : handlers_.on_connected(); },
      .on_disconnected = [this] { joining_ ? ask_again_at_.reset() : handlers_.on_disconnected(); },
      .on_rejected = [this] { on_rejected(); },
      .on_frame = [this](std::string_view frame) { on_frame(frame); },
  };
  uplink_ = TRY(Uplink::open(loop_, endpoint(), credentials_.master_key, KeyPair::from_secret(secret_key), handlers));
  return {};
}

void MasterLink::ask_to_join(Time now) {
  ask_again_at_ = now + std::chrono::seconds{3};
  send({.body = link::Join{
            .node = node_, .key = KeyPair::from_secret(credentials_.secret_key).public_key, .uid = own_uid()}});
}

void MasterLink::on_rejected() {
  if (token_) {
    next_ = Next::join;
    return;
  }
  if (joining_) {
    handlers_.on_failed({.cause = "the master does not accept the token, which may have expired or been revoked",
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
    next_ = Next::connect;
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
  const auto next = std::exchange(next_, Next::none);
  if (next == Next::none) {
    return ask_again_at_;
  }
  handlers_.on_disconnected();
  if (const auto done = next == Next::join ? join() : connect(); !done) {
    handlers_.on_failed(done.error());
  }
  return now;
}

}  // namespace allot::worker
