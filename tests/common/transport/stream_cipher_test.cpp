#include "common/stream/stream_cipher.h"

#include <gmock/gmock.h>

#include "common/model/try.h"
#include "tests/common/results.h"

namespace allot {
namespace {

StreamCipher cipher_of(StreamEnd end, char key = 'k') {
  const api::StreamPass pass{.ticket = std::string(api::ticket_bytes, 't'),
                             .key = std::string(api::stream_key_bytes, key)};
  return StreamCipher::of(pass, end).value();
}

Result<std::vector<std::string>> messages_in(std::string_view bytes, StreamCipher cipher, std::size_t at_once = 7) {
  std::vector<std::string> messages;
  while (!bytes.empty()) {
    const std::span<char> room = cipher.room();
    const std::size_t count = bytes.copy(room.data(), std::min(room.size(), at_once));
    bytes.remove_prefix(count);
    if (const auto message = TRY(cipher.take(count))) {
      messages.emplace_back(*message);
    }
  }
  return messages;
}

TEST(StreamCipher, MessagesArriveWholeHoweverTheBytesAreCut) {
  const std::vector<std::string> sent{"a secret", std::string(StreamCipher::most_bytes, 'x'), "b", ""};
  StreamCipher caller = cipher_of(StreamEnd::caller);
  std::string bytes;
  for (const std::string& message : sent) {
    bytes += caller.seal(message);
  }
  EXPECT_FALSE(bytes.contains("secret"));
  for (const std::size_t at_once : {3UL, 4096UL, SIZE_MAX}) {
    EXPECT_EQ(must(messages_in(bytes, cipher_of(StreamEnd::server), at_once)), sent);
  }
}

TEST(StreamCipher, NoAlteredByteGivesAMessage) {
  const std::string sound{cipher_of(StreamEnd::caller).seal("results")};
  for (std::size_t at = 0; at < sound.size(); ++at) {
    std::string bytes = sound;
    bytes[at] = static_cast<char>(bytes[at] ^ 1);
    const auto messages = messages_in(bytes, cipher_of(StreamEnd::server));
    EXPECT_TRUE(!messages || messages->empty()) << at;
  }
}

TEST(StreamCipher, TheRelayCannotDropRepeatOrReflectAMessage) {
  StreamCipher caller = cipher_of(StreamEnd::caller);
  const std::string first{caller.seal("first")};
  const std::string second{caller.seal("second")};
  EXPECT_THAT(messages_in(second, cipher_of(StreamEnd::server)), IsRefusedWith("altered"));
  EXPECT_THAT(messages_in(first + first, cipher_of(StreamEnd::server)), IsRefusedWith("altered"));
  EXPECT_THAT(messages_in(first, cipher_of(StreamEnd::caller)), IsRefusedWith("altered"));
  EXPECT_THAT(messages_in(first, cipher_of(StreamEnd::server, 'x')), IsRefusedWith("altered"));
}

TEST(StreamCipher, ALengthPastTheLimitIsRefusedAtOnce) {
  EXPECT_THAT(messages_in("\xff\xff\xff\x7f", cipher_of(StreamEnd::server)), IsRefusedWith("altered"));
}

}  // namespace
}  // namespace allot
