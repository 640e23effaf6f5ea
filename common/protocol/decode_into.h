#pragma once

#include <string_view>

#include "common/model/error.h"

namespace allot {

// decode() for a long series: in place of an earlier value, whose memory it uses again. After an error, the value is of
// no use.
template <class T>
Result<> decode_into(std::string_view bytes, T& value);

}  // namespace allot
