#include "common/model/error.h"

#include <cstdio>
#include <cstdlib>

namespace allot {

std::string Error::line() const { return remedy.empty() ? cause : cause + "; " + remedy; }

Error Error::within(std::string_view context) const {
  return {.cause = fmt::format("{}: {}", context, cause), .remedy = remedy, .fault = fault, .subject = subject};
}

Error Error::about(Subject what) const {
  return {.cause = cause, .remedy = remedy, .fault = fault, .subject = subject == Subject::none ? what : subject};
}

void invariant(bool holds, const char* what, const char* file, int line) {
  if (!holds) {
    std::fprintf(stderr, "%s:%d: broken invariant: %s\n", file, line, what);
    std::abort();
  }
}

}  // namespace allot
