#include "master/server/requests/call.h"

namespace allot {

Result<> answer(const Call& /*call*/, const api::ReadEvents& /*request*/) { return fail("not built yet"); }

}  // namespace allot
