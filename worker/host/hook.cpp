#include "worker/host/hook.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "common/model/try.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::worker {

Result<Hook> Hook::start(std::string title, const std::string& command, const Labels& variables) {
  // A file and not a pipe: nobody has to read it meanwhile, and a daemon that the hook starts cannot hold us up.
  Fd output{::memfd_create("hook-output", MFD_CLOEXEC)};
  if (!output) {
    return fail_errno("start", title);
  }
  ::fcntl(output.get(), F_SETFL, O_APPEND);
  std::vector<std::string> environment{fmt::format("PATH=/usr/local/sbin:/usr/sbin:/sbin:{}", plain_path)};
  for (const auto& [name, value] : variables) {
    environment.push_back(fmt::format("{}={}", name, value));
  }
  const Spawn spawn{.arguments = {"/bin/sh", "-c", command},
                    .environment = std::move(environment),
                    .descriptors = {-1, output.get(), output.get()},
                    .directory = "/",
                    .own_session = true};
  Process process = TRY(within(title, Process::start(spawn)));
  return Hook{std::move(title), std::move(output), std::move(process)};
}

std::string Hook::failure(int status) const {
  if (status == 0) {
    return {};
  }
  const auto line = last_line();
  return fmt::format("{} failed with status {}{}{}", title_, status, line.empty() ? "" : ": ", line);
}

std::string Hook::overdue(Duration timeout) const {
  return fmt::format("{} did not finish within {}", title_, format_duration(timeout));
}

std::string Hook::last_line() const {
  std::array<char, 400> tail{};
  const auto from = std::max<off_t>(0, ::lseek(output_.get(), 0, SEEK_END) - std::ssize(tail));
  const auto count = std::max<ssize_t>(0, ::pread(output_.get(), tail.data(), tail.size(), from));
  const auto text = trim({tail.data(), static_cast<std::size_t>(count)});
  return printable(text.substr(text.rfind('\n') + 1));
}

}  // namespace allot::worker
