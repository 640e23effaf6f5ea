#include "common/model/try.h"
#include "master/handlers/call.h"
#include "master/handlers/lookup.h"

namespace allot {

// A daemon that is not the master has no core, and answers this itself.
Result<api::Promoted> answer(const AdminCall& call, const api::Promote& /*request*/) {
  TRY(require_admin(call.caller, "promote a standby"));
  return api::Promoted{"This host is the master already."};
}

Result<> answer(const AdminCall& call, const api::RemoveStandby& /*request*/) {
  TRY(require_admin(call.caller, "remove the standby"));
  if (!call.state.host.standby()) {
    return fail(Error{.cause = "the cluster has no standby", .fault = Fault::not_found});
  }
  call.ports.enqueue([&ports = call.ports, &clients = call.clients, client = call.caller.id] {
    ports.order(DismissStandby{}, [&clients, client](const Result<std::string>& outcome, Time /*now*/) {
      clients.send(client, outcome ? api::Response{api::Done{}} : api::Response{outcome.error()});
    });
  });
  return {};
}

}  // namespace allot
