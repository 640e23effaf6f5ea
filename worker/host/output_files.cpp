#include "worker/host/output_files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <ctime>

#include "common/system/files.h"

namespace allot::worker {
namespace {

bool is_stale(int file, StaleTimes stale) {
  struct stat status{};
  return ::fstat(file, &status) == 0 && S_ISREG(status.st_mode) && modification_time(status) >= stale.from &&
         modification_time(status) <= stale.until;
}

// A file's time moves in ticks of up to two seconds, and the others must see that it has been emptied.
bool empty_visibly(int file, StaleTimes stale) {
  constexpr int most_tries = 250;
  constexpr timespec pause{.tv_nsec = 10'000'000};
  for (int tries = 0; tries < most_tries && is_stale(file, stale); ++tries) {
    if (tries > 0) {
      ::nanosleep(&pause, nullptr);
    }
    if (::ftruncate(file, 0) != 0) {
      return false;
    }
  }
  return true;
}

}  // namespace

Fd open_output(const std::string& path, MissingDirectory missing, int more_flags) {
  const int flags = O_WRONLY | O_APPEND | O_CREAT | O_NOCTTY | O_CLOEXEC | more_flags;
  if (Fd file{::open(path.c_str(), flags, 0666)}; file || errno != ENOENT || missing == MissingDirectory::fail) {
    return file;
  }
  std::array<char, PATH_MAX> parent{};
  for (auto slash = path.find('/', 1); slash < parent.size(); slash = path.find('/', slash + 1)) {
    path.copy(parent.data(), slash);
    if (::access(parent.data(), F_OK) != 0 && ::mkdir(parent.data(), 0777) != 0 && errno != EEXIST) {
      return {};
    }
  }
  return Fd{::open(path.c_str(), flags, 0666)};
}

bool holds_an_input(int file, const std::vector<std::string>& inputs) {
  struct stat output{};
  return !inputs.empty() && ::fstat(file, &output) == 0 && S_ISREG(output.st_mode) && output.st_size > 0 &&
         std::ranges::any_of(inputs, [&](const std::string& path) {
           struct stat input{};
           return ::stat(path.c_str(), &input) == 0 && is_same_file(input, output);
         });
}

bool empty_if_stale(int file, StaleTimes stale) {
  if (stale.until == Time::max()) {  // nobody else has it
    struct stat status{};
    return ::fstat(file, &status) == 0 && (status.st_size == 0 || !is_stale(file, stale) || ::ftruncate(file, 0) == 0);
  }
  // On a file system without locks, old lines are better kept than new ones lost.
  if (!is_stale(file, stale) || ::flock(file, LOCK_EX) != 0) {
    return true;
  }
  return empty_visibly(file, stale) && ::flock(file, LOCK_UN) == 0;
}

void append_notes(const std::vector<FileAppend>& notes, const std::vector<std::string>& inputs,
                  MissingDirectory missing, int more_flags) {
  for (const auto& note : notes) {
    if (const Fd file = open_output(note.path, missing, more_flags); file && !holds_an_input(file.get(), inputs)) {
      std::ignore = ::write(file.get(), note.text.data(), note.text.size());
    }
  }
}

}  // namespace allot::worker
