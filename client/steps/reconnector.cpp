#include "client/steps/reconnector.h"

#include <fcntl.h>

#include <chrono>
#include <utility>

#include "common/system/host.h"

namespace allot {
namespace {

constexpr std::chrono::milliseconds reconnect_pause{200};
constexpr std::chrono::seconds takeover_check_interval{1};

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
  if (client_.is_direct() && std::chrono::abs(now - checked_at_) >= takeover_check_interval) {
    checked_at_ = now;
    check(client_.is_superseded() ? fail(client_.explain_silence()) : Result<>{});
  }
  if (client_.fd() < 0 && now >= retry_at_) {
    check(client_.connect());
    if (client_.fd() >= 0) {
      answered_ = 0;
      watch();
      continue_handshake();
    }
  }
  const std::optional<Time> look_at = handlers_.on_absence ? watch_for_absence(now) : std::nullopt;
  watch_.want({.write = client_.unsent_bytes() > 0});
  if (client_.is_direct()) {
    return sooner(look_at, checked_at_ + takeover_check_interval);
  }
  return sooner(look_at, client_.fd() < 0 ? std::optional{retry_at_} : std::nullopt);
}

std::optional<Time> Reconnector::watch_for_absence(Time now) {
  const Patience& patience = client_.patience();
  if (is_ready() && !client_.is_probing()) {
    tell_at_.reset();
    told_ = false;
    probe_at_ = probe_at_.value_or(now + patience.probe_after);
    if (now < *probe_at_) {
      return probe_at_;
    }
    check(client_.probe());
  }
  probe_at_.reset();
  tell_at_ = tell_at_.value_or(now + patience.tell_after - (is_ready() ? patience.probe_after : Duration{}));
  if (now >= *tell_at_ && !std::exchange(told_, true)) {
    handlers_.on_absence(is_ready() ? client_.explain_silence() : last_loss_);
  }
  return told_ ? std::nullopt : tell_at_;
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
    probe_at_ = tell_at_ = std::nullopt;  // a sign of life, though a probe may be stuck behind it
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
    last_loss_ = result.error();
    watch_ = {};
    watched_.reset();
    client_.disconnect();
    retry_at_ = wall_clock() + reconnect_pause;
  }
}

}  // namespace allot
