#include "common/system/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <cstdlib>
#include <memory>

#include "common/model/try.h"
#include "common/system/assumed_shell.h"
#include "common/system/atomic_file.h"
#include "common/system/host.h"
#include "common/text/strings.h"

namespace allot {
namespace {

bool same_file(const char* a, const char* b) {
  struct stat first{};
  struct stat second{};
  return ::stat(a, &first) == 0 && ::stat(b, &second) == 0 && is_same_file(first, second);
}

std::string_view without_trailing_slashes(std::string_view path) {
  while (path.size() > 1 && path.ends_with('/')) {
    path.remove_suffix(1);
  }
  return path;
}

}  // namespace

Result<Fd> open_file(const std::string& path, int flags, mode_t mode) {
  Fd file{::open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, mode)};
  if (!file) {
    return fail_errno("open", path);
  }
  return file;
}

bool path_exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

Time modification_time(const struct stat& status) {
  return Time{std::chrono::seconds{status.st_mtim.tv_sec} +
              std::chrono::floor<Duration>(std::chrono::nanoseconds{status.st_mtim.tv_nsec})};
}

bool has_left(const Fd& file, const std::string& path) {
  struct stat ours{};
  struct stat there{};
  if (::stat(path.c_str(), &there) != 0) {
    return errno == ENOENT;
  }
  return ::fstat(file.get(), &ours) == 0 ? !is_same_file(ours, there) : errno == ESTALE;
}

bool is_on_network_file_system(const std::string& path) {
  constexpr std::array<std::uint32_t, 12> kinds{
      0x6969,      // NFS
      0x517B,      // SMB
      0xFF534D42,  // CIFS
      0xFE534D42,  // SMB 2
      0x0BD00BD0,  // Lustre
      0x47504653,  // GPFS
      0x19830326,  // BeeGFS
      0x00C36400,  // Ceph
      0xAAD7AAEA,  // PanFS
      0x5346414F,  // OpenAFS
      0x6B414653,  // kAFS
      0x65735546,  // FUSE: sshfs, GlusterFS and others
  };
  struct statfs facts{};
  return ::statfs(path.c_str(), &facts) == 0 && std::ranges::count(kinds, static_cast<std::uint32_t>(facts.f_type)) > 0;
}

Result<std::string> read_file(const std::string& path, std::size_t limit) {
  const Fd file = TRY(open_file(path, O_RDONLY));
  return read_all(file.get(), path, limit);
}

Result<std::string> read_all(int fd, std::string_view name, std::size_t limit) {
  std::string bytes;
  std::array<char, 16384> buffer;
  for (;;) {
    const ssize_t got = TEMP_FAILURE_RETRY(::read(fd, buffer.data(), buffer.size()));
    if (got < 0) {
      return fail_errno("read", name);
    }
    if (got == 0) {
      return bytes;
    }
    bytes.append(buffer.data(), static_cast<std::size_t>(got));
    if (bytes.size() > limit) {
      return fail("{} is larger than the limit of {:g} MB", name, static_cast<double>(limit) / (1U << 20U));
    }
  }
}

Result<> write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(::write(fd, bytes.data(), bytes.size()));
    if (written < 0) {
      return fail_errno("write");
    }
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return {};
}

Result<> replace_file(const std::string& path, std::string_view bytes, mode_t mode, Survive survive) {
  AtomicFile file = TRY(AtomicFile::create(path, mode));
  TRY(within(path, write_all(file.fd(), bytes)));
  return file.publish(survive);
}

Result<> make_directories(const std::string& path, mode_t mode) {
  int made = ::mkdir(path.c_str(), mode);
  if (made != 0 && errno == ENOENT && parent_of(path) != path) {
    TRY(make_directories(parent_of(path), 0755));
    made = ::mkdir(path.c_str(), mode);
  }
  if (made == 0) {
    ::chmod(path.c_str(), mode);  // whatever the umask
  } else if (errno != EEXIST) {
    return fail_errno("make the directory", path);
  }
  return {};
}

Result<std::string> make_unique_directory(const std::string& prefix) {
  std::string path = prefix + "XXXXXX";
  if (::mkdtemp(path.data()) == nullptr) {
    return fail_errno("make a directory in", parent_of(path));
  }
  return path;
}

std::vector<std::string> list_directory(const std::string& path) {
  const std::unique_ptr<DIR, decltype([](DIR* open) { ::closedir(open); })> directory{::opendir(path.c_str())};
  std::vector<std::string> names;
  while (const dirent* entry = directory ? ::readdir(directory.get()) : nullptr) {
    if (const std::string_view name = entry->d_name; name != "." && name != "..") {
      names.emplace_back(name);
    }
  }
  std::ranges::sort(names);
  return names;
}

std::string parent_of(std::string_view path) {
  path = without_trailing_slashes(path);
  const auto slash = path.rfind('/');
  return slash == std::string_view::npos ? "." : std::string{path.substr(0, std::max<std::size_t>(slash, 1))};
}

std::string base_name(std::string_view path) {
  path = without_trailing_slashes(path);
  return std::string{path.substr(path.rfind('/') + 1)};
}

std::string path_from(std::string_view directory, std::string_view path) {
  if (path.starts_with('/')) {
    return std::string{path};
  }
  return fmt::format("{}{}{}", directory, directory.ends_with('/') ? "" : "/", path);
}

std::optional<std::string> find_program(std::string_view name, std::string_view more_folders) {
  const std::string folders = fmt::format("{}:{}", environment_variable("PATH").value_or(""), more_folders);
  for (const std::string& folder : words(folders, ":")) {
    if (std::string file = path_from(folder, name); file.starts_with('/') && ::access(file.c_str(), X_OK) == 0) {
      return file;
    }
  }
  return std::nullopt;
}

Result<std::string> current_directory() {
  if (const AssumedShell* assumed = AssumedShell::present()) {
    return assumed->directory;
  }
  if (auto spelt = environment_variable("PWD"); spelt && spelt->starts_with('/') && same_file(spelt->c_str(), ".")) {
    return *std::move(spelt);
  }
  std::array<char, PATH_MAX> path{};
  if (::getcwd(path.data(), path.size()) == nullptr) {
    return fail_errno("find the current directory");
  }
  return path.data();
}

}  // namespace allot
