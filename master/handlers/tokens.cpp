#include "common/model/try.h"
#include "common/model/validate.h"
#include "master/handlers/lookup.h"

namespace allot {

Result<> answer(const AdminCall& call, const api::IssueToken& request) {
  TRY(require_admin(call.caller, "let nodes join"));
  TRY(validate_span(request.lifetime, "the token's lifetime"));
  TRY(validate_name(request.for_user, "the user"));
  if (request.standby && (request.local || !request.for_user.empty())) {
    return fail("a standby holds the jobs of every user, so its token cannot be for one user or host");
  }
  const auto reply = [&clients = call.clients, client = call.caller.id](const Result<JoinToken>& token, Time /*now*/) {
    clients.send(client, token ? api::Response{token->issued} : api::Response{token.error()});
  };
  if (request.for_user.empty()) {
    call.tokens.issue(request, {.local = request.local, .standby = request.standby}, call.now, reply);
    return {};
  }
  const auto issue = [&tokens = call.tokens, request, reply](const Result<Host::Uids>& uids, Time now) {
    if (uids && uids->front()) {
      tokens.issue(request, {.local = request.local, .only_user = uids->front()}, now, reply);
    } else {
      reply(uids ? fail("there is no user '{}'", request.for_user) : fail(uids.error()), now);
    }
  };
  call.state.host.find_uids({request.for_user}, call.now, issue);
  return {};
}

Result<api::TokenList> answer(const Call& call, const api::ListTokens& /*request*/) {
  TRY(require_admin(call.caller, "list tokens"));
  return call.state.tokens.list(call.now);
}

Result<api::Done> answer(const AdminCall& call, const api::RevokeTokens& request) {
  TRY(require_admin(call.caller, "revoke tokens"));
  TRY(call.tokens.revoke(request));
  return api::Done{};
}

Result<> answer(const AdminCall& call, const api::ClosePort& /*request*/) {
  TRY(require_admin(call.caller, "close the port"));
  if (call.state.host.standby()) {
    return fail(Error{.cause = "the standby needs the port", .remedy = "first `allot nodes remove --standby`"});
  }
  if (!call.scheduler.site().overflow.empty()) {
    return fail(
        Error{.cause = "overflow workers need the port", .remedy = "first take [[overflow]] out of the site file"});
  }
  call.tokens.close_port([&clients = call.clients, client = call.caller.id](const Result<>& closed) {
    clients.send(client, closed ? api::Response{api::Done{}} : api::Response{closed.error()});
  });
  return {};
}

}  // namespace allot
