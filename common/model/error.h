#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/core.h>

namespace allot {

// What a caller may want to treat differently: each dialect has exit codes of its own for these.
enum class Fault { refused, usage, not_found, denied, unavailable, finished };

// What a request was refused over. A dialect leads with its scheduler's words for it, which programs look for.
enum class Subject { none, queue, account, node, feature, resource, size, time_limit, dependency, other_steps };

struct Error {
  std::string cause;
  std::string remedy;
  Fault fault = Fault::refused;
  Subject subject = Subject::none;

  // "cause; remedy"
  [[nodiscard]] std::string line() const;
  // The same error, its cause led by "context: ".
  [[nodiscard]] Error within(std::string_view context) const;
  // The same error with this subject, unless it has one.
  [[nodiscard]] Error about(Subject what) const;
};

template <class T = void>
using Result = std::expected<T, Error>;

template <class... Args>
[[nodiscard]] std::unexpected<Error> fail(fmt::format_string<Args...> cause, Args&&... args) {
  return std::unexpected(Error{.cause = fmt::format(cause, std::forward<Args>(args)...)});
}

[[nodiscard]] inline std::unexpected<Error> fail(Error error) { return std::unexpected(std::move(error)); }

// The result, with any error led by "context: ".
template <class T>
Result<T> within(std::string_view context, Result<T> result) {
  return result ? std::move(result) : Result<T>{fail(result.error().within(context))};
}

template <class T>
Result<T> about(Subject subject, Result<T> result) {
  return result ? std::move(result) : Result<T>{fail(result.error().about(subject))};
}

// Aborts, in every build. For our own mistakes only: bad input is an Error.
void invariant(bool holds, const char* what, const char* file = __builtin_FILE(), int line = __builtin_LINE());

}  // namespace allot
