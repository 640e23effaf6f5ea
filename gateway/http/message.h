#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/error.h"
#include "common/system/fd.h"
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
  Address local;            // where it was sent to
  std::string peer;         // the address of its sender's host
  bool is_private = false;  // it came over TLS, or never left this host
  bool is_encrypted = false;
  std::string method;
  std::string target;  // as it was sent
  std::string path;
  std::vector<std::string> segments;  // of the path, each decoded by itself; the first is empty
  Fields query;                       // of a repeated name, the first value
  Fields headers;                     // by name in lower case; the values of a repeated one are joined with commas
  std::string body;

  // Sets the path and the query from "/api/jobs?search=a%20b".
  void set_target(std::string_view text);
};

// What a part of a target may hold as it is, beside letters and digits.
inline constexpr std::string_view plain_in_a_target = "-_.,";

// What follows a reply's head for as long as it takes. It is the last of its connection.
struct Flow {
  enum class Kind {
    body,     // if `run` fails, the peer sees that the body is not whole
    upgrade,  // bytes both ways
    raw,      // the same, from the end of the request's head on, and in place of the reply's
  };

  Kind kind = Kind::body;
  // Called in a thread of its own, with a blocking socket that stands for the peer and hangs up when that has gone.
  std::move_only_function<Result<>(int socket)> run;
  int cut_when_readable = -1;  // `run` or `held` keeps it open
  std::shared_ptr<void> held;
};

struct Reply {
  int status = 200;
  std::string body;
  std::string_view type = "text/plain; charset=utf-8";
  std::map<std::string, std::string> headers;
  std::shared_ptr<Flow> flow;

  void compress();  // with gzip
};

}  // namespace allot::gateway
