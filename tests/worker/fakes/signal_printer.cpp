// Prints "ready", and then the name of each signal that it gets. Only SIGKILL ends it.
//
// Of those that are pending the kernel gives the lowest first, so SIGWINCH never overtakes one that was sent before it.
// A shell's traps do not promise that: one may interrupt another.
#include <unistd.h>

#include <csignal>
#include <map>
#include <string_view>

int main() {
  const std::map<int, std::string_view> lines{
      {SIGUSR1, "USR1\n"}, {SIGUSR2, "USR2\n"}, {SIGTERM, "TERM\n"}, {SIGWINCH, "WINCH\n"}};
  sigset_t wanted;
  ::sigemptyset(&wanted);
  for (const auto& [signal, line] : lines) {
    ::sigaddset(&wanted, signal);
  }
  ::pthread_sigmask(SIG_BLOCK, &wanted, nullptr);
  std::string_view line = "ready\n";
  for (int signal = 0; ::write(STDOUT_FILENO, line.data(), line.size()) > 0 && ::sigwait(&wanted, &signal) == 0;) {
    line = lines.at(signal);
  }
  return 1;
}
