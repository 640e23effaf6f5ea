#include "stream/files/host_link.h"

#include "common/model/try.h"

namespace allot::stream {

Result<Wire*> HostLink::wire() {
  if (!wire_) {
    wire_.emplace(*TRY(open_()));
    TRY(umask_ ? wire_->send(FileRequest{*umask_}) : Result<>{});
  }
  return &*wire_;
}

Result<FileReply> HostLink::ask(const FileRequest& request) {
  TRY(TRY(wire())->send(request));
  return reply();
}

Result<FileReply> HostLink::reply() {
  constexpr std::size_t most_bytes_of_a_listing = 256U << 20U;
  return TRY(wire())->receive<FileReply>(most_bytes_of_a_listing);
}

void HostLink::take_leave(std::string failure) {
  if (wire_ && wire_->send(FileRequest{Farewell{std::move(failure)}})) {
    std::ignore = wire_->flush();
  }
}

}  // namespace allot::stream
