#pragma once

#include <cstddef>
#include <cstdint>

// All that liballot-regexp.so offers. Only plain types cross, since it has a C++ runtime of its own.
namespace allot::htcondor {

constexpr std::int64_t longest_regexp = 1024;

// 1 if the pattern matches part of the subject, 0 if it does not, and -1 if it is no pattern or too large a one.
extern "C" int allot_regexp_matches(const char* pattern, std::size_t pattern_size, const char* subject,
                                    std::size_t subject_size, bool ignore_case);

}  // namespace allot::htcondor
