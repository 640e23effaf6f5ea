// The folders of links through which the dialects' commands are reached.
#include <unistd.h>

#include <algorithm>

#include "client/dialects/dialect.h"
#include "common/model/try.h"
#include "common/system/assumed_shell.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/process.h"

namespace allot {
namespace {

std::string installed_folder(const Dialect& dialect) {
  return path_from(parent_of(parent_of(sibling_program("allot"))), fmt::format("libexec/allot/{}", dialect.name));
}

Result<> make_links(const Dialect& dialect, const std::string& folder, const std::string& target) {
  TRY(make_directories(folder, 0755));
  for (const auto& [name, contents] : dialect.files) {
    TRY(replace_file(path_from(folder, name), contents, 0644));
  }
  for (const CommandEntry& entry : dialect.commands) {
    const std::string link = path_from(folder, entry.name);
    if (::symlink(target.c_str(), link.c_str()) != 0 && errno != EEXIST) {
      return fail_errno("make the link", link);
    }
  }
  return {};
}

// All of them, since an upgrade by pip leaves the last release's.
bool has_links(const Dialect& dialect, const std::string& folder) {
  return std::ranges::all_of(dialect.commands,
                             [&](const CommandEntry& entry) { return path_exists(path_from(folder, entry.name)); });
}

}  // namespace

Result<> install_commands(const Dialect& dialect) {
  return make_links(dialect, installed_folder(dialect), "../../../bin/allot");
}

std::string commands_folder(const Dialect& dialect) {
  const std::string program = sibling_program("allot");
  std::string folder = installed_folder(dialect);
  if (AssumedShell::present() != nullptr) {
    return folder;  // the gateway made the links while it could
  }
  // Outside a bin folder, ../libexec is no part of an installation, and may be anyone's.
  if (program.ends_with("/bin/allot") && (has_links(dialect, folder) || install_commands(dialect))) {
    return folder;
  }
  const std::string home = environment_variable("HOME").value_or("/");
  const std::string cache = environment_variable("XDG_CACHE_HOME").value_or(path_from(home, ".cache"));
  folder = fmt::format("{}/allot/commands{}/{}", cache, parent_of(program), dialect.name);
  if (!has_links(dialect, folder)) {
    std::ignore = make_links(dialect, folder, program);  // a job can run without them, and `allot env` checks
  }
  return folder;
}

}  // namespace allot
