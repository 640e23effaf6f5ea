#pragma once

#include <string>

#include "common/local/cluster_directory.h"
#include "common/protocol/link.h"
#include "common/stream/secure_stream.h"

// What `allot-stream serve` does, by then as the job's owner.
namespace allot::stream {

struct Serving {
  const Job& job;
  const std::optional<Run>& run;  // a service with a caller has one
  ClusterDirectory cluster;
  std::string node;           // empty if the master has started us
  bool running = false;       // the run is, here, or was a moment ago
  std::string tmp_directory;  // if so
  std::string cache;          // the owner's on this node, which need not exist; or empty
};

// The caller's stream. An error that a service returns before accept() is what the caller gets.
class Caller {
 public:
  explicit Caller(SecureStream stream) : stream_(std::move(stream)) {}

  Result<SecureStream*> accept(std::uint64_t offset = 0);
  void refuse(const Error& error);

 private:
  SecureStream stream_;
  bool answered_ = false;
};

Result<> serve(const api::ConnectToJob& service, const Serving& serving, Caller& caller);   // connect_to_job.cpp
Result<> serve(const api::ReadOutput& service, const Serving& serving, Caller& caller);     // read_output.cpp
Result<> serve(const api::ExchangeFiles& service, const Serving& serving, Caller& caller);  // files/
Result<> serve(const api::PlaceFile& service, const Serving& serving, Caller& caller);
Result<> serve(const api::FetchKept& service, const Serving& serving, Caller& caller);
Result<> serve(const api::ReleaseFiles& service, const Serving& serving);

// Becomes the owner, and calls one of those.
Result<> serve(const link::StreamAssignment& assignment);

// Waits at most so long for the run's end. Fails if the caller or the daemon has gone.
Result<bool> await_run_end(const Serving& serving, int caller, Duration longest);

}  // namespace allot::stream
