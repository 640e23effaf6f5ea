#pragma once

#include <utility>

#include "common/model/error.h"

// Yields the value of a Result, or returns its error from the enclosing function. Keep it out of headers.
// g++ 12 destroys earlier members twice when it returns from within a braced initialiser, so give it a statement.
#define TRY(...) ALLOT_TRY_NUMBERED(__COUNTER__, __VA_ARGS__)
#define ALLOT_TRY_NUMBERED(number, ...) ALLOT_TRY_WITH(number, __VA_ARGS__)
#define ALLOT_TRY_WITH(number, ...)                            \
  __extension__({                                              \
    auto tried_##number = (__VA_ARGS__);                       \
    if (!tried_##number) {                                     \
      return ::allot::fail(std::move(tried_##number).error()); \
    }                                                          \
    *std::move(tried_##number);                                \
  })
