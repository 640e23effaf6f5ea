#include "sdk/embedded/daemon_thread.h"

#include <fcntl.h>

#include <csignal>

#include "common/system/files.h"
#include "common/system/log.h"
#include "sdk/client/failure.h"

namespace allot {
namespace {

void run_daemon(const DaemonThread::Body& body, ServiceControl service_control, const Fd& log_file) {
  log::direct_to(log_file.get());
  if (const Result<> served = body(service_control); !served) {
    log::error("{}", served.error().line());
    service_control.failed(served.error());
  }
}

}  // namespace

DaemonThread::DaemonThread(const std::string& title, const std::string& log_file, Body body) {
  Fd log = or_throw(open_file(log_file, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW));
  Pipe ready = or_throw(make_pipe());
  Pipe stop = or_throw(make_pipe());
  keep_running_ = std::move(stop.write);
  {
    // A new thread inherits its starter's mask, so there is no moment at which it could take the program's signals.
    const SignalMaskKeeper mask;
    sigset_t all;
    sigfillset(&all);
    ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
    thread_ = std::jthread{run_daemon, std::move(body), ServiceControl{std::move(ready.write), std::move(stop.read)},
                           std::move(log)};
  }
  or_throw(ServiceControl::await(ready.read.get(), title));
}

}  // namespace allot
