#pragma once

#include <optional>
#include <string_view>

namespace allot::htcondor {

// Whether a POSIX extended expression matches somewhere in `subject`; nothing if it is malformed, too large, or has
// counts in braces or back references. The time is at most in proportion to the product of the two lengths.
//
// The C library's has no such bound: it hangs on compiling a hundred bytes, and other users' attributes get here too.
std::optional<bool> regexp_finds(std::string_view pattern, std::string_view subject, bool ignores_case);

}  // namespace allot::htcondor
