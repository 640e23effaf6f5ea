#include "client/steps/reconnector.h"

#include <fcntl.h>

#include <chrono>
#include <utility>

#include "common/system/host.h"

namespace allot {
namespace {

constexpr std::chrono::milliseconds reconnect_pause{200};

}  // namespace

Reconnector::Reconnector(Client& client, EventLoop& loop, std::vector<api::Request> handshake, Handlers handlers)
    : client_(client), loop_(loop), handshake_(std::move(handshake)), handlers_(std::move(handlers)) {
  if (client_.fd() >= 0) {
    answered_ = handshake_.size();
    watch();
  }
}

void Reconnector::watch() {
  watched_.reset(::fcntl(client_.fd(), F_DUPFD_CLOEXEC, 0));
  watch_ = loop_.watch(watched_.get(), [this] { serve(); });
}

void Reconnector::send(api::StepTraffic traffic) {
  if (is_ready()) {
    check(client_.send({.body = std::move(traffic)}));
  }
}

std::optional<Time> Reconnector::advance(Time now) {
  if (refused_) {
    return std::nullopt;
  }
  if (client_.fd() < 0 && now >= retry_at_) {
    check(client_.connect());
    if (client_.fd() >= 0) {
      answered_ = 0;
      watch();
      continue_handshake();
    }
  }
  watch_.want({.write = client_.unsent_bytes() > 0});
  return client_.fd() < 0 ? std::optional{retry_at_} : std::nullopt;
}

void Reconnector::serve() {
  check(client_.flush());
  while (true) {
    Result<std::optional<api::Response>> response = client_.receive();
    if (!response) {
      check(fail(response.error()));
    }
    if (!response || !*response) {
      return;
    }
    handle(**std::move(response));
  }
}

void Reconnector::handle(api::Response response) {
  const auto& body = response.body;
  if (const auto* error = std::get_if<Error>(&body)) {
    check(fail(*error));
    if (error->fault != Fault::unavailable && !std::exchange(refused_, true) && handlers_.on_refused) {
      handlers_.on_refused(*error);
    }
  } else if (std::holds_alternative<api::Done>(body) || std::holds_alternative<api::Awaited>(body)) {
    ++answered_;
    continue_handshake();
  } else if (handlers_.on_traffic) {
    handlers_.on_traffic(std::move(response));
  }
}

void Reconnector::continue_handshake() {
  if (answered_ < handshake_.size()) {
    check(client_.send(handshake_[answered_]));
  } else if (handlers_.on_ready) {
    handlers_.on_ready();
  }
}

void Reconnector::check(const Result<>& result) {
  if (!result) {
    watch_ = {};
    watched_.reset();
    client_.disconnect();
    retry_at_ = wall_clock() + reconnect_pause;
  }
}

}  // namespace allot
