#include "master/server/requests/call.h"

namespace allot {

Result<api::Overview> answer(const Call& /*call*/, const api::ReadOverview& /*request*/) { return fail("not yet"); }
Result<api::History> answer(const Call& /*call*/, const api::ReadHistory& /*request*/) { return fail("not yet"); }
Result<api::BriefPage> answer(const Call& /*call*/, const api::ListBriefs& /*request*/) { return fail("not yet"); }
Result<api::Dashboard> answer(const Call& /*call*/, const api::OpenDashboard& /*request*/) { return fail("not yet"); }
Result<api::DashboardClosed> answer(const Call& /*call*/, const api::CloseDashboard& /*request*/) {
  return fail("not yet");
}

}  // namespace allot
