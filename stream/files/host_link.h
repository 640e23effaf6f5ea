#pragma once

#include <functional>
#include <optional>

#include "stream/files/messages.h"
#include "stream/files/wire.h"

namespace allot::stream {

// A node's side of its talk with the SubmitHost. The stream is opened at first use, since many runs need none.
class HostLink {
 public:
  using Open = std::function<Result<SecureStream*>()>;

  explicit HostLink(Open open, std::optional<UseUmask> umask = std::nullopt) : open_(std::move(open)), umask_(umask) {}

  Result<Wire*> wire();
  // These two fail if the stream does. A refusal is in the reply.
  Result<FileReply> ask(const FileRequest& request);
  Result<FileReply> reply();
  void take_leave(std::string failure = "");

 private:
  Open open_;
  std::optional<UseUmask> umask_;
  std::optional<Wire> wire_;
};

}  // namespace allot::stream
