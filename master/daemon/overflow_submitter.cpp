#include "master/daemon/overflow_submitter.h"

#include <unistd.h>

#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/strings.h"
#include "common/text/units.h"
#include "master/daemon/site_commands.h"

namespace allot {
namespace {

constexpr Duration longest_submission = std::chrono::minutes{2};

std::string worker_script(const ProvisionRequest& request, const std::string& token_file) {
  const SiteOverflow& entry = request.entry;
  return fmt::format("#!/bin/sh\nexec {} --name {} --overflow {} --idle-time {}{}\n",
                     shell_quoted(sibling_program("allot-worker")), shell_quoted(request.node),
                     shell_quoted(token_file), format_duration(entry.idle_time),
                     entry.lifetime ? " --lifetime " + format_duration(*entry.lifetime) : "");
}

}  // namespace

Result<BackgroundCommand> OverflowSubmitter::prepare(const ProvisionRequest& request) const {
  TRY(make_directories(directory_, 0700));
  withdraw(request.node);
  // A name of its own, so that an outer job which was given up cannot take its successor's.
  const std::string stem = fmt::format("{}/{}+{:016x}", directory_, request.node, random_number());
  const std::string script = worker_script(request, stem + ".token");
  TRY(replace_file(stem + ".token", request.token + "\n", 0600));
  TRY(replace_file(stem + ".sh", script, 0700));
  BackgroundCommand command =
      site_command(request.entry.submit, {{"ALLOT_WORKER", request.node}, {"ALLOT_WORKER_SCRIPT", stem + ".sh"}},
                   longest_submission);
  command.spawn.directory = directory_;
  command.input = script;
  return command;
}

void OverflowSubmitter::withdraw(const std::string& node) const {
  for (const std::string& name : list_directory(directory_)) {
    if (name.starts_with(node + "+")) {
      ::unlink(path_from(directory_, name).c_str());
    }
  }
}

}  // namespace allot
