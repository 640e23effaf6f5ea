#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "client/dialects/htcondor/classad/expression.h"

namespace allot::htcondor {

inline constexpr int macro_depth = 32;
inline constexpr std::size_t macro_bytes = 1U << 20U;

// The `key = value` lines of a submit file. Commands are macros too.
class Macros {
 public:
  struct Definition {
    std::string name;  // as it was spelt, but with "MY." for "+"
    std::string text;
    std::string origin;  // "job.sub:3"; empty for what is predefined
    bool used = false;
  };

  // A use of the macro itself in `text` means its value so far.
  Result<> define(std::string_view name, std::string_view text, std::string origin);
  // As it is, and with no complaint if it is never used.
  void predefine(std::string_view name, std::string text);
  void forget(std::string_view name);

  // By name in lower case.
  [[nodiscard]] const std::map<std::string, Definition>& definitions() const { return definitions_; }
  // Expanded, and none if it is not defined.
  Result<std::optional<std::string>> value_of(std::string_view name);
  Result<std::string> expand(std::string_view text);

 private:
  Result<> count_work(std::size_t work);
  Result<std::string> expand(std::string_view text, int depth);
  Result<std::optional<std::string>> lookup(std::string_view name, int depth);
  // None if `$function(body)` is not a macro.
  Result<std::optional<std::string>> call(const std::string& function, std::string_view body, int depth);
  // "$$(body)", which HTCondor fills in on the machine.
  Result<std::string> deferred(std::string_view body, int depth);
  Result<std::string> compute(const std::string& function, const std::string& body, int depth);

  std::map<std::string, Definition> definitions_;
  std::size_t work_ = 0;
  std::size_t total_work_ = 0;
};

bool is_macro_name(std::string_view name);
// Expanded text as an expression that refers to nothing.
Result<Value> evaluate_text(std::string_view text);
// Without a comment after it. HTCondor allows none, but after a number or a keyword it has one plain meaning.
std::string_view without_comment(std::string_view text);

}  // namespace allot::htcondor
