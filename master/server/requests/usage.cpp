#include "master/server/requests/call.h"

namespace allot {

Result<api::UsagePage> answer(const Call& /*call*/, const api::ReadUsage& /*request*/) { return fail("not built yet"); }

}  // namespace allot
