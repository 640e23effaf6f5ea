#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/model/error.h"

// Our own types to Cap'n Proto and back. scripts/generate-codec defines both for every struct in a schema, so no
// other file sees Cap'n Proto, its lazy checks or its exceptions.
namespace allot {

template <class T>
std::string encode(const T& value);

// Takes any bytes at any alignment, and uses time and memory in proportion to them.
template <class T>
Result<T> decode(std::string_view bytes);

// Every envelope begins like this in every version, so a peer that we cannot read can still be told why.
struct Versioned {
  std::uint32_t version = 0;
};

}  // namespace allot
