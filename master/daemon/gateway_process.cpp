#include "master/daemon/gateway_process.h"

#include <linux/capability.h>
#include <unistd.h>

#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/log.h"
#include "common/system/tcp.h"
#include "common/text/strings.h"

namespace allot {
namespace {

constexpr Duration dashboard_retry_interval = std::chrono::seconds{1};

// allot-web would end at once, over and over. Not in every container can root become another user.
Result<> check_root_can_be_left() {
  constexpr std::uint64_t needed = (1U << CAP_SETGID) | (1U << CAP_SETUID);
  const std::vector<std::string> uid_map = words(read_file("/proc/self/uid_map").value_or(""));
  if ((process_status(::getpid(), "CapEff", 16).value_or(needed) & needed) != needed ||
      (uid_map.size() == 3 && uid_map.back() == "1")) {
    return fail(Error{.cause = "the dashboard never runs as root, and here root cannot become another user",
                      .remedy = "start the master as an ordinary user"});
  }
  return {};
}

// A directory that leads to the master and nowhere else, for a process that may not enter the cluster's own.
Result<std::string> make_entrance(const ClusterDirectory& cluster) {
  const ClusterDirectory entrance{cluster.path() + "/gateway"};
  TRY(make_directories(entrance.path(), 0755));
  TRY(replace_file(entrance.master_host_file(), host_name() + "\n", 0644));
  const std::string socket = entrance.master_socket();
  const std::string original = cluster.master_socket();
  ::unlink(socket.c_str());
  if (::link(original.c_str(), socket.c_str()) != 0) {
    return fail_errno("make", socket);
  }
  return entrance.path();
}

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
      advance(wall_clock());
    }
    return fail(started.error());
  }
  return wanted_->address;
}

void GatewayProcess::resume(api::Dashboard wanted) {
  wanted_ = std::move(wanted);
  retry_at_ = Time{};
}

void GatewayProcess::restart() {
  if (wanted_) {
    server_.clear();
    retry_at_ = Time{};
  }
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
  std::string directory = directory_.path();
  if (own_uid() == root_uid) {
    TRY(check_root_can_be_left());
    directory = TRY(make_entrance(directory_));
  }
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
  TRY(server_.start({.spawn = {.arguments = {sibling_program("allot-web"), "--dir", directory},
                               .descriptors = {lifetime_pipe.read.get(), -1, log::descriptor(), port_.get()}},
                     .on_end = on_end}));
  log::info("the dashboard is on {}", wanted.address);
  lifetime_pipe_ = std::move(lifetime_pipe.write);
  wanted_ = std::move(wanted);
  return {};
}

}  // namespace allot
