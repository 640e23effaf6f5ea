#include <getopt.h>

#include <array>
#include <cstdio>
#include <string>
#include <vector>

#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/strings.h"
#include "common/text/units.h"
#include "master/daemon/daemon.h"
#include "master/daemon/restore.h"
#include "master/simulate/simulate.h"

namespace allot {
namespace {

constexpr std::string_view usage = R"(usage: allot-master [--dir DIRECTORY] [--config FILE] [--shared]
       allot-master [--dir DIRECTORY] --salvage
       allot-master [--dir DIRECTORY] --restore FILE [--hold]
       allot-master simulate --help

Runs a cluster's master in the foreground. `allot up` starts one in the background.

  --dir DIRECTORY  the cluster's directory; by default as for every command, from ALLOT_DIR
  --config FILE    apply this site file before serving
  --shared         serve every user although not started by root
  --sendmail FILE  the program to run in place of /usr/sbin/sendmail, which a sandbox disables
  --ready-fd N     report on this descriptor whether the start went well
  --salvage        keep what is whole of a damaged store, and exit
  --restore FILE   as `allot restore`, with its --hold
)";

struct Invocation {
  enum class Task { serve, salvage, restore, help, version };

  Task task = Task::serve;
  MasterOptions options;
  Fd ready_pipe;
  std::string backup;
  bool hold = false;
};

Result<Invocation> parse_arguments(int count, char** words) {
  constexpr std::array<option, 11> known{{{"dir", required_argument, nullptr, 'd'},
                                          {"config", required_argument, nullptr, 'c'},
                                          {"sendmail", required_argument, nullptr, 'm'},
                                          {"ready-fd", required_argument, nullptr, 'r'},
                                          {"shared", no_argument, nullptr, 's'},
                                          {"salvage", no_argument, nullptr, 'S'},
                                          {"restore", required_argument, nullptr, 'R'},
                                          {"hold", no_argument, nullptr, 'H'},
                                          {"help", no_argument, nullptr, 'h'},
                                          {"version", no_argument, nullptr, 'v'}}};
  Invocation invocation;
  opterr = 0;
  for (int letter = 0; (letter = ::getopt_long(count, words, "h", known.data(), nullptr)) != -1;) {
    switch (letter) {
      case 'd':
        invocation.options.directory = ClusterDirectory{path_from(current_directory().value_or("."), optarg)};
        break;
      case 'c':
        invocation.options.site_file = optarg;
        break;
      case 'm':
        invocation.options.sendmail = optarg;
        break;
      case 'r':
        invocation.ready_pipe.reset(static_cast<int>(TRY(parse_count(optarg))));
        break;
      case 's':
        invocation.options.shared = true;
        break;
      case 'S':
        invocation.task = Invocation::Task::salvage;
        break;
      case 'R':
        invocation.task = Invocation::Task::restore;
        invocation.backup = optarg;
        break;
      case 'H':
        invocation.hold = true;
        break;
      case 'h':
        invocation.task = Invocation::Task::help;
        break;
      case 'v':
        invocation.task = Invocation::Task::version;
        break;
      default:
        return fail("bad option '{}'", words[optind - 1]);
    }
  }
  if (optind < count) {
    return fail("unexpected argument '{}'", words[optind]);
  }
  if (invocation.hold && invocation.task != Invocation::Task::restore) {
    return fail("--hold goes with --restore");
  }
  return invocation;
}

Result<> carry_out(const Invocation& invocation, ServiceControl& service_control) {
  if (invocation.task == Invocation::Task::restore) {
    fmt::print("{}", TRY(restore_backup(invocation.options.directory, invocation.backup, invocation.hold)));
    return {};
  }
  return invocation.task == Invocation::Task::salvage ? salvage_store(invocation.options)
                                                      : run_master(invocation.options, service_control);
}

int run(Invocation invocation) {
  if (invocation.task == Invocation::Task::help || invocation.task == Invocation::Task::version) {
    fmt::print("{}", invocation.task == Invocation::Task::help ? usage : "allot-master " ALLOT_VERSION "\n");
    return 0;
  }
  auto service_control = ServiceControl::of_process(std::move(invocation.ready_pipe));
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
  if (count > 1 && std::string_view{words[1]} == "simulate") {
    return allot::simulate_main(std::vector<std::string>{words + 2, words + count});
  }
  auto invocation = allot::parse_arguments(count, words);
  if (!invocation) {
    std::fprintf(stderr, "allot-master: %s; see --help\n", allot::printable(invocation.error().cause).c_str());
    return 2;
  }
  return allot::run(*std::move(invocation));
}
