#pragma once

#include <string>
#include <string_view>

#include "common/model/error.h"
#include "common/model/time.h"

namespace allot {

inline constexpr std::size_t key_bytes = 32;

// CURVE keys, as raw bytes.
struct KeyPair {
  std::string public_key;
  std::string secret_key;

  static KeyPair generate();
  static KeyPair from_secret(std::string secret_key);
};

// All that a host needs to join. The master keeps only the public half of its key.
struct Token {
  std::string endpoint;  // "tcp://head:7118", or "ipc://PATH"
  std::string master_key;
  std::string secret_key;
  Time expires;
  std::string other_endpoint;  // of the other master, if there are two

  // One word, safe in a shell.
  [[nodiscard]] std::string text() const;
  static Result<Token> parse(std::string_view text);
};

// 32 bytes that stand for these.
std::string digest(std::string_view bytes);

}  // namespace allot
