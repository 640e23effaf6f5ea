#include "worker/daemon/master_link.h"

#include <unistd.h>

#include <algorithm>

#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/log.h"
#include "common/text/lists.h"

namespace allot::worker {
namespace {

constexpr std::string_view join_remedy = "run `allot token` on the master's host, and give that token to --join";
constexpr Duration pause_after_rejection = std::chrono::seconds{1};
// For the other master to accept a key that has never worked, and that one of them rejects.
constexpr Duration wait_for_other_master = std::chrono::seconds{8};

std::optional<NodeCredentials> read_credentials(const std::string& path) {
  const auto credentials = decode<NodeCredentials>(read_file(path).value_or(""));
  return credentials && credentials->secret_key.size() == key_bytes ? std::optional{*credentials} : std::nullopt;
}

}  // namespace

KnownMasters MasterLink::recall(const StateDirectory& state, const std::string& token) {
  const auto known = read_credentials(state.credentials());
  const auto given = Token::parse(token);
  return known && (!given || given->master_key == known->master_key) ? KnownMasters{known->masters, known->term}
                                                                     : KnownMasters{};
}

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
    if (token_ && token_->endpoint != known->endpoint && token_->other_endpoint != known->endpoint) {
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
  const Token token = *std::exchange(token_, std::nullopt);
  const auto earlier = read_credentials(state_.pending_credentials());
  const bool again = earlier && earlier->master_key == token.master_key;
  credentials_ = {.endpoint = token.endpoint,
                  .master_key = token.master_key,
                  .secret_key = again ? earlier->secret_key : KeyPair::generate().secret_key,
                  .masters = credentials_.masters,
                  .term = credentials_.term};
  if (!token.other_endpoint.empty()) {
    credentials_.masters = {token.endpoint, token.other_endpoint};
  }
  TRY(replace_file(state_.pending_credentials(), encode(credentials_), 0600, Survive::power_cut));
  joining_ = true;
  log::info("{} is joining the master at {}", node_, token.endpoint);
  return open_routes_anew(token.secret_key);
}

Result<> MasterLink::connect() {
  if (std::exchange(joining_, false)) {
    TRY(replace_file(state_.credentials(), encode(credentials_), 0600, Survive::power_cut));
    ::unlink(state_.pending_credentials().c_str());
  }
  return open_routes_anew(credentials_.secret_key);
}

Result<> MasterLink::open_routes_anew(std::string secret_key) {
  for (const auto& [endpoint, route] : std::exchange(routes_, {})) {
    handlers_.on_disconnected(endpoint);
  }
  secret_key_ = std::move(secret_key);
  was_accepted_ = false;
  ask_again_at_ = give_up_key_at_ = std::nullopt;
  followed_ = wanted_endpoints().front();
  return open_routes();
}

std::vector<std::string> MasterLink::wanted_endpoints() const {
  std::vector<std::string> wanted;
  if (const auto local = credentials_.masters.empty() ? std::nullopt : handlers_.local_endpoint()) {
    wanted.push_back(*local);
  }
  wanted.push_back(credentials_.endpoint);
  extend(wanted, credentials_.masters);
  return wanted;
}

// Fails only if none can be used.
Result<> MasterLink::open_routes() {
  const std::vector<std::string> wanted = wanted_endpoints();
  std::erase_if(routes_, [&](const auto& entry) {
    const bool goes = entry.first != followed_ && std::ranges::count(wanted, entry.first) == 0;
    if (goes) {
      handlers_.on_disconnected(entry.first);
    }
    return goes;
  });
  Result<> outcome;
  for (const std::string& endpoint : wanted) {
    if (const Result<> opened = routes_.contains(endpoint) ? Result<>{} : open_route(endpoint); !opened) {
      outcome = opened;
    }
  }
  if (!outcome && !routes_.empty()) {
    log::error("{}", outcome.error().line());
    return {};
  }
  return outcome;
}

Result<> MasterLink::open_route(const std::string& endpoint) {
  Uplink::Handlers handlers{
      .on_connected = [this, endpoint] { on_connected(endpoint); },
      .on_disconnected = [this, endpoint] { handlers_.on_disconnected(endpoint); },
      .on_rejected = [this, endpoint] { on_rejected(endpoint); },
      .on_frame = [this, endpoint](std::string_view frame) { on_frame(endpoint, frame); },
  };
  auto uplink =
      TRY(Uplink::open(loop_, endpoint, credentials_.master_key, KeyPair::from_secret(secret_key_), handlers));
  routes_[endpoint].uplink = std::move(uplink);
  return {};
}

void MasterLink::remember(const KnownMasters& known) {
  credentials_.masters = known.masters;
  credentials_.term = known.term;
  if (const auto saved = replace_file(state_.credentials(), encode(credentials_), 0600, Survive::power_cut); !saved) {
    log::error("{}", saved.error().line());
  }
  next_ = next_ == Next::none ? Next::open_more : next_;
}

void MasterLink::ask_to_join(Time now) {
  ask_again_at_ = now + std::chrono::seconds{3};
  const link::Join request{
      .node = node_, .key = KeyPair::from_secret(credentials_.secret_key).public_key, .uid = own_uid()};
  for (const auto& [endpoint, route] : routes_) {
    send_to(endpoint, {.body = request});
  }
}

void MasterLink::on_connected(const std::string& endpoint) {
  routes_.at(endpoint).rejects = false;
  if (joining_) {
    ask_again_at_ = Time{};
  } else {
    handlers_.on_connected(endpoint);
  }
}

// A standby rejects the keys that its copy lacks as yet, and a rejection does not say who is the master.
void MasterLink::on_rejected(const std::string& endpoint) {
  Route& route = routes_.at(endpoint);
  const bool is_news = !std::exchange(route.rejects, true);
  const auto rejects = [&](const std::string& master) {
    return routes_.contains(master) && routes_.at(master).rejects;
  };
  if (std::ranges::all_of(credentials_.masters, rejects)) {
    give_up_key();
    return;
  }
  if (is_news) {
    log::warning("{} does not know the key of {}, which matters only if it is the master", endpoint, node_);
  }
  route.retry_at = wall_clock() + pause_after_rejection;
  if (!was_accepted_) {
    give_up_key_at_ = give_up_key_at_.value_or(wall_clock() + wait_for_other_master);
  }
}

void MasterLink::give_up_key() {
  give_up_key_at_.reset();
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

void MasterLink::on_frame(const std::string& endpoint, std::string_view frame) {
  auto message = decode<link::Down>(frame);
  if (!message) {
    log::warning("a message from the master is ignored: {}", message.error().line());
    return;
  }
  const bool is_deposed = message->term.epoch < credentials_.term.epoch;
  if (!std::exchange(routes_.at(endpoint).is_deposed, is_deposed) && is_deposed) {
    log::warning(
        "the master at {} is ignored, since another has taken over; if that one is gone for good, `allot backup` and "
        "`allot restore` this one",
        endpoint);
  }
  if (const auto* refused = std::get_if<link::Refused>(&message->body)) {
    if (!is_deposed) {
      handlers_.on_failed(refused->error);
    }
  } else if (joining_) {
    on_answer_to_join(endpoint, *message);
  } else {
    was_accepted_ = true;
    give_up_key_at_.reset();
    handlers_.on_message(*std::move(message), endpoint);
  }
}

void MasterLink::on_answer_to_join(const std::string& endpoint, const link::Down& message) {
  if (next_ == Next::connect) {
    return;
  }
  if (std::holds_alternative<link::Joined>(message.body)) {
    credentials_.endpoint = endpoint;
    next_ = Next::connect;
  } else if (const auto* settings = std::get_if<link::Settings>(&message.body)) {
    // From a standby, to the holder of a token that is older than the pair.
    credentials_.masters = settings->masters;
    next_ = Next::open_more;
  }
}

void MasterLink::send_to(const std::string& endpoint, const link::Up& message) {
  if (const auto route = routes_.find(endpoint); route != routes_.end()) {
    route->second.uplink->send(encode(message));
  }
}

std::optional<Time> MasterLink::pump(Time now) {
  if (ask_again_at_ && now >= *ask_again_at_) {
    ask_to_join(now);
  }
  std::optional<Time> wake_at;
  for (auto& [endpoint, route] : routes_) {
    if (route.retry_at && now >= *route.retry_at) {
      route.retry_at = open_route(endpoint) ? std::nullopt : std::optional{now + pause_after_rejection};
    }
    route.uplink->pump();
    wake_at = sooner(wake_at, route.retry_at);
  }
  if (next_ == Next::none && give_up_key_at_ && now >= *give_up_key_at_) {
    if (joining_ || token_) {
      give_up_key();
    } else {
      next_ = Next::connect;  // the other may have admitted it just before it was revoked, and would say nothing more
    }
  }
  const auto next = std::exchange(next_, Next::none);
  if (next == Next::none) {
    return sooner(wake_at, sooner(ask_again_at_, give_up_key_at_));
  }
  if (const auto done = next == Next::join ? join() : next == Next::connect ? connect() : open_routes(); !done) {
    handlers_.on_failed(done.error());
  }
  return now;
}

}  // namespace allot::worker
