#include <malloc.h>

#include <cstdio>
#include <string>
#include <vector>

#include "common/model/try.h"
#include "common/options/help.h"
#include "common/system/fd.h"
#include "common/system/host.h"
#include "common/text/strings.h"
#include "common/text/units.h"
#include "master/daemon/daemon.h"
#include "master/daemon/enrolment.h"
#include "master/daemon/restore.h"
#include "master/simulate/simulate.h"

namespace allot {
namespace {

struct Invocation {
  enum class Task { serve, salvage, restore, enrol };

  Task task = Task::serve;
  MasterOptions options;
  int ready_fd = -1;
  std::string backup;
  bool hold = false;
  StandbyTerms standby;
};

Usage usage_of(Invocation& invocation) {
  using Task = Invocation::Task;
  MasterOptions& options = invocation.options;
  const auto restore = [&](const Given& given) -> Result<> {
    invocation.task = Task::restore;
    invocation.backup = given.value();
    return {};
  };
  return {
      .description = "`allot up` starts one in the background. `allot-master simulate --help` describes the simulator.",
      .options = {
          honoured("--dir", "DIRECTORY", "The cluster's directory; by default as for every command, from ALLOT_DIR",
                   store(options.directory, ClusterDirectory::parse)),
          honoured("--config", "FILE", "Apply this site file before serving", store(options.site_file)),
          honoured("--shared", "", "Serve every user although not started by root", assign(options.shared, true)),
          honoured("--sendmail", "FILE", "Run this in place of /usr/sbin/sendmail, which a sandbox disables",
                   store(options.sendmail)),
          honoured("--ready-fd", "N", "Report on this descriptor whether the start went well",
                   store_count(invocation.ready_fd)),
          honoured("--salvage", "", "Keep what is whole of a damaged store, and exit",
                   assign(invocation.task, Task::salvage)),
          honoured("--restore", "FILE", "As `allot restore`", restore),
          honoured("--hold", "", "As in `allot restore`", assign(invocation.hold, true)),
          honoured("--enrol", "", "Become a standby by the token in ALLOT_TOKEN, print one for a worker, and exit",
                   assign(invocation.task, Task::enrol)),
          honoured("--listen", "ADDRESS[:PORT]", "As in `allot join --standby`", store(invocation.standby.listen)),
          honoured("--host", "NAME", "As in `allot join --standby`", store(invocation.standby.host)),
      }};
}

// Left to itself, glibc keeps blocks as large as the largest request that there has ever been.
void return_large_blocks() {
  ::mallopt(M_MMAP_THRESHOLD, 1 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 4 << 20);
}

Result<> carry_out(const Invocation& invocation, ServiceControl& service_control) {
  if (invocation.task == Invocation::Task::restore) {
    fmt::print("{}", TRY(restore_backup(invocation.options.directory, invocation.backup)));
    return {};
  }
  if (invocation.task == Invocation::Task::enrol) {
    fmt::print("{}\n", TRY(enrol_as_standby(invocation.options, invocation.standby)));
    return {};
  }
  return invocation.task == Invocation::Task::salvage ? salvage_store(invocation.options)
                                                      : run_master(invocation.options, service_control);
}

int run(const Words& words) {
  Invocation invocation;
  if (const auto status = read_program_arguments("allot-master", "Run a cluster's master in the foreground",
                                                 usage_of(invocation), words)) {
    return *status;
  }
  if (invocation.hold && invocation.task != Invocation::Task::restore) {
    fmt::print(stderr, "allot-master: --hold goes with --restore\n");
    return 2;
  }
  if (invocation.task == Invocation::Task::enrol) {
    invocation.standby.token = environment_variable("ALLOT_TOKEN").value_or("");
  } else if (!invocation.standby.listen.empty() || !invocation.standby.host.empty()) {
    fmt::print(stderr, "allot-master: --listen and --host go with --enrol\n");
    return 2;
  }
  return_large_blocks();
  auto service_control = ServiceControl::of_process(Fd{invocation.ready_fd});
  const auto outcome = carry_out(invocation, service_control);
  if (!outcome) {
    service_control.failed(outcome.error());
    const char* typed = invocation.task == Invocation::Task::restore ? "allot restore" : "allot-master";
    std::fprintf(stderr, "%s: %s\n", typed, printable(outcome.error().line()).c_str());
  }
  return outcome ? 0 : 1;
}

}  // namespace
}  // namespace allot

int main(int count, char** words) {  // NOLINT(bugprone-exception-escape): only a bug throws, and it should abort
  allot::open_standard_streams();
  if (count > 1 && std::string_view{words[1]} == "simulate") {
    return allot::simulate_main(std::vector<std::string>{words + 2, words + count});
  }
  return allot::run({words + 1, words + count});
}
