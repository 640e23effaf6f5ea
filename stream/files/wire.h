#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/stream/secure_stream.h"
#include "stream/files/content.h"

namespace allot::stream {

// Messages, and the bytes of files between them, on a stream. Small ones are gathered until this end next reads. An
// error leaves it of no further use.
class Wire {
 public:
  explicit Wire(SecureStream& stream) : stream_(stream) {}

  template <class Message>
  Result<> send(const Message& message) {
    return send_frame(encode(message));
  }
  template <class Message>
  Result<Message> receive(std::size_t most_bytes) {
    return decode<Message>(TRY(receive_frame(most_bytes)));
  }

  Result<> send_bytes(std::string_view bytes);
  Result<> send_file(int file, std::string_view name, std::uint64_t offset, std::uint64_t end, Progress& progress);
  Result<> receive_bytes(std::uint64_t count, const TakeBytes& take);
  Result<> flush();

 private:
  Result<> send_frame(std::string_view bytes);
  Result<std::string> receive_frame(std::size_t most_bytes);

  SecureStream& stream_;
  std::string gathered_;
  std::string_view unread_;
};

}  // namespace allot::stream
