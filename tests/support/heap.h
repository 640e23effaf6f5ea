#pragma once

#include <malloc.h>

#include <cstddef>

namespace allot {

// What malloc has handed out and not got back.
inline std::size_t heap_in_use() {
#if __GLIBC_PREREQ(2, 33)
  const auto heap = ::mallinfo2();
  return heap.uordblks + heap.hblkhd;
#else
  const auto heap = ::mallinfo();
  return std::size_t{static_cast<unsigned>(heap.uordblks)} + static_cast<unsigned>(heap.hblkhd);
#endif
}

}  // namespace allot
