#include "master/store/disk_reserve.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/system/files.h"

namespace allot {
namespace {

constexpr std::uint64_t ballast_bytes = 8U << 20U;
constexpr std::uint64_t bytes_kept_from_new_jobs = 8U << 20U;
constexpr std::uint64_t bytes_to_open = 4U << 20U;

}  // namespace

std::uint64_t DiskReserve::free_bytes() const {
  struct statvfs disk{};
  return ::statvfs(directory_.c_str(), &disk) == 0 ? std::uint64_t{disk.f_bavail} * disk.f_frsize : 0;
}

bool DiskReserve::admits(std::uint64_t bytes) {
  if (!ballasted_ && (path_exists(ballast()) || free_bytes() >= ballast_bytes + bytes_kept_from_new_jobs)) {
    const auto file = open_file(ballast(), O_WRONLY | O_CREAT);
    ballasted_ = file && ::posix_fallocate(file->get(), 0, ballast_bytes) == 0;
  }
  return ballasted_ && free_bytes() >= bytes_kept_from_new_jobs + bytes;
}

bool DiskReserve::free_space_to_open() {
  if (free_bytes() < bytes_to_open) {
    ::unlink(ballast().c_str());
    ballasted_ = false;
  }
  return free_bytes() >= bytes_to_open;
}

}  // namespace allot
