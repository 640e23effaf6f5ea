#include "master/daemon/station.h"

#include <unistd.h>

#include <utility>

#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/log.h"
#include "master/daemon/enrolment.h"
#include "master/records/clock_step.h"
#include "master/records/records.h"

namespace allot {

Station::Station(EventLoop& loop, StoreWithCopy stores, const std::optional<replication::Membership>& membership,
                 DiskReserve& reserve, std::string boot_id, const MasterOptions& options)
    : loop_(loop),
      reserve_(reserve),
      boot_id_(std::move(boot_id)),
      options_(options),
      facts_{.name = host_name(),
             .master_uid = own_uid(),
             .serves_everyone = options.shared || own_uid() == root_uid,
             .local_endpoint = "ipc://" + options.directory.master_state() + "/workers.sock",
             .stream_socket = options.directory.stream_socket()},
      host_(loop, options.directory, std::move(stores), reserve),
      replica_(host_, membership, wall_clock()),
      ports_(loop, KeyPair::from_secret(cluster_key()), facts_.local_endpoint,
             {.admits = [this](const std::string& key) { return admits(key); },
              .on_frame = [this](const std::string& address, const std::string& key,
                                 std::string_view frame) { on_link_frame(address, key, frame); },
              .on_gone = [this](const std::string& address) { on_link_gone(address); }}),
      etcd_(loop, KeyPair::from_secret(cluster_key()).public_key, options.directory.path() + "/etcd") {
  host_.link_to_peer(membership);
}

std::string Station::cluster_key() {
  if (const auto& own = replica_.membership()) {
    return own->cluster_key;
  }
  Records records{replica_.tables()};
  auto access = records.setting<StoredAccess>();
  if (access.secret_key.empty()) {
    access.secret_key = random_bytes(key_bytes);
    records.save(access);
  }
  return access.secret_key;
}

Result<> Station::listen() {
  TRY(ports_.open_local());
  if (const auto mended = mend(); !mended) {
    log::error("{}", mended.error().cause);
  }
  ::unlink(options_.directory.standby_file().c_str());
  follow_role();
  return {};
}

Result<> Station::mend() {
  TRY(ports_.mend_local());
  if (const auto& own = replica_.membership(); own && !own->dismissed) {
    TRY(ports_.open_port(own->listen));
  }
  return {};
}

Error Station::why_not_serving() const {
  const replication::Membership& own = *replica_.membership();
  if (own.dismissed) {
    return {.cause = fmt::format("this host is no longer the standby of {}", own.peer.host),
            .remedy = fmt::format("`allot join --standby` makes it one again; to be rid of its copy, `allot down` and "
                                  "remove {} and {}",
                                  options_.directory.master_state(), options_.directory.peer_file()),
            .fault = Fault::unavailable};
  }
  if (replica_.role() == replication::Role::standby) {
    return {.cause = fmt::format("this host is the standby of {}", own.peer.host),
            .remedy = "work there; if that host is lost, `allot promote` makes this one the master",
            .fault = Fault::unavailable};
  }
  return {.cause = fmt::format("this master serves nothing until it knows that {} has not taken over", own.peer.host),
          .remedy = "start that host; if it is gone for good, run `allot promote --force` here",
          .fault = Fault::unavailable};
}

Result<Master*> Station::master() { return service_ ? Result<Master*>{&service_->master()} : fail(why_not_serving()); }

void Station::on_client_frame(Listener& clients, ConnectionId connection, const Peer& peer, std::string_view frame) {
  if (service_) {
    service_->master().on_client_frame(connection, peer.uid, peer.gid, frame, wall_clock());
    return;
  }
  const auto request = decode<api::Request>(frame);
  const auto* promote = request ? std::get_if<api::Promote>(&request->body) : nullptr;
  if (promote == nullptr) {
    clients.send(connection, encode(api::Response{why_not_serving()}));
  } else if (peer.uid != root_uid && peer.uid != facts_.master_uid) {
    const Error denied{.cause = "only root and the cluster's owner may promote a standby", .fault = Fault::denied};
    clients.send(connection, encode(api::Response{denied}));
  } else {
    const auto answer = [this, connection](const Result<std::string>& outcome) {
      promotions_.emplace_back(connection,
                               outcome ? api::Response{api::Promoted{*outcome}} : api::Response{outcome.error()});
    };
    replica_.promote(promote->force, answer, wall_clock());
  }
}

void Station::on_client_closed(ConnectionId connection) {
  if (service_) {
    service_->master().on_client_closed(connection, wall_clock());
  }
}

bool Station::admits(const std::string& key) {
  if ((host_.peer() != nullptr && key == host_.peer()->peer_key()) || replica_.dismissal_of(key)) {
    return true;
  }
  return service_ ? service_->master().admits(key, wall_clock()) : waiting_.admits(host_.store(), key, wall_clock());
}

void Station::on_link_frame(const std::string& address, const std::string& key, std::string_view frame) {
  if (host_.peer() != nullptr && key == host_.peer()->peer_key()) {
    has_heard_peer_ = true;
    host_.peer()->note_heard();
    replica_.on_frame(frame, wall_clock());
  } else if (const auto dismissal = replica_.dismissal_of(key)) {
    std::ignore = ports_.hub().send(address, *dismissal);
  } else if (frame.starts_with(enrolment_prefix)) {
    const auto theirs = enrol(key, frame.substr(enrolment_prefix.size()));
    const auto reply =
        theirs ? replication::Enrolment{.membership = *theirs} : replication::Enrolment{.refusal = theirs.error()};
    enrolments_.emplace_back(address, std::string{enrolment_prefix} + encode(reply));
  } else if (service_) {
    service_->master().on_worker_frame(address, key, frame, wall_clock());
  } else {
    const WaitingWorkers::Heard heard = waiting_.on_frame(address, key, frame);
    replica_.on_witness(heard.term);
    // Its token, or all that it has heard, may be from before the other host joined.
    if (const auto& own = replica_.membership(); heard.wants_to_join || heard.term.epoch < own->epoch) {
      const link::Down elsewhere{.body = link::Settings{.masters = {own->peer.endpoint, own->self.endpoint}},
                                 .term = heard.term};
      std::ignore = ports_.hub().send(address, encode(elsewhere));
    }
  }
}

void Station::on_link_gone(const std::string& address) {
  if (service_) {
    service_->master().on_worker_gone(address, wall_clock());
  } else {
    waiting_.on_gone(address);
  }
}

Result<replication::Membership> Station::enrol(const std::string& key, std::string_view request) {
  Master& core = *TRY(master());
  TRY(core.check_standby_token(key, wall_clock()));
  const auto standby = TRY(decode<replication::Enrol>(request));
  if (has_retired() || ports_.address().empty()) {
    return fail("the master is stepping down, or has closed its port");
  }
  auto own = TRY(membership_with(standby, facts_));
  own.cluster_key = core.access().secret_key;
  own.listen = ports_.address();
  auto theirs = TRY(replica_.enrol(std::move(own), wall_clock()));
  core.spend_standby_token(key, standby.worker_key, wall_clock());
  log::info("{} has joined as the standby", standby.self.host);
  return theirs;
}

void Station::start_service() {
  Records records{replica_.tables()};
  if (const auto& own = replica_.membership(); own && records.setting<StoredAccess>().port != own->listen) {
    records.save(StoredAccess{.secret_key = own->cluster_key, .port = own->listen});
  }
  if (follow_clock(replica_.tables(), {.boot_id = boot_id_, .booted = time_of_boot()})) {
    replica_.commit_then([](bool /*wrote*/) {});
  }
  service_ = std::make_unique<Service>(loop_, replica_, ports_, reserve_, facts_, options_);
  service_->listen();
  for (const auto& [key, greeting] : waiting_.take_greetings()) {
    service_->master().on_worker_frame(greeting.address, key, greeting.frame, wall_clock());
  }
}

void Station::follow_role() {
  const std::string file = options_.directory.standby_file();
  if (const auto& own = replica_.membership(); own && own->dismissed) {
    if (std::exchange(noted_as_heard_, std::nullopt).has_value()) {
      ::unlink(file.c_str());
    }
  } else if (replica_.role() == replication::Role::standby && noted_as_heard_ != has_heard_peer_) {
    or_store_failure(replace_file(file, has_heard_peer_ ? replica_.membership()->peer.host + "\n" : "", 0644));
    if (!std::exchange(noted_as_heard_, has_heard_peer_).has_value()) {
      log::info("this host is the standby of {}", replica_.membership()->peer.host);
    }
  } else if (replica_.role() == replication::Role::master && !service_) {
    ::unlink(file.c_str());
    start_service();
    replica_.advance(wall_clock());  // that may have been a long pause
  }
}

void Station::finish_turn(Listener& clients) {
  ports_.hub().pump();
  if (const auto dismissal = host_.peer() != nullptr ? host_.peer()->take_dismissal() : std::nullopt) {
    replica_.on_frame(*dismissal, wall_clock());
  }
  for (const replication::Reading& reading : etcd_.take_readings(wall_clock())) {
    replica_.on_reading(reading, wall_clock());
  }
  replica_.advance(wall_clock());
  if (!service_) {
    follow_role();
  }
  if (has_retired()) {
    return;
  }
  if (service_) {
    service_->finish_turn(clients);
  }
  etcd_.want(replica_.etcd_orders(), wall_clock());
  for (const auto& [address, frame] : std::exchange(enrolments_, {})) {
    std::ignore = ports_.hub().send(address, frame);
  }
  for (const auto& [connection, response] : std::exchange(promotions_, {})) {
    clients.send(connection, encode(response));
  }
  if (host_.peer() != nullptr) {
    host_.peer()->pump();
  }
}

std::optional<Time> Station::wake_at() {
  if (ports_.hub().has_input()) {
    return Time{};
  }
  return sooner(sooner(replica_.wake_at(), etcd_.wake_at()), service_ ? service_->wake_at() : std::nullopt);
}

}  // namespace allot
