#pragma once

#include <string>
#include <string_view>

namespace allot {

struct Address {
  std::string host;  // an IPv6 address keeps its brackets
  std::string port;

  [[nodiscard]] std::string text() const { return host + ":" + port; }
  [[nodiscard]] bool is_wildcard() const { return host == "0.0.0.0" || host == "[::]"; }
  [[nodiscard]] bool is_loopback() const { return host.starts_with("127.") || host == "[::1]"; }
};

// "HOST", "HOST:PORT", or ":PORT" for every address. It checks neither part.
inline Address split_address(const std::string& text, std::string_view default_port = {}) {
  const auto colon = text.rfind(':');
  if (colon == std::string::npos || text.ends_with(']')) {
    return {text, std::string{default_port}};
  }
  return {colon == 0 ? "0.0.0.0" : text.substr(0, colon), text.substr(colon + 1)};
}

}  // namespace allot
