#pragma once

#include <kj/string.h>

// Comes before any of Cap'n Proto's headers. Version 0.9 counts on C++20 to reverse these operators, which clang does
// not do while a != is declared beside them.
#ifdef __clang__
namespace kj {
inline bool operator==(const char* a, const StringPtr& b) { return b == StringPtr{a}; }
inline bool operator!=(const char* a, const StringPtr& b) { return b != StringPtr{a}; }
}  // namespace kj
#endif
