#include "stream/files/wire.h"

#include <endian.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "common/model/try.h"

namespace allot::stream {

Result<> Wire::send_bytes(std::string_view bytes) {
  constexpr std::size_t most_gathered = 64U << 10U;
  if (gathered_.size() + bytes.size() > most_gathered) {
    TRY(flush());
  }
  if (bytes.size() > most_gathered) {
    return stream_.send(bytes);
  }
  gathered_.append(bytes);
  return {};
}

Result<> Wire::flush() { return stream_.send(std::exchange(gathered_, {})); }

Result<> Wire::send_file(int file, std::string_view name, std::uint64_t offset, std::uint64_t end, Progress& progress) {
  return read_pieces(file, name, offset, end, [&](std::string_view bytes) {
    progress.add(bytes.size());
    return send_bytes(bytes);
  });
}

Result<> Wire::receive_bytes(std::uint64_t count, const TakeBytes& take) {
  while (count > 0) {
    if (unread_.empty()) {
      TRY(flush());
      const std::optional<std::string_view> more = TRY(stream_.receive());
      if (!more) {
        return fail({.cause = "the other end has stopped sending", .fault = Fault::unavailable});
      }
      unread_ = *more;
    }
    const std::string_view piece = unread_.substr(0, count);
    unread_.remove_prefix(piece.size());
    count -= piece.size();
    TRY(take(piece));
  }
  return {};
}

Result<> Wire::send_frame(std::string_view bytes) {
  const std::uint64_t length = htole64(bytes.size());
  TRY(send_bytes({reinterpret_cast<const char*>(&length), sizeof length}));
  return send_bytes(bytes);
}

Result<std::string> Wire::receive_frame(std::size_t most_bytes) {
  std::string frame;
  const auto gather = [&](std::string_view bytes) -> Result<> {
    frame.append(bytes);
    return {};
  };
  std::uint64_t length = 0;
  TRY(receive_bytes(sizeof length, gather));
  std::memcpy(&length, frame.data(), sizeof length);
  if (le64toh(length) > most_bytes) {
    return fail("a message of {} bytes is too long", le64toh(length));
  }
  frame.clear();
  TRY(receive_bytes(le64toh(length), gather));
  return frame;
}

}  // namespace allot::stream
