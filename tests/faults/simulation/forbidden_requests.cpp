#include "tests/faults/simulation/forbidden_requests.h"

#include "common/link/keys.h"

namespace allot::faults {
namespace {

Clients::ReplyHandler expect_denial(const char* what, bool job_may_be_pruned = false) {
  return [what, job_may_be_pruned](const api::Response& answer) {
    const auto* verdicts = std::get_if<api::Verdicts>(&answer.body);
    const auto* error = std::get_if<Error>(&answer.body);
    const Fault fault = verdicts != nullptr ? verdicts->verdicts.at(0).error.value_or(Error{}).fault
                        : error != nullptr  ? error->fault
                                            : Fault::refused;
    require(fault == Fault::denied || (job_may_be_pruned && fault == Fault::not_found),
            Promise::kernel_says_who_you_are, "{} is not denied", what);
  };
}

void try_anothers_job(Environment& env, const PlannedJob& plan, Clients& clients) {
  const auto attempt = [&](Clients::RequestBody body, const char* what) {
    clients.ask_anywhere(plan.owner == amy ? bob : amy, std::move(body),
                         expect_denial(what, env.features().keep_finished.has_value()));
  };
  attempt(api::Control{.jobs = {{*plan.id}}}, "another's cancel");
  attempt(api::ReadPayload{*plan.id}, "another's look at a script");
  if (env.features().steps) {
    attempt(api::OpenStep{.task = *plan.id}, "a step in another's job");
    attempt(api::ResumeStep{{.run = {*plan.id, first_attempt}}}, "taking over another's step");
    attempt(api::RenewLease{*plan.id}, "taking over another's allocation");
  }
}

}  // namespace

void try_forbidden_request(Environment& env, const MisusedKeys& keys, const std::vector<PlannedJob>& plans,
                           Clients& clients, SimulatedMaster& master) {
  const PlannedJob& plan = plans[env.below(plans.size())];
  const std::string new_key = digest("no node");
  switch (env.below(8)) {
    case 0:
      if (plan.id) {
        try_anothers_job(env, plan, clients);
      }
      break;
    case 1:
      clients.ask_anywhere(plan.owner, api::RemoveNodes{.nodes = {"n1"}}, expect_denial("a user's admin command"));
      break;
    case 2:
      clients.ask_at_a_node(root_uid, api::IssueToken{}, expect_denial("an admin command from an untrusted node"));
      break;
    case 3:
      clients.ask_at_a_node(root_uid, plan.request, expect_denial("root's job from an untrusted node"));
      break;
    case 4:
      master.from_worker("a second n1", keys.live_token, {.body = link::Join{.node = "n1", .key = new_key}});
      break;
    case 5:
      master.from_worker("a late joiner", keys.expired_token, {.body = link::Join{.node = "late", .key = new_key}});
      break;
    case 6:
      master.from_worker("a removed node", keys.removed_node, {.body = link::Hello{}});
      master.from_worker("a removed node", keys.revoked_token, {.body = link::Join{.node = "back", .key = new_key}});
      break;
    default:
      master.from_worker("a token's holder", keys.live_token, {.body = link::Hello{}});
  }
}

}  // namespace allot::faults
