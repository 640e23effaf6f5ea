#include "stream/files/whole_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "common/model/try.h"
#include "common/system/host.h"
#include "common/text/strings.h"
#include "stream/files/content.h"
#include "stream/files/tree.h"

namespace allot::stream {
namespace {

Result<std::vector<std::string>> safe_components(std::string_view name) {
  std::vector<std::string> parts = components_of(name);
  if (name.starts_with('/') || name.contains('\0') || std::ranges::count(parts, "..") > 0) {
    return fail("the name {} leads out of its folder", in_quotes(name));
  }
  return parts;
}

}  // namespace

Result<Folder> Folder::make(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  Fd folder{::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (!folder) {
    const int code = error ? error.value() : errno;
    return fail_errno("make", printable(path), code);
  }
  return Folder{std::move(folder), printable(path)};
}

Result<Folder> Folder::make_beneath(std::string_view name, std::uint32_t mode) const {
  Folder folder{Fd{::fcntl(fd(), F_DUPFD_CLOEXEC, 0)}, path_};
  const std::vector<std::string> parts = TRY(safe_components(name));
  for (const std::string& part : parts) {
    folder.path_ = beneath(folder.path_, printable(part));
    const mode_t its_mode = &part == &parts.back() ? (mode & 0777U) | 0700U : 0777U;
    if (::mkdirat(folder.fd(), part.c_str(), its_mode) != 0 && errno != EEXIST) {
      return fail_errno("make", folder.path_);
    }
    Fd next{::openat(folder.fd(), part.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
    if (!next) {
      return errno == ENOTDIR || errno == ELOOP ? fail("{} is a link or a file, and not a folder", folder.path_)
                                                : fail_errno("enter", folder.path_);
    }
    folder.fd_ = std::move(next);
  }
  return folder;
}

WholeFile::WholeFile(Folder folder, std::string name)
    : folder_(std::move(folder)),
      name_(std::move(name)),
      path_(beneath(folder_.path(), printable(name_))),
      working_name_(fmt::format(".allot-{:x}", random_number())) {}

Result<WholeFile> WholeFile::create(const Folder& root, std::string_view name) {
  const std::vector<std::string> parts = TRY(safe_components(name));
  if (parts.empty()) {
    return fail("{} is a folder, and not a file", root.path());
  }
  WholeFile file{TRY(root.make_beneath(join(std::span{parts}.first(parts.size() - 1), "/"))), parts.back()};
  const int folder = file.folder_.fd();
  if (struct stat there{}; ::fstatat(folder, file.name_.c_str(), &there, AT_SYMLINK_NOFOLLOW) == 0 &&
                           !S_ISREG(there.st_mode) && !S_ISLNK(there.st_mode)) {
    return fail("{} is there already, and is not a file", file.path_);
  }
  file.file_.reset(::openat(folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
  if (!file.file_ && errno == EOPNOTSUPP) {  // as on NFS
    file.file_.reset(::openat(folder, file.working_name_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600));
    file.has_working_name_ = true;
  }
  return file.file_ ? Result<WholeFile>{std::move(file)} : fail_errno("write", file.path_);
}

WholeFile::~WholeFile() {
  if (file_ && has_working_name_) {
    ::unlinkat(folder_.fd(), working_name_.c_str(), 0);
  }
}

Result<> WholeFile::write(std::string_view bytes) {
  TRY(write_piece(fd(), path_, bytes));
  constexpr off_t step = 4U << 20U;
  for (size_ += static_cast<off_t>(bytes.size()); size_ - queued_ >= step; queued_ += step) {
    ::sync_file_range(fd(), queued_, step, SYNC_FILE_RANGE_WRITE);
    // An error that this reports, a later sync does not.
    if (queued_ > 0 && ::sync_file_range(fd(), queued_ - step, step, SYNC_FILE_RANGE_WAIT_BEFORE) != 0 &&
        errno != ENOSYS) {
      return fail_errno("write", path_);
    }
  }
  return {};
}

Result<> WholeFile::publish(const Entry& like) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(like.modified);
  const timespec modified{.tv_sec = seconds.time_since_epoch().count(),
                          .tv_nsec = std::chrono::nanoseconds{like.modified - seconds}.count()};
  // A file system may keep neither.
  ::fchmod(fd(), like.mode & 0777U);
  ::futimens(fd(), std::array{timespec{.tv_nsec = UTIME_OMIT}, modified}.data());
  const std::string handle = fmt::format("/proc/self/fd/{}", fd());
  has_working_name_ = has_working_name_ ||
                      ::linkat(AT_FDCWD, handle.c_str(), folder_.fd(), working_name_.c_str(), AT_SYMLINK_FOLLOW) == 0;
  if (!has_working_name_ || ::renameat(folder_.fd(), working_name_.c_str(), folder_.fd(), name_.c_str()) != 0) {
    return fail_errno("write", path_);
  }
  file_.reset();
  return {};
}

}  // namespace allot::stream
