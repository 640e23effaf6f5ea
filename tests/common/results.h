#pragma once

#include <string>

#include <gmock/gmock.h>

#include "common/model/error.h"

namespace allot {

// The value of a result that should have one; otherwise the test fails with the error.
template <class T>
T must(Result<T> result) {
  if (!result) {
    ADD_FAILURE() << result.error().line();
    return T{};
  }
  return *std::move(result);
}

MATCHER_P(IsRefusedWith, words, "is refused with \"" + std::string{words} + '"') {
  *result_listener << (arg ? "it was accepted" : "it says: " + arg.error().line());
  return !arg && arg.error().line().contains(words);
}

MATCHER(IsAccepted, "") {
  *result_listener << (arg ? "" : "it says: " + arg.error().line());
  return arg.has_value();
}

}  // namespace allot
