#pragma once

namespace allot {

// Of a store, and of a backup of it. It goes up with any change that old data cannot be read under.
inline constexpr int store_format = 1;

}  // namespace allot
