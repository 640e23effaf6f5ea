#include "sdk/client/failure.h"

namespace allot {

void throw_failure(const Error& error) {
  using enum Failure::Kind;
  throw Failure{error.fault == Fault::not_found     ? not_found
                : error.fault == Fault::denied      ? denied
                : error.fault == Fault::unavailable ? unavailable
                                                    : refused,
                error.line()};
}

}  // namespace allot
