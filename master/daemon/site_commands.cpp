#include "master/daemon/site_commands.h"

#include "common/text/strings.h"

namespace allot {

BackgroundCommand site_command(const std::string& line, const Labels& variables, Duration timeout) {
  std::string script;
  for (const auto& [name, value] : variables) {
    script += fmt::format("export {}={}; ", name, shell_quoted(value));
  }
  return {.spawn = {.arguments = {"/bin/sh", "-c", script + line}, .directory = "/"},
          .input = "",
          .timeout = timeout,
          .name = "the command"};
}

}  // namespace allot
