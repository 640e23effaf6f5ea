#include "worker/launch/workspace.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/strings.h"
#include "worker/host/ownership.h"
#include "worker/host/remove_tree.h"

namespace allot::worker {
namespace {

constexpr const char* spare_name = ".spare";

}  // namespace

Result<std::unique_ptr<Workspace>> Workspace::create(std::string scratch, std::string note) {
  auto path = fmt::format("{}/allot-{:012x}", scratch, random_number() >> 16U);
  TRY(make_directories(scratch, 0755));
  TRY(write_all(TRY(open_file(note, O_WRONLY | O_CREAT | O_TRUNC)).get(), path));
  if (::mkdir(path.c_str(), own_uid() == root_uid ? 0711 : 0700) != 0) {
    auto error = fail_errno("make a directory in", scratch);
    ::unlink(note.c_str());
    return error;
  }
  std::unique_ptr<Workspace> workspace{new Workspace{std::move(scratch), std::move(note), std::move(path)}};
  workspace->directory_ = TRY(open_file(workspace->path_, O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
  // systemd-tmpfiles leaves a locked directory alone, however old its files are.
  ::flock(workspace->directory_.get(), LOCK_SH | LOCK_NB);
  return workspace;
}

Workspace::~Workspace() {
  remove_tree(path_);
  ::unlink(note_.c_str());
}

bool Workspace::usable_in(const std::string& scratch) const {
  struct stat status{};
  return scratch == scratch_ && ::fstat(directory_.get(), &status) == 0 && status.st_nlink > 0;
}

bool Workspace::intact(const std::string& name, const File& file) const {
  struct stat now{};
  const auto& then = file.status;
  return ::fstatat(directory_.get(), name.c_str(), &now, AT_SYMLINK_NOFOLLOW) == 0 && now.st_ino == then.st_ino &&
         now.st_mode == then.st_mode && now.st_size == then.st_size && now.st_mtime == then.st_mtime;
}

Result<std::string> Workspace::put(const std::string& name, std::string_view contents, const Account& owner) {
  if (name.empty() || name.find_first_of(std::string_view{"/\0", 2}) != std::string::npos) {
    return fail("'{}' is not a plain file name", printable(name));
  }
  auto path = path_from(path_, name);
  if (const auto kept = files_.find(name); kept != files_.end()) {
    auto& file = kept->second;
    if (Uid{file.status.st_uid} == owner.uid && file.contents == contents && intact(name, file)) {
      file.wanted = true;
      return path;
    }
    ::unlinkat(directory_.get(), name.c_str(), 0);
  }
  auto& file = files_[name] = {};
  const Fd created{::openat(directory_.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0500)};
  if (!created) {
    return fail_errno("write", path);
  }
  TRY(within(path_, give_to(owner, name, directory_.get())));
  TRY(within(path, write_all(created.get(), contents)));
  // Backdated, so that a change shows even within the same tick of the clock.
  const timespec earlier{.tv_sec = ::time(nullptr) - 2};
  ::futimens(created.get(), std::array{earlier, earlier}.data());
  ::fstat(created.get(), &file.status);
  file.contents = contents;
  return path;
}

Result<std::string> Workspace::make_directory(const std::string& name, const Account& owner) {
  auto path = path_from(path_, name);
  const bool had_spare = std::exchange(has_spare_directory_, false);
  const bool reused = had_spare && Uid{last_directory_.st_uid} == owner.uid &&
                      Gid{last_directory_.st_gid} == owner.gid && is_as_made(spare_name) &&
                      move(spare_name, name.c_str());
  if (had_spare && !reused) {
    remove_tree(path_from(path_, spare_name));
  }
  if (!reused) {
    if (::mkdirat(directory_.get(), name.c_str(), 0700) != 0) {
      return fail_errno("make the directory", path);
    }
    TRY(within(path_, give_to(owner, name, directory_.get())));
  }
  note_status_of(name.c_str());
  return path;
}

bool Workspace::drop_directory(const std::string& name) {
  has_spare_directory_ = is_as_made(name.c_str()) && move(name.c_str(), spare_name);
  if (has_spare_directory_) {
    note_status_of(spare_name);
  }
  return has_spare_directory_ || ::unlinkat(directory_.get(), name.c_str(), AT_REMOVEDIR) == 0;
}

void Workspace::note_status_of(const char* directory) {
  ::fstatat(directory_.get(), directory, &last_directory_, AT_SYMLINK_NOFOLLOW);
}

// Its times do not show a change within the same tick of the clock, so it is also looked into.
bool Workspace::is_as_made(const char* directory) const {
  const Fd opened{::openat(directory_.get(), directory, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_NOATIME | O_CLOEXEC)};
  struct stat now{};
  const auto& then = last_directory_;
  constexpr ssize_t bytes_of_the_dots = 48;
  alignas(dirent64) std::array<char, 2 * sizeof(dirent64)> entries{};
  return ::fstat(opened.get(), &now) == 0 && now.st_ino == then.st_ino && now.st_mode == then.st_mode &&
         now.st_gid == then.st_gid && now.st_ctim.tv_sec == then.st_ctim.tv_sec &&
         now.st_ctim.tv_nsec == then.st_ctim.tv_nsec &&
         ::syscall(SYS_getdents64, opened.get(), entries.data(), entries.size()) == bytes_of_the_dots;
}

bool Workspace::move(const char* from, const char* to) const {
  return ::renameat(directory_.get(), from, directory_.get(), to) == 0;
}

void Workspace::drop_stale_files() {
  for (auto file = files_.begin(); file != files_.end();) {
    if (std::exchange(file->second.wanted, false)) {
      ++file;
    } else {
      ::unlinkat(directory_.get(), file->first.c_str(), 0);
      file = files_.erase(file);
    }
  }
}

}  // namespace allot::worker
