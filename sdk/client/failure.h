#pragma once

#include <allot/client.h>

#include "common/model/error.h"

namespace allot {

[[noreturn]] void throw_failure(const Error& error);

// Inside, an error is a value. The public API throws it.
template <class Value>
Value or_throw(Result<Value> result) {
  if (!result) {
    throw_failure(result.error());
  }
  if constexpr (!std::is_void_v<Value>) {
    return *std::move(result);
  }
}

}  // namespace allot
