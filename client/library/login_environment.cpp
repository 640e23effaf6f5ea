#include "client/library/login_environment.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/system/children.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/process.h"
#include "common/text/strings.h"

namespace allot {
namespace {

// Every NAME=value that a login on this host gives the user, starting from nothing.
Result<std::vector<std::string>> login_environment() {
  constexpr std::chrono::seconds timeout{30};
  const Result<Account> account = find_account(own_uid());
  if (!account) {
    return account.error().fault == Fault::not_found ? Result<std::vector<std::string>>{} : fail(account.error());
  }
  // A C shell takes no command with -l, so its users get what the system's profile sets.
  const bool takes_command = account->shell.ends_with("sh") && !account->shell.ends_with("csh");
  const Fd listing = TRY(memory_file(""));
  // Descriptor 3, since a profile may print anything.
  Process shell = TRY(Process::start(
      {.arguments = {takes_command ? account->shell : "/bin/sh", "-l", "-c", "exec /usr/bin/env -0 >&3"},
       .environment = std::vector{"HOME=" + account->home, "USER=" + account->name, "LOGNAME=" + account->name,
                                  "SHELL=" + account->shell, std::string{"PATH=/usr/local/bin:/usr/bin:/bin"}},
       .descriptors = {-1, -1, -1, listing.get()},
       .directory = "/",
       .own_session = true}));
  if (!wait_readable(shell.fd(), timeout) || shell.wait() != 0) {
    return fail({.cause = "your login shell did not give its environment",
                 .remedy = "see that your profile neither waits nor exits, or use sbatch --export=NIL or qsub -V"});
  }
  ::lseek(listing.get(), 0, SEEK_SET);
  auto variables = words(TRY(read_all(listing.get(), "the login environment", limits::environment_bytes)), {"\0", 1});
  std::erase_if(variables, [](const std::string& entry) {
    return !entry.contains('=') || entry.starts_with("PWD=") || entry.starts_with("SHLVL=") || entry.starts_with("_=");
  });
  return variables;
}

}  // namespace

Result<> add_login(Context& context) {
  // An allot that no package installed is on no login's PATH.
  const std::string programs = parent_of(sibling_program("allot"));
  // Lmod's BASH_ENV would define `module` anew, over the one that the job brings.
  const bool has_module = find_variable(context, "BASH_FUNC_module%%").has_value();
  for (std::string& assignment : TRY(login_environment())) {
    if (has_module && assignment.starts_with("BASH_ENV=")) {
      continue;
    }
    if (assignment.starts_with("PATH=") && std::ranges::count(words(assignment, "=:"), programs) == 0) {
      assignment += ":" + programs;
    }
    if (!find_variable(context, assignment.substr(0, assignment.find('=')))) {
      context.environment.push_back(std::move(assignment));
    }
  }
  return {};
}

}  // namespace allot
