#include "common/link/keys.h"

#include <endian.h>

#include <algorithm>
#include <cstring>

#include <sodium.h>

#include "common/system/host.h"
#include "common/text/strings.h"

namespace allot {
namespace {

constexpr std::string_view token_prefix = "allot1_";
constexpr int token_alphabet = sodium_base64_VARIANT_URLSAFE_NO_PADDING;
constexpr std::size_t checksum_bytes = 4;

const unsigned char* as_bytes(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }
unsigned char* as_writable_bytes(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

void start_sodium() {
  static const int started = sodium_init();
  invariant(started >= 0, "libsodium did not start");
}

}  // namespace

KeyPair KeyPair::generate() { return from_secret(random_bytes(key_bytes)); }

KeyPair KeyPair::from_secret(std::string secret_key) {
  invariant(secret_key.size() == key_bytes, "a secret key has the wrong size");
  start_sodium();
  std::string public_key(key_bytes, '\0');
  crypto_scalarmult_base(as_writable_bytes(public_key), as_bytes(secret_key));
  return {.public_key = std::move(public_key), .secret_key = std::move(secret_key)};
}

std::string Token::text() const {
  const std::uint64_t expiry = htole64(static_cast<std::uint64_t>(expires.time_since_epoch().count()));
  std::string bytes = master_key + secret_key;
  bytes.append(reinterpret_cast<const char*>(&expiry), sizeof expiry).append(endpoint);
  if (!other_endpoint.empty()) {
    bytes.append(1, '\0').append(other_endpoint);  // where release 0.1.0 stops reading the first
  }
  bytes += digest(bytes).substr(0, checksum_bytes);
  std::string encoded(sodium_base64_encoded_len(bytes.size(), token_alphabet), '\0');
  sodium_bin2base64(encoded.data(), encoded.size(), as_bytes(bytes), bytes.size(), token_alphabet);
  encoded.pop_back();
  return std::string{token_prefix} + encoded;
}

Result<Token> Token::parse(std::string_view text) {
  text = trim(text);
  std::uint64_t expiry = 0;
  constexpr std::size_t fixed_bytes = (2 * key_bytes) + sizeof expiry;
  std::string bytes(text.size(), '\0');
  std::size_t size = 0;
  const std::string encoded{text.substr(std::min(text.size(), token_prefix.size()))};
  const bool decoded = text.starts_with(token_prefix) &&
                       sodium_base642bin(as_writable_bytes(bytes), bytes.size(), encoded.data(), encoded.size(),
                                         " \r\n", &size, nullptr, token_alphabet) == 0 &&
                       size > fixed_bytes + checksum_bytes;
  const std::string body = decoded ? bytes.substr(0, size - checksum_bytes) : "";
  if (!decoded || !digest(body).starts_with(bytes.substr(body.size(), checksum_bytes))) {
    return fail(Error{.cause = "that is not a valid join token, or only part of one",
                      .remedy = "get one with `allot token` on the master's host"});
  }
  std::memcpy(&expiry, &body[2 * key_bytes], sizeof expiry);
  const std::size_t end_of_endpoint = std::min(body.find('\0', fixed_bytes), body.size());
  return Token{.endpoint = body.substr(fixed_bytes, end_of_endpoint - fixed_bytes),
               .master_key = body.substr(0, key_bytes),
               .secret_key = body.substr(key_bytes, key_bytes),
               .expires = Time{Duration{le64toh(expiry)}},
               .other_endpoint = body.substr(std::min(end_of_endpoint + 1, body.size()))};
}

std::string digest(std::string_view bytes) {
  start_sodium();
  std::string hash(crypto_generichash_BYTES, '\0');
  crypto_generichash(as_writable_bytes(hash), hash.size(), as_bytes(bytes), bytes.size(), nullptr, 0);
  return hash;
}

}  // namespace allot
