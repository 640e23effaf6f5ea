#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/model/error.h"

namespace allot {

// What the two ends of a Tunnel say to each other.
struct TunnelFrame {
  static constexpr std::size_t most_bytes = 64U << 10U;

  // The numbers are on the wire.
  enum class Kind : std::uint8_t {
    ready = 0,    // the end in the job takes connections
    open = 1,     // to that end
    data = 2,     // `bytes`
    written = 3,  // `number` more bytes of data may come
    end = 4,      // of the data in this direction
    reset = 5,    // the connection has failed; if it could not be made, `number` is the errno
  };

  Kind kind = Kind::ready;
  std::uint32_t connection = 0;
  std::uint32_t number = 0;
  std::string_view bytes;

  void append_to(std::string& wire) const;
  // Takes the first frame off `wire`, into which it then points. None if it is not all there yet.
  static Result<std::optional<TunnelFrame>> take_from(std::string_view& wire);
};

}  // namespace allot
