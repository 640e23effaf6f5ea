#include "common/model/limits.h"
#include "common/model/try.h"
#include "master/handlers/call.h"
#include "master/handlers/lookup.h"

namespace allot {

Result<api::IssuedApiToken> answer(const TokenCall& call, const api::IssueApiToken& request) {
  constexpr std::chrono::days longest{366};
  if (request.lifetime <= Duration{} || request.lifetime > longest) {
    return fail("a token must last for some time, and for at most {} days", longest.count());
  }
  if (request.home.size() > limits::path_bytes) {
    return fail("the path of your home has more than {} bytes", limits::path_bytes);
  }
  if (!call.caller.may_manage_jobs_of(call.caller.user.uid)) {
    return fail(Error{.cause = fmt::format("root gets no token on node {}", call.caller.id.via),
                      .remedy = "ask on the master's host, or mark the node 'trusted' in the site file",
                      .fault = Fault::denied});
  }
  return call.tokens.issue(call.caller, request, call.now);
}

Result<api::ApiTokenList> answer(const Call& call, const api::ListApiTokens& request) {
  if (request.of_everyone) {
    TRY(require_admin(call.caller, "list everyone's tokens"));
  }
  return call.state.api_tokens.list(request.of_everyone ? std::nullopt : std::optional{call.caller.user.uid}, call.now);
}

Result<api::Done> answer(const TokenCall& call, const api::RevokeApiTokens& request) {
  TRY(check_breadth(request.tokens));
  TRY(call.tokens.revoke(call.caller, request));
  return api::Done{};
}

Result<api::Identity> answer(const Call& call, const api::Identify& /*request*/) {
  const Caller& caller = call.caller;
  return api::Identity{.user = caller.user.uid == api::gateway_uid ? std::nullopt : std::optional{caller.user},
                       .admin = caller.admin,
                       .cluster = call.state.scheduler.site().name,
                       .token = call.state.api_tokens.shown_by(caller)};
}

Result<> answer(const TokenCall& call, const api::AwaitTokenEnd& /*request*/) {
  if (call.caller.token.empty()) {
    return fail("no token came with the request");
  }
  call.tokens.await_end(call.caller, call.now);
  return {};
}

}  // namespace allot
