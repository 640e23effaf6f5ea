#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/model/error.h"
#include "common/model/ids.h"
#include "common/model/launch.h"

// A stream carries bulk bytes between a caller and a process that serves it, as a job's owner, on another host. The
// master only gives both a pass. Both connect to the relay, which joins them and cannot read what they say.
namespace allot::api {

// To a port of the node's loopback, or to a Unix socket there. A socket that is not there yet is waited for.
struct ConnectToJob {
  std::uint32_t port = 0;
  std::string socket;  // a relative one is in the job's TMPDIR
};

// The caller sends nothing, and stops it by closing.
struct ReadOutput {
  Stream stream = Stream::output;
  std::uint64_t offset = 0;
  std::uint64_t tail = 0;  // not 0: begin no earlier than so many bytes before the end
  bool follow = false;     // until the run ends
};

// From a run's node to the host of its submission.
struct ExchangeFiles {};

// One file, whose bytes follow, for a node of a running job. The answer is a line: empty, or why it failed.
struct PlaceFile {
  std::string path;
  std::uint64_t size = 0;
  std::uint32_t mode = 0;
  std::optional<Time> modified;
  bool replace = false;
};

// The results that a run's node could not deliver.
struct FetchKept {
  std::vector<std::string> patterns;  // in place of what the job named
};

// No job needs what this one sent any more. It has no caller.
struct ReleaseFiles {
  std::string bundle;
  bool keep = false;                // for a while, since its jobs may be requeued
  std::vector<std::string> in_use;  // other bundles of the same owner
  bool lists_all = false;           // so that old ones which are not among them can go
};

struct Service {
  std::variant<ConnectToJob, ReadOutput, ExchangeFiles, FetchKept, ReleaseFiles, PlaceFile> body;
};

inline constexpr std::size_t ticket_bytes = 16;
inline constexpr std::size_t stream_key_bytes = 32;
inline constexpr std::chrono::seconds ticket_lifetime{30};

// Good for one stream.
struct StreamPass {
  std::string address;  // of the relay: HOST:PORT, or the path of a socket
  std::string ticket;   // by which the relay pairs the two ends
  std::string key;      // which the relay never sees
};

// For the task's latest run. Only its owner may.
struct OpenStream {
  using Reply = StreamPass;
  JobId task{};
  std::string node;  // one of the run's; empty: the first, or wherever the service is
  Service service;
};

// The first message of the serving end.
struct StreamOpened {
  std::optional<Error> error;
  std::uint64_t offset = 0;  // at which the output begins
};

}  // namespace allot::api
