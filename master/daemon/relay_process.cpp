#include "master/daemon/relay_process.h"

#include <unistd.h>

#include "common/local/frame_socket.h"
#include "common/local/stream_ticket.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/log.h"
#include "common/system/tcp.h"
#include "master/daemon/neighbour_port.h"

namespace allot {

Result<std::string> RelayProcess::admit(const AdmitStream& stream, const std::string& worker_address) {
  if (relay_.size() == 0 || worker_address != worker_address_ || !path_exists(socket_path_)) {
    close();
    TRY(within("cannot start the relay for streams", start(worker_address)));
  }
  StreamTicket ticket{.owner = stream.owner};
  stream.ticket.copy(ticket.bytes.data(), ticket.bytes.size());
  if (::write(tickets_.get(), &ticket, sizeof ticket) < 0) {
    return fail({.cause = "the relay for streams does not answer", .fault = Fault::unavailable});
  }
  return port_;
}

void RelayProcess::close() {
  relay_.clear();
  tickets_.reset();
}

Result<> RelayProcess::start(const std::string& worker_address) {
  const Fd socket = TRY(listen_unix(socket_path_, serves_everyone_ ? 0666 : 0600));
  const Fd port = worker_address.empty() ? Fd{} : TRY(listen_beside(split_address(worker_address)));
  Pipe tickets = TRY(make_pipe());
  set_nonblocking(tickets.write.get());
  Spawn spawn{.arguments = {sibling_program("allot-web"), "--relay"},
              .descriptors = {tickets.read.get(), -1, log::descriptor(), socket.get()},
              .directory = "/"};
  if (port) {
    spawn.descriptors.push_back(port.get());
    log::info("listening for streams on {}", local_address_of(port.get()).text());
  }
  const auto on_end = [](const Result<std::string>& outcome) {
    log::warning("the relay for streams has ended{}", outcome ? "" : ": " + outcome.error().cause);
  };
  TRY(relay_.start({.spawn = std::move(spawn), .on_end = on_end}));
  worker_address_ = worker_address;
  port_ = port ? local_address_of(port.get()).port : "";
  tickets_ = std::move(tickets.write);
  return {};
}

}  // namespace allot
