#include "client/library/master_release.h"

namespace allot {

Result<> check_master_reads(Client& client, Capabilities needs) {
  const Capabilities vital = needs & Capabilities{Capability::containers, Capability::file_transfer};
  if (vital.empty()) {
    return {};
  }
  const auto known = client.call(api::Identify{});  // which that master refuses
  if (known) {
    return {};
  }
  if (known.error().fault == Fault::unavailable || known.error().fault == Fault::denied) {
    return fail(known.error());
  }
  return fail({.cause = fmt::format("the master does not support {}", vital.names()),
               .remedy = "an admin should upgrade it, or restart it if that has been done"});
}

}  // namespace allot
