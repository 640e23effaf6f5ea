#include "master/daemon/etcd_client.h"

#include <sys/socket.h>

#include <array>

#include "common/link/keys.h"
#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/log.h"
#include "common/text/strings.h"

namespace allot {

EtcdClient::EtcdClient(EventLoop& loop, std::string_view cluster_key, std::string certificates)
    : loop_(loop),
      certificates_(std::move(certificates)),
      poller_(in_hex(digest(cluster_key).substr(0, 8))),
      program_(loop) {}

std::vector<replication::Reading> EtcdClient::take_readings(Time now) {
  std::vector<replication::Reading> readings;
  while (line_) {
    std::array<char, 8192> message{};
    const ssize_t size = ::recv(line_.get(), message.data(), message.size(), MSG_DONTWAIT);
    if (size <= 0) {
      if (size == 0) {
        watch_ = {};  // until the program's end is reported
      }
      break;
    }
    const auto answer = decode<etcd::Answer>({message.data(), static_cast<std::size_t>(size)});
    if (const auto reading = answer ? poller_.on_answer(*answer, now) : std::nullopt) {
      readings.push_back(*reading);
    }
  }
  if (!readings.empty() && std::exchange(has_told_of_outage_, false)) {
    log::info("etcd answers again");
  }
  return readings;
}

void EtcdClient::want(const replication::EtcdOrders& orders, Time now) {
  if (const auto call = poller_.advance(orders, now)) {
    if (const Result<> sent = send(*call); !sent) {
      poller_.on_answer({.id = call->id, .failure = sent.error().line()}, now);
    }
    if (const std::string outage = poller_.outage(); !outage.empty() && !std::exchange(has_told_of_outage_, true)) {
      log::warning("no member of etcd answers, so there can be no takeover: {}", outage);
    }
  } else if (orders.failover.etcd.empty()) {
    stop();
    has_told_of_outage_ = false;
  }
}

Result<> EtcdClient::send(const etcd::Call& call) {
  if (!line_) {
    TRY(start());
  }
  const std::string message = encode(call);
  if (::send(line_.get(), message.data(), message.size(), MSG_DONTWAIT | MSG_NOSIGNAL) < 0) {
    const auto failure = fail_errno("write to", "allot-etcd");
    stop();
    return failure;
  }
  return {};
}

Result<> EtcdClient::start() {
  SocketPair line = TRY(make_socket_pair(SOCK_SEQPACKET));
  const auto on_end = [this](const Result<std::string>& outcome) {
    log::warning("allot-etcd is started again: {}", outcome ? "it ended" : outcome.error().cause);
    watch_ = {};
    line_.reset();
  };
  TRY(program_.start({.spawn = {.arguments = {sibling_program("allot-etcd"), certificates_},
                                .descriptors = {line.theirs.get(), line.theirs.get(), log::descriptor()},
                                .directory = "/"},
                      .on_end = on_end}));
  line_ = std::move(line.ours);
  watch_ = loop_.watch(line_.get(), [] {});  // the turn that follows takes the readings
  return {};
}

void EtcdClient::stop() {
  watch_ = {};
  line_.reset();
  program_.clear();
}

}  // namespace allot
