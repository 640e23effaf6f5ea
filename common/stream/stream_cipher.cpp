#include "common/stream/stream_cipher.h"

#include <endian.h>
#include <openssl/evp.h>

#include <array>
#include <cstring>

namespace allot {
namespace {

constexpr std::size_t length_bytes = 4;
constexpr std::size_t tag_bytes = 16;

const unsigned char* as_unsigned(std::span<const char> bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

// It never shrinks, since growing it again would clear what is about to be overwritten.
void grow_to(std::string& buffer, std::size_t size) { buffer.resize(std::max(buffer.size(), size)); }

}  // namespace

StreamCipher::Direction StreamCipher::Direction::make(const std::string& key, StreamEnd from, bool encrypts) {
  Direction direction{.context = {::EVP_CIPHER_CTX_new(), ::EVP_CIPHER_CTX_free}, .from = from};
  invariant(::EVP_CipherInit_ex(direction.context.get(), ::EVP_aes_256_gcm(), nullptr, as_unsigned(key), nullptr,
                                encrypts ? 1 : 0) == 1,
            "OpenSSL has AES-GCM");
  return direction;
}

void StreamCipher::Direction::apply(std::string_view text) {
  std::array<unsigned char, 12> nonce{static_cast<unsigned char>(from)};
  const std::uint64_t number = htole64(messages++);
  std::memcpy(&nonce[nonce.size() - sizeof number], &number, sizeof number);
  auto* target = reinterpret_cast<unsigned char*>(&record[length_bytes]);
  int written = 0;
  invariant(::EVP_CipherInit_ex(context.get(), nullptr, nullptr, nullptr, nonce.data(), -1) == 1 &&
                (text.empty() || ::EVP_CipherUpdate(context.get(), target, &written, as_unsigned(text),
                                                    static_cast<int>(text.size())) == 1),
            "AES-GCM takes any bytes");
}

Result<StreamCipher> StreamCipher::of(const api::StreamPass& pass, StreamEnd end) {
  if (pass.key.size() != api::stream_key_bytes || pass.ticket.size() != api::ticket_bytes) {
    return fail("the pass for the stream is malformed");
  }
  return StreamCipher{pass, end};
}

StreamCipher::StreamCipher(const api::StreamPass& pass, StreamEnd end)
    : greeting_(pass.ticket + static_cast<char>(end)),
      out_(Direction::make(pass.key, end, true)),
      in_(Direction::make(pass.key, end == StreamEnd::caller ? StreamEnd::server : StreamEnd::caller, false)),
      wanted_(length_bytes) {}

std::string_view StreamCipher::seal(std::string_view message) {
  invariant(message.size() <= most_bytes, "a message fits a record");
  const std::size_t end = length_bytes + message.size();
  grow_to(out_.record, end + tag_bytes);
  const std::uint32_t length = htole32(static_cast<std::uint32_t>(message.size()));
  std::memcpy(out_.record.data(), &length, length_bytes);
  out_.apply(message);
  int written = 0;
  invariant(::EVP_CipherFinal_ex(out_.context.get(), nullptr, &written) == 1 &&
                ::EVP_CIPHER_CTX_ctrl(out_.context.get(), EVP_CTRL_GCM_GET_TAG, tag_bytes, &out_.record[end]) == 1,
            "AES-GCM gives a tag");
  return {out_.record.data(), end + tag_bytes};
}

std::span<char> StreamCipher::room() {
  grow_to(in_.record, wanted_);
  return {&in_.record[filled_], wanted_ - filled_};
}

Result<std::optional<std::string_view>> StreamCipher::take(std::size_t count) {
  filled_ += count;
  if (filled_ < wanted_) {
    return std::nullopt;
  }
  const auto altered = [this] {
    filled_ = 0;
    wanted_ = length_bytes;
    return fail({.cause = "the stream was altered on its way", .fault = Fault::unavailable});
  };
  if (wanted_ == length_bytes) {
    std::uint32_t length = 0;
    std::memcpy(&length, in_.record.data(), length_bytes);
    if (le32toh(length) > most_bytes) {
      return altered();
    }
    wanted_ += le32toh(length) + tag_bytes;
    return std::nullopt;
  }
  const std::string_view message{&in_.record[length_bytes], wanted_ - length_bytes - tag_bytes};
  in_.apply(message);
  int written = 0;
  if (::EVP_CIPHER_CTX_ctrl(in_.context.get(), EVP_CTRL_GCM_SET_TAG, tag_bytes, &in_.record[wanted_ - tag_bytes]) !=
          1 ||
      ::EVP_CipherFinal_ex(in_.context.get(), nullptr, &written) != 1) {
    return altered();
  }
  filled_ = 0;
  wanted_ = length_bytes;
  return message;
}

}  // namespace allot
