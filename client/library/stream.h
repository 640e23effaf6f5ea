#pragma once

#include "common/local/cluster_directory.h"
#include "common/protocol/streams.h"
#include "common/system/process.h"

namespace allot {

// The calling end of a stream, as a plain socket. A process of its own asks the master, connects and encrypts, so that
// no command pays for loading OpenSSL. The socket can be used at once, and ends if the stream fails or is refused.
class StreamProcess {
 public:
  static Result<StreamProcess> start(const ClusterDirectory& cluster, const api::OpenStream& request);

  [[nodiscard]] int fd() const { return socket_.get(); }
  // Once the socket has given its end: closes it, and says whether that was the stream's true end.
  Result<> finish();

 private:
  StreamProcess(Process process, Fd socket, Fd failure)
      : process_(std::move(process)), socket_(std::move(socket)), failure_(std::move(failure)) {}

  Process process_;
  Fd socket_;
  Fd failure_;
};

}  // namespace allot
