#pragma once

#include <map>
#include <string>
#include <string_view>

#include "common/text/address.h"

// Requests and replies, as the routes see them.
namespace allot::gateway {

// Names and values, of which a missing one is empty.
struct Fields {
  std::map<std::string, std::string> values;

  [[nodiscard]] std::string operator[](const std::string& name) const {
    const auto found = values.find(name);
    return found == values.end() ? "" : found->second;
  }
};

struct Request {
  Address local;  // where it was sent to
  std::string method;
  std::string path;
  Fields query;    // of a repeated name, the first value
  Fields headers;  // by name in lower case; the values of a repeated one are joined with commas
  std::string body;

  // Sets the path and the query from "/api/jobs?search=a%20b".
  void set_target(std::string_view target);
};

struct Reply {
  int status = 200;
  std::string body;
  std::string_view type = "text/plain; charset=utf-8";
  std::map<std::string, std::string> headers;

  void compress();  // with gzip
};

}  // namespace allot::gateway
