#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "common/model/error.h"
#include "common/protocol/streams.h"

struct evp_cipher_ctx_st;

namespace allot {

enum class StreamEnd : char { caller, server };

// One end of a stream, without I/O. Each message travels as its length, its AES-GCM ciphertext and a tag. An empty one
// ends a direction, so that a cut connection cannot pass for an end. One thread may seal while another takes.
class StreamCipher {
 public:
  static constexpr std::size_t most_bytes = 1U << 20U;  // in a message

  static Result<StreamCipher> of(const api::StreamPass& pass, StreamEnd end);

  // What the relay must be sent first.
  [[nodiscard]] const std::string& greeting() const { return greeting_; }

  // The bytes to send, until the next call.
  std::string_view seal(std::string_view message);

  // Read into room(), and tell take() how much came. It gives a message, until the next call, once that is whole.
  std::span<char> room();
  Result<std::optional<std::string_view>> take(std::size_t count);

 private:
  struct Direction {
    std::unique_ptr<evp_cipher_ctx_st, void (*)(evp_cipher_ctx_st*)> context;
    StreamEnd from;
    std::uint64_t messages = 0;
    std::string record;

    static Direction make(const std::string& key, StreamEnd from, bool encrypts);
    // Under the next nonce, to `record`, which begins with the length.
    void apply(std::string_view text);
  };

  StreamCipher(const api::StreamPass& pass, StreamEnd end);

  std::string greeting_;
  Direction out_;
  Direction in_;
  std::size_t filled_ = 0;
  std::size_t wanted_;
};

}  // namespace allot
