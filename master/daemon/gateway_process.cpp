#include "master/daemon/gateway_process.h"

#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/log.h"
#include "common/system/tcp.h"

namespace allot {
namespace {

constexpr Duration dashboard_retry_interval = std::chrono::seconds{1};

}  // namespace

Result<std::string> GatewayProcess::open(const api::Dashboard& wanted) {
  if (server_.size() > 0 && encode(wanted) == encode(*wanted_)) {
    return wanted.address;
  }
  // The new address may overlap the old one, which therefore goes first.
  const auto before = wanted_;
  close();
  if (const auto started = start(wanted); !started) {
    close();
    if (before) {
      resume(*before);
    }
    return fail(started.error());
  }
  return wanted_->address;
}

void GatewayProcess::resume(api::Dashboard wanted) {
  wanted_ = std::move(wanted);
  retry_at_ = Time{};
  advance(wall_clock());
}

void GatewayProcess::close() {
  server_.clear();
  port_.reset();
  wanted_.reset();
  retry_at_.reset();
}

void GatewayProcess::advance(Time now) {
  if (!retry_at_ || now < *retry_at_) {
    return;
  }
  retry_at_.reset();
  if (const auto started = start(*wanted_); !started) {
    retry_at_ = now + dashboard_retry_interval;
    if (std::exchange(last_complaint_, started.error().cause) != started.error().cause) {
      log::error("there is no dashboard for now: {}", last_complaint_);
    }
  }
}

Result<> GatewayProcess::start(api::Dashboard wanted) {
  if (!port_) {
    port_ = TRY(listen_tcp(split_address(wanted.address)));
    wanted.address = local_address_of(port_.get()).text();
  }
  // Through the pipe, the token is in no process listing.
  Pipe lifetime_pipe = TRY(make_pipe());
  TRY(write_all(lifetime_pipe.write.get(), encode(wanted)));
  const auto on_end = [this](const Result<std::string>& outcome) {
    log::warning("the dashboard is started again: {}", outcome ? "it ended" : outcome.error().cause);
    retry_at_ = wall_clock() + dashboard_retry_interval;
  };
  TRY(server_.start({.spawn = {.arguments = {sibling_program("allot-web"), "--dir", directory_},
                               .descriptors = {lifetime_pipe.read.get(), -1, log::descriptor(), port_.get()}},
                     .on_end = on_end}));
  log::info("the dashboard is on {}", wanted.address);
  lifetime_pipe_ = std::move(lifetime_pipe.write);
  wanted_ = std::move(wanted);
  return {};
}

}  // namespace allot
