#pragma once

#include "client/library/context.h"

namespace allot {

// Adds the variables that a login on this host gives the user, where the context lacks them.
Result<> add_login(Context& context);

}  // namespace allot
