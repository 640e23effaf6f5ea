#include "worker/host/cgroup.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>

#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/strings.h"

namespace allot::worker {
namespace {

bool remove_groups(const std::string& path) {
  if (::rmdir(path.c_str()) == 0 || errno == ENOENT) {
    return true;
  }
  for (const auto& name : list_directory(path)) {
    remove_groups(path_from(path, name));
  }
  return ::rmdir(path.c_str()) == 0;
}

}  // namespace

Result<Cgroup> Cgroup::open(std::string path) {
  auto directory = TRY(open_file(path, O_RDONLY | O_DIRECTORY));
  return Cgroup{std::move(path), std::move(directory)};
}

Result<Cgroup> Cgroup::open_or_create(std::string path) {
  if (::mkdir(path.c_str(), 0755) != 0 && errno != EEXIST) {
    return fail_errno("make the cgroup", path);
  }
  return open(std::move(path));
}

bool Cgroup::set(const char* file, std::string_view value) const {
  const Fd control{::openat(fd(), file, O_WRONLY | O_CLOEXEC)};
  return control && write_all(control.get(), value);
}

std::string Cgroup::text(const char* file) const {
  const Fd control{::openat(fd(), file, O_RDONLY | O_CLOEXEC)};
  return control ? read_all(control.get(), file).value_or("") : "";
}

std::optional<std::int64_t> Cgroup::number(const char* file, std::string_view key) const {
  return number_after(text(file), key);
}

std::optional<Duration> Cgroup::cpu_time() const {
  return number("cpu.stat", "usage_usec ").transform([](std::int64_t microseconds) { return Duration{microseconds}; });
}

bool Cgroup::remove() const { return remove_groups(path_); }

std::optional<std::int64_t> number_after(std::string_view text, std::string_view key) {
  for (const auto line : lines_of(text)) {
    if (!line.starts_with(key)) {
      continue;
    }
    const auto digits = trim(line.substr(key.size()));
    std::int64_t number = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), number).ec == std::errc{}) {
      return number;
    }
  }
  return std::nullopt;
}

}  // namespace allot::worker
