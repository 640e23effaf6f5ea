#include "client/steps/tether.h"

#include <fcntl.h>

#include <chrono>
#include <utility>

#include "common/system/host.h"

namespace allot {
namespace {

constexpr std::chrono::milliseconds reconnect_pause{200};

}  // namespace

Tether::Tether(Client& client, EventLoop& loop, std::vector<api::Request> claims, Handlers handlers)
    : client_(client), loop_(loop), claims_(std::move(claims)), handlers_(std::move(handlers)) {
  if (client_.fd() >= 0) {
    granted_ = claims_.size();
    watch();
  }
}

void Tether::watch() {
  watched_.reset(::fcntl(client_.fd(), F_DUPFD_CLOEXEC, 0));
  watch_ = loop_.watch(watched_.get(), [this] { serve(); });
}

void Tether::send(api::StepTraffic traffic) {
  if (holds()) {
    check(client_.send({.body = std::move(traffic)}));
  }
}

std::optional<Time> Tether::advance(Time now) {
  if (refused_) {
    return std::nullopt;
  }
  if (client_.fd() < 0 && now >= retry_at_) {
    check(client_.connect());
    if (client_.fd() >= 0) {
      granted_ = 0;
      watch();
      claim_next();
    }
  }
  watch_.want({.write = client_.unsent_bytes() > 0});
  return client_.fd() < 0 ? std::optional{retry_at_} : std::nullopt;
}

void Tether::serve() {
  check(client_.flush());
  while (true) {
    Result<std::optional<api::Response>> response = client_.receive();
    if (!response) {
      check(fail(response.error()));
    }
    if (!response || !*response) {
      return;
    }
    hear(**std::move(response));
  }
}

void Tether::hear(api::Response response) {
  const auto& body = response.body;
  if (const auto* error = std::get_if<Error>(&body)) {
    check(fail(*error));
    if (error->fault != Fault::unavailable && !std::exchange(refused_, true) && handlers_.on_refused) {
      handlers_.on_refused(*error);
    }
  } else if (std::holds_alternative<api::Done>(body) || std::holds_alternative<api::Awaited>(body)) {
    ++granted_;
    claim_next();
  } else if (handlers_.on_traffic) {
    handlers_.on_traffic(std::move(response));
  }
}

void Tether::claim_next() {
  if (granted_ < claims_.size()) {
    check(client_.send(claims_[granted_]));
  } else if (handlers_.on_claimed) {
    handlers_.on_claimed();
  }
}

void Tether::check(const Result<>& result) {
  if (!result) {
    watch_ = {};
    watched_.reset();
    client_.disconnect();
    retry_at_ = wall_clock() + reconnect_pause;
  }
}

}  // namespace allot
