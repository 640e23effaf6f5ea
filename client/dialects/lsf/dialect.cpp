#include "client/dialects/dialect.h"

#include "client/dialects/lsf/commands/entries.h"
#include "client/dialects/lsf/request/request.h"

namespace allot::lsf {
namespace {

// Workflow tools read these to learn what bsub means by a size.
constexpr std::string_view configuration =
    "# What allot's bsub does. Editing this file does not change that.\n"
    "LSF_UNIT_FOR_LIMITS=MB\n"
    "LSB_JOB_MEMLIMIT=Y\n"
    "RESOURCE_RESERVE_PER_TASK=Y\n";

}  // namespace

const Dialect& dialect() {
  static const Dialect lsf{
      .name = "lsf",
      .title = "LSF",
      .commands = {bsub_command(), bjobs_command(), bkill_command(), bstop_command(), bresume_command(),
                   brequeue_command(), bpeek_command(), bhosts_command(), bqueues_command(), lsid_command()},
      .submit_command = "bsub",
      .directives = directive_rules,
      .translate = [](const Script& script, const CommandLine& line) { return Request{}.of_script(script, line); },
      .environment = [](const std::string& folder) { return Labels{{"LSF_ENVDIR", folder}}; },
      .files = {{"lsf.conf", std::string{configuration}}},
  };
  return lsf;
}

}  // namespace allot::lsf
