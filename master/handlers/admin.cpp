#include <algorithm>
#include <set>

#include "common/model/try.h"
#include "common/model/validate.h"
#include "common/site/webhook.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"
#include "master/handlers/lookup.h"

namespace allot {
namespace {

Result<std::vector<Node*>> joined_nodes(const AdminCall& call, const std::vector<std::string>& names) {
  std::vector<Node*> nodes;
  for (const std::string& name : std::set<std::string>{names.begin(), names.end()}) {
    nodes.push_back(call.nodes.find(name));
    if (nodes.back() == nullptr) {
      return no_such_node(call, name);
    }
  }
  return nodes;
}

api::SiteChanges changes_under(const Scheduler& scheduler, const Site& site) {
  StrandedJobs stranded = scheduler.stranded_under(site);
  return {.changes = describe_changes(scheduler.site(), site),
          .stranded = std::move(stranded.first),
          .more_stranded = stranded.more};
}

}  // namespace

Result<NowOrAside<api::SiteChanges>> answer(const AdminCall& call, const api::ApplySite& request) {
  if (!request.dry_run) {
    TRY(require_admin(call.caller, "change the site file"));
  }
  const auto present = call.records.setting<StoredSite>();
  if (request.based_on && *request.based_on != present.revision) {
    return fail(Error{.cause = "someone else changed the site file meanwhile", .remedy = "make your change again"});
  }
  if (request.text == present.text) {
    return api::SiteChanges{};
  }
  if (request.dry_run) {
    const auto compare = [text = request.text](const Call& later) -> Result<api::SiteChanges> {
      const Site site = TRY(parse_site(text));
      return changes_under(later.state.scheduler, site);
    };
    return Aside<api::SiteChanges>{compare, request.text.size()};
  }
  Site site = TRY(parse_site(request.text));
  if (std::ranges::count(site.notify, hidden_webhook, &SiteNotify::webhook) > 0) {
    return fail(Error{.cause = "this copy of the site file has a hidden webhook",
                      .remedy = "put its URL back, as `allot config show` prints it for an admin"});
  }
  api::SiteChanges reply = changes_under(call.scheduler, site);
  call.records.save(StoredSite{.text = request.text, .revision = present.revision + 1});
  call.records.log({.time = call.now, .kind = EventKind::site_changed, .detail = "by " + call.caller.user.name});
  const Site before = call.scheduler.site();
  call.scheduler.configure(std::move(site), call.now);
  call.nodes.site_changed(before, call.now);
  call.reclaims.follow_site(call.now);
  return reply;
}

Result<api::Done> answer(const AdminCall& call, const api::Drain& request) {
  TRY(require_admin(call.caller, "drain a node"));
  TRY(validate_name(request.reason, "the reason"));
  for (Node* node : TRY(joined_nodes(call, request.nodes))) {
    call.nodes.set_drained(*node, request.reason.empty() ? "drained by " + call.caller.user.name : request.reason,
                           call.now);
  }
  return api::Done{};
}

Result<api::Done> answer(const AdminCall& call, const api::Resume& request) {
  TRY(require_admin(call.caller, "resume a node"));
  for (Node* node : TRY(joined_nodes(call, request.nodes))) {
    call.nodes.set_drained(*node, "", call.now);
    call.power.wake(node->name(), call.now);
  }
  return api::Done{};
}

Result<api::Done> answer(const AdminCall& call, const api::RemoveNodes& request) {
  TRY(require_admin(call.caller, "remove a node"));
  std::vector<std::string> own = request.nodes;
  std::erase_if(own, [&](const std::string& name) { return call.nodes.lender_of(name) != nullptr; });
  for (const Node* node : TRY(joined_nodes(call, own))) {
    const std::string name = node->name();
    call.tokens.revoke_those_of(*node);
    call.api_tokens.revoke_those_made_on(name);
    call.runs.node_removed(name, call.now);
    call.nodes.remove(name, call.now);
  }
  for (const std::string& name : request.nodes) {
    if (NodeLender* lender = call.nodes.lender_of(name)) {
      lender->release(name, "it was removed by " + call.caller.user.name, call.now);
    }
  }
  return api::Done{};
}

Result<api::BackupPiece> answer(const WaitingCall& call, const api::ReadBackup& request) {
  TRY(require_admin(call.caller, "make a backup"));
  return call.backups.read(call.caller, request.offset, call.now);
}

}  // namespace allot
