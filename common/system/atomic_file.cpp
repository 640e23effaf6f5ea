#include "common/system/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/model/try.h"

namespace allot {

Result<AtomicFile> AtomicFile::create(const std::string& path, mode_t mode) {
  constexpr std::string_view suffix = ".new";
  std::string working_path = fmt::format("{}.XXXXXX{}", path, suffix);
  Fd file{::mkostemps(working_path.data(), suffix.size(), O_CLOEXEC)};
  if (!file) {
    return fail_errno("write", path);
  }
  ::fchmod(file.get(), mode);
  return AtomicFile{path, std::move(working_path), std::move(file)};
}

AtomicFile::~AtomicFile() {
  if (file_) {
    ::unlink(working_path_.c_str());
  }
}

Result<> AtomicFile::publish(Survive survive) {
  if (survive == Survive::power_cut && ::fsync(file_.get()) != 0) {
    return fail_errno("write", path_);
  }
  if (::rename(working_path_.c_str(), path_.c_str()) != 0) {
    return fail_errno("replace", path_);
  }
  file_.reset();
  return survive == Survive::power_cut ? sync_directory(parent_of(path_)) : Result<>{};
}

Result<> sync_directory(const std::string& path) {
  const Fd directory = TRY(open_file(path, O_RDONLY | O_DIRECTORY));
  if (::fsync(directory.get()) != 0) {
    return fail_errno("write", path);
  }
  return {};
}

}  // namespace allot
