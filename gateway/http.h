#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>

// HTTP as a function from bytes to bytes. No other file sees cpp-httplib.
namespace allot::web {

inline constexpr std::size_t most_request_bytes = 16U << 10U;

// Names and values, of which a missing one is empty.
struct Fields {
  std::map<std::string, std::string> values;

  [[nodiscard]] std::string operator[](const std::string& name) const {
    const auto found = values.find(name);
    return found == values.end() ? "" : found->second;
  }
};

struct Request {
  std::string method;
  std::string path;
  Fields query;
  Fields headers;  // by name in lower case; the values of a repeated one are joined with commas
};

struct Reply {
  int status = 200;
  std::string body;
  std::string_view type = "text/plain; charset=utf-8";
  std::map<std::string, std::string> headers;
};

// Whether respond() needs no more of it. A body is never read.
bool is_enough(std::string_view received);
// A whole response, which closes the connection. `answer` sees only well-formed requests.
std::string respond(std::string_view received, const std::function<Reply(const Request&)>& answer);

}  // namespace allot::web
