#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/strings.h"
#include "worker/container/entrance.h"
#include "worker/container/keeper.h"
#include "worker/container/own_commands.h"

namespace allot::worker {
namespace {

void say(std::string_view text) { std::ignore = write_all(STDERR_FILENO, fmt::format("allot: {}\n", printable(text))); }

// Returns only if it fails.
int run_inside(const ContainerFiles& files, char** command) {
  if (const Result<> entered = enter_container(files); !entered) {
    say("cannot start in the container: " + entered.error().line());
    return not_entered_status;
  }
  std::string program = own_command_inside(command[0]);
  // For a session in the owner's shell, which an image may lack.
  if (command[1] == nullptr && program == environment_variable("SHELL") && !path_exists(program)) {
    program = "/bin/sh";
  }
  command[0] = program.data();
  ::execvp(command[0], command);
  constexpr int not_runnable = 126;
  constexpr int not_found = 127;
  const int code = errno;
  say(fmt::format("{}: {} in the container", program, code == ENOENT ? "command not found" : std::strerror(code)));
  return code == ENOENT ? not_found : not_runnable;
}

}  // namespace
}  // namespace allot::worker

int main(int argc, char** argv) {
  using namespace allot::worker;
  if (const ContainerFiles files{allot::parent_of(argc > 1 ? argv[0] : "/")}; argc > 1 && files.entrance() == argv[0]) {
    return run_inside(files, argv + 1);
  }
  const std::string_view action = argc == 3 ? argv[1] : "";
  if (action != "keep" && action != "remove") {
    std::fputs("allot-container holds a job's container. allot-supervisor starts it; it is not for running by hand.\n",
               stderr);
    return 2;
  }
  const ContainerFiles files{argv[2]};
  const allot::Result<> done = action == "keep" ? keep_container(files) : remove_container(files);
  if (!done) {
    say(done.error().line());
  }
  return done ? 0 : 1;
}
