#pragma once

#include <optional>
#include <string_view>

#include "common/protocol/codec.h"
#include "common/protocol/streams.h"
#include "common/stream/stream_cipher.h"
#include "common/stream/takeover_watch.h"
#include "common/system/fd.h"

namespace allot {

// One end of a stream. It blocks, and one thread may send while another receives. A connection that cannot be made or
// has broken is Fault::unavailable: a new stream may work.
class SecureStream {
 public:
  // As the caller. It waits for the serving end, and fails with that one's error.
  static Result<SecureStream> open(const api::StreamPass& pass, const ClusterDirectory& cluster);
  // The same, for a caller that has been handed a connection to the relay.
  static Result<SecureStream> open(Fd relay, const api::StreamPass& pass, TakeoverWatch watch = {});
  // As the server, who must next answer().
  static Result<SecureStream> serve(const api::StreamPass& pass, const ClusterDirectory& cluster);

  SecureStream(SecureStream&&) noexcept = default;
  SecureStream& operator=(SecureStream&&) = delete;
  // Waits a moment for the other end to close, since closing over unread bytes could lose it our last words.
  ~SecureStream();

  Result<> answer(const api::StreamOpened& opened) { return send_message(opened); }

  // Up to StreamCipher::most_bytes arrive as one message. Nothing is sent for none.
  Result<> send(std::string_view bytes);
  // Ends our direction.
  Result<> finish();
  // Valid until the next call. None once the other end has finished.
  Result<std::optional<std::string_view>> receive();

  template <class Message>
  Result<> send_message(const Message& message) {
    return send(encode(message));
  }
  template <class Message>
  Result<Message> receive_message() {
    const auto bytes = receive();
    if (!bytes) {
      return fail(bytes.error());
    }
    return *bytes ? decode<Message>(**bytes) : fail("the other end of the stream has finished too soon");
  }

  // As in StreamOpened.
  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  // Readable when the other end has sent something or gone. Nothing is buffered here.
  [[nodiscard]] int fd() const { return socket_.get(); }

 private:
  SecureStream(Fd socket, StreamCipher cipher, TakeoverWatch watch)
      : socket_(std::move(socket)), cipher_(std::move(cipher)), watch_(std::move(watch)) {}
  static Result<SecureStream> greet(Fd relay, const api::StreamPass& pass, StreamEnd end, TakeoverWatch watch);
  [[nodiscard]] Result<> write(std::string_view record) const;

  Fd socket_;
  StreamCipher cipher_;
  TakeoverWatch watch_;
  std::uint64_t offset_ = 0;
};

// Copies both ways between a stream and a blocking socket, passing on the end of each direction, until both have ended.
Result<> pump(SecureStream& stream, int socket);

}  // namespace allot
