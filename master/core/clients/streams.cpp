#include "master/core/clients/streams.h"

#include "common/model/try.h"

namespace allot {
namespace {

constexpr int most_opening_for_one_user = 1024;

std::unexpected<Error> host_is_away(const std::string& name) {
  return fail({.cause = fmt::format("{} is not connected to the master", name), .fault = Fault::unavailable});
}

Result<const Node*> able_to_serve(const Node& node, Uid owner) {
  if (node.only_user().value_or(owner) != owner) {
    return fail("the worker on {} acts only for its own user", node.name());
  }
  if (node.stored.hardware && !node.stored.hardware->capabilities.covers({Capability::streams})) {
    return fail({.cause = fmt::format("the allot on {} does not support {}", node.name(),
                                      Capabilities{Capability::streams}.names()),
                 .remedy = "an admin should upgrade it"});
  }
  return &node;
}

}  // namespace

Result<const Node*> Streams::server_on(const std::string& host, Uid owner) const {
  if (!host.empty()) {
    const Node* node = nodes_.find(host);
    if (node == nullptr) {
      return fail("{} is no longer in the cluster", host);
    }
    return node->connected() ? able_to_serve(*node, owner) : host_is_away(host);
  }
  const HostFacts& facts = host_.facts();
  if (facts.master_uid == root_uid || facts.master_uid == owner) {
    return nullptr;
  }
  for (const Node* node : nodes_.local_nodes()) {
    if (able_to_serve(*node, owner)) {
      return node;
    }
  }
  return fail({.cause = fmt::format("no worker runs on {}, and its master cannot read your files", facts.name),
               .remedy = "an admin can start one that takes no jobs, with `sudo allot join --login` there",
               .fault = Fault::unavailable});
}

Result<> Streams::check_host(const std::string& host, Uid owner) const {
  TRY(server_on(host, owner));
  return {};
}

Result<std::string> Streams::relay_address_for(const Node* node, const std::string& port) const {
  if (node == nullptr || (node->connected() && node->session->master_host.empty())) {
    return host_.facts().stream_socket;
  }
  if (!node->connected()) {
    return host_is_away(node->name());
  }
  return fmt::format("{}:{}", node->session->master_host, port);
}

Result<> Streams::open(const ClientId& caller, const std::string& host, link::Serve serve) {
  const Uid owner = serve.job.owner.uid;
  TRY(check_host(host, owner));
  if (opening_[owner] >= most_opening_for_one_user) {
    return fail({.cause = "you are opening too many streams at once", .fault = Fault::unavailable});
  }
  ++opening_[owner];
  const std::string ticket = host_.random_bytes(api::ticket_bytes);
  serve.pass = {.ticket = ticket, .key = host_.random_bytes(api::stream_key_bytes)};
  auto then = [this, caller, host, owner, serve = std::move(serve)](const Result<std::string>& port, Time /*now*/) {
    if (--opening_[owner] == 0) {
      opening_.erase(owner);
    }
    const auto pass = port ? introduce(caller, host, serve, *port) : fail(port.error());
    clients_.send(caller, pass ? api::Response{*pass} : api::Response{pass.error()});
  };
  ports_.enqueue([this, ticket, owner, then = std::move(then)] { ports_.order(AdmitStream{ticket, owner}, then); });
  return {};
}

Result<api::StreamPass> Streams::introduce(const ClientId& caller, const std::string& host, link::Serve serve,
                                           const std::string& port) {
  const Node* server = TRY(server_on(host, serve.job.owner.uid));
  api::StreamPass pass = serve.pass.value_or(api::StreamPass{});
  pass.address = TRY(relay_address_for(server, port));
  serve.pass = pass;
  pass.address = TRY(relay_address_for(clients_.relay(caller.via), port));
  send(server, std::move(serve));
  return pass;
}

void Streams::find_relay_port(Uid asker, PortOrders::Done then) {
  const AdmitStream unused{host_.random_bytes(api::ticket_bytes), asker};
  ports_.enqueue([this, unused, then = std::move(then)] { ports_.order(unused, then); });
}

Result<> Streams::order(const std::string& host, link::Serve serve) {
  const Node* server = TRY(server_on(host, serve.job.owner.uid));
  send(server, std::move(serve));
  return {};
}

void Streams::send(const Node* server, link::Serve serve) {
  if (server == nullptr) {
    outbox_.services.push_back(std::move(serve));
  } else {
    nodes_.send(server->name(), std::move(serve));
  }
}

}  // namespace allot
