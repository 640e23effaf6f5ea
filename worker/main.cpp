#include <fcntl.h>
#include <sysexits.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "worker/daemon/daemon.h"

namespace allot::worker {
namespace {

Result<> act(const Options& options) {
  switch (options.action) {
    case Options::Action::help:
      fmt::print("{}", usage());
      return {};
    case Options::Action::version:
      fmt::print("allot-worker {}\n", ALLOT_VERSION);
      return {};
    case Options::Action::enrol:
      return enrol(options);
    case Options::Action::evict:
      prepare_daemon();
      return evict(options);
    case Options::Action::serve:
      break;
  }
  auto service_control = ServiceControl::of_process(Fd{options.ready_fd});
  auto served = options.lease ? visit(options, service_control) : serve(options, service_control);
  if (!served) {
    service_control.failed(served.error());
  }
  return served;
}

}  // namespace
}  // namespace allot::worker

int main(int argc, char** argv) {
  const auto options = allot::worker::parse_options(std::vector<std::string>(argv + 1, argv + argc));
  if (!options) {
    fmt::print(stderr, "allot-worker: {}; see allot-worker --help\n", options.error().line());
    return 2;
  }
  ::unsetenv("ALLOT_TOKEN");
  if (const auto done = allot::worker::act(*options); !done) {
    fmt::print(stderr, "allot-worker: {}\n", done.error().line());
    // The unit lists this status in RestartPreventExitStatus.
    return done.error().fault == allot::Fault::finished ? EX_NOPERM : 1;
  }
  return 0;
}
