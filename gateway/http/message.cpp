#include "gateway/http/message.h"

#include <algorithm>
#include <charconv>

#include <zlib.h>

#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot::gateway {
namespace {

// A % without two hex digits stands for itself.
std::string percent_decoded(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    unsigned char byte = 0;
    const bool escaped = text.size() >= 3 && text.front() == '%' &&
                         std::from_chars(text.data() + 1, text.data() + 3, byte, 16).ptr == text.data() + 3;
    decoded += escaped ? static_cast<char>(byte) : text.front();
    text.remove_prefix(escaped ? 3 : 1);
  }
  return decoded;
}

// The second part is empty if the separator is missing.
std::pair<std::string_view, std::string_view> split_once(std::string_view text, char separator) {
  const std::string_view first = text.substr(0, text.find(separator));
  return {first, text.substr(std::min(first.size() + 1, text.size()))};
}

}  // namespace

void Request::set_target(std::string_view text) {
  target = text;
  const auto [encoded_path, parameters] = split_once(target, '?');
  path = percent_decoded(encoded_path);
  segments = transformed(split(encoded_path, '/'), percent_decoded);
  for (std::string& parameter : words(parameters, "&")) {
    std::ranges::replace(parameter, '+', ' ');
    const auto [name, value] = split_once(parameter, '=');
    query.values.emplace(percent_decoded(name), percent_decoded(value));
  }
}

void Reply::compress() {
  constexpr int gzip_format = MAX_WBITS + 16;
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(body.data()), .avail_in = static_cast<uInt>(body.size())};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_format, MAX_MEM_LEVEL - 1, 0) != Z_OK) {
    return;
  }
  std::string packed(::deflateBound(&stream, body.size()), '\0');
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  if (::deflate(&stream, Z_FINISH) == Z_STREAM_END) {
    body = packed.substr(0, stream.total_out);
    headers["Content-Encoding"] = "gzip";
  }
  ::deflateEnd(&stream);
}

}  // namespace allot::gateway
