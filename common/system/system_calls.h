#pragma once

// Calls that are younger than glibc 2.28 and Linux 4.18, the oldest that we run on. They have one number on every
// architecture, and fail with ENOSYS where the kernel lacks them.
namespace allot::system_calls {

inline constexpr long pidfd_open = 434;
inline constexpr long clone3 = 435;
inline constexpr long close_range = 436;

}  // namespace allot::system_calls
