#include <algorithm>
#include <set>

#include "common/model/try.h"
#include "common/model/validate.h"
#include "common/text/strings.h"
#include "common/text/units.h"
#include "master/core/invitation.h"
#include "master/handlers/lookup.h"

namespace allot {
namespace {

std::unexpected<Error> no_such_node(const Call& call, const std::string& name) {
  std::vector<std::string> known;
  for (const NodeView& node : call.cluster.scheduler.nodes(call.now)) {
    known.push_back(node.name);
  }
  const bool declared = std::ranges::find(known, name) != known.end();
  return fail(Error{.cause = declared ? fmt::format("node {} has not joined", name)
                                      : fmt::format("there is no node '{}'{}", name, did_you_mean(name, known)),
                    .fault = Fault::not_found});
}

Result<std::vector<Node*>> joined_nodes(const Call& call, const std::vector<std::string>& names) {
  std::vector<Node*> nodes;
  for (const std::string& name : std::set<std::string>{names.begin(), names.end()}) {
    nodes.push_back(call.cluster.fleet.find(name));
    if (nodes.back() == nullptr) {
      return no_such_node(call, name);
    }
  }
  return nodes;
}

}  // namespace

Result<api::SiteChanges> answer(const Call& call, const api::ApplySite& request) {
  Cluster& cluster = call.cluster;
  if (!request.dry_run) {
    TRY(require_admin(call, "change the site file"));
  }
  Site site = TRY(parse_site(request.text));
  const auto present = cluster.records.setting<StoredSite>();
  if (request.based_on && *request.based_on != present.revision) {
    return fail(Error{.cause = "someone else changed the site file meanwhile", .remedy = "make your change again"});
  }
  if (request.text == present.text) {
    return api::SiteChanges{};
  }
  api::SiteChanges reply{.changes = describe_changes(cluster.scheduler.site(), site),
                         .stranded = cluster.scheduler.stranded_under(site)};
  if (!request.dry_run) {
    cluster.records.save(StoredSite{.text = request.text, .revision = present.revision + 1});
    cluster.records.log({.time = call.now, .kind = EventKind::site_changed, .detail = "by " + call.caller.user.name});
    const Site before = cluster.scheduler.site();
    cluster.scheduler.configure(std::move(site), call.now);
    cluster.overflow.site_changed(before, call.now);
    cluster.fleet.site_changed(call.now);
  }
  return reply;
}

Result<api::Done> answer(const Call& call, const api::Drain& request) {
  TRY(require_admin(call, "drain a node"));
  TRY(validate_name(request.reason, "the reason"));
  for (Node* node : TRY(joined_nodes(call, request.nodes))) {
    call.cluster.fleet.set_drained(
        *node, request.reason.empty() ? "drained by " + call.caller.user.name : request.reason, call.now);
  }
  return api::Done{};
}

Result<api::Done> answer(const Call& call, const api::Resume& request) {
  TRY(require_admin(call, "resume a node"));
  for (Node* node : TRY(joined_nodes(call, request.nodes))) {
    call.cluster.fleet.set_drained(*node, "", call.now);
  }
  return api::Done{};
}

Result<api::Done> answer(const Call& call, const api::RemoveNodes& request) {
  TRY(require_admin(call, "remove a node"));
  Overflow& overflow = call.cluster.overflow;
  std::vector<std::string> own = request.nodes;
  std::erase_if(own, [&](const std::string& name) { return overflow.has(name); });
  for (const Node* node : TRY(joined_nodes(call, own))) {
    const std::string name = node->name();
    call.cluster.runs.node_removed(name, call.now);
    call.cluster.fleet.remove(name, call.now);
  }
  for (const std::string& name : request.nodes) {
    overflow.release(name, "it was removed by " + call.caller.user.name, call.now);
  }
  overflow.offer_all(call.now);
  return api::Done{};
}

Result<Window> answer(const Call& call, const api::AddWindow& request) {
  constexpr std::size_t most_windows = 1000;
  const Window& window = request.window;
  TRY(require_admin(call, "plan maintenance"));
  TRY(validate_time(window.start, "the start"));
  TRY(validate_time(window.end, "the end"));
  TRY(validate_name(window.reason, "the reason"));
  if (window.end <= std::max(window.start, call.now)) {
    return fail("that maintenance would be over at {}, before it is of use", format_time(window.end));
  }
  if (call.cluster.calendar.windows().size() >= most_windows) {
    return fail("{} maintenance windows are planned, which is the limit", most_windows);
  }
  for (const std::string& name : window.nodes) {
    if (call.cluster.fleet.find(name) == nullptr && call.cluster.scheduler.site().node(name) == nullptr) {
      return no_such_node(call, name);
    }
  }
  return call.cluster.calendar.add(window, call.now);
}

Result<api::Done> answer(const Call& call, const api::RemoveWindow& request) {
  TRY(require_admin(call, "call maintenance off"));
  if (!call.cluster.calendar.remove(request.id, call.now)) {
    return fail(Error{.cause = fmt::format("there is no maintenance window {}", request.id),
                      .remedy = "`allot maintenance list` shows them",
                      .fault = Fault::not_found});
  }
  return api::Done{};
}

Result<api::IssuedToken> answer(const Call& call, const api::IssueToken& request) {
  Cluster& cluster = call.cluster;
  TRY(require_admin(call, "let nodes join"));
  TRY(validate_span(request.lifetime, "the token's lifetime"));
  Grant grant{.local = request.local};
  if (!request.for_user.empty()) {
    grant.only_user = cluster.host.uid_of(request.for_user);
    if (!grant.only_user) {
      return fail("there is no user '{}'", request.for_user);
    }
  }
  return TRY(invite(request, grant, cluster.records, cluster.fleet, cluster.host, call.now)).issued;
}

}  // namespace allot
