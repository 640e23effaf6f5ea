#include "stream/files/content.h"

#include <linux/fs.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include "common/model/try.h"
#include "common/system/fd.h"
#include "common/text/strings.h"

namespace allot::stream {
namespace {

// It stays in a core's cache from the read to the write.
constexpr std::size_t piece_bytes = 256U << 10U;

std::unexpected<Error> has_shrunk(std::string_view name) {
  return fail("{} was cut short while it was read", printable(name));
}

}  // namespace

Hasher::Hasher() : state_(XXH3_createState(), [](XXH3_state_t* state) { XXH3_freeState(state); }) {
  XXH3_128bits_reset(state_.get());
}

void Hasher::add(std::string_view bytes) { XXH3_128bits_update(state_.get(), bytes.data(), bytes.size()); }

std::string Hasher::hash() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(state_.get());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string hash_of(std::string_view text) {
  Hasher hasher;
  hasher.add(text);
  return hasher.hash();
}

bool is_hash(std::string_view text) {
  return text.size() == 32 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

Result<> read_pieces(int file, std::string_view name, std::uint64_t offset, std::uint64_t end, const TakeBytes& take) {
  static std::array<char, piece_bytes> buffer;
  while (offset < end) {
    const ssize_t count =
        ::pread(file, buffer.data(), std::min<std::uint64_t>(buffer.size(), end - offset), static_cast<off_t>(offset));
    if (count <= 0) {
      return count == 0 ? has_shrunk(name) : fail_errno("read", name);
    }
    TRY(take({buffer.data(), static_cast<std::size_t>(count)}));
    offset += static_cast<std::uint64_t>(count);
  }
  return {};
}

bool share_blocks(int from, int to) { return ::ioctl(to, FICLONE, from) == 0; }

Result<> copy_content(int from, int to, std::string_view name, std::uint64_t size, Progress& progress) {
  constexpr std::uint64_t step = 32U << 20U;
  if (share_blocks(from, to)) {
    progress.add(size);
    return {};
  }
  for (off_t offset = 0; std::cmp_less(offset, size);) {
    const ssize_t count = ::sendfile(to, from, &offset, std::min(step, size - static_cast<std::uint64_t>(offset)));
    if (count <= 0) {
      return count == 0 ? has_shrunk(name) : fail_errno("copy", name);
    }
    progress.add(static_cast<std::uint64_t>(count));
  }
  return {};
}

Result<> write_piece(int file, std::string_view name, std::string_view bytes) {
  constexpr std::chrono::milliseconds longest_stall = std::chrono::minutes{1};
  while (!bytes.empty()) {
    if (const ssize_t count = ::write(file, bytes.data(), bytes.size()); count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno != EAGAIN) {
      return fail_errno("write", name);
    } else if (pollfd room{.fd = file, .events = POLLOUT};
               ::poll(&room, 1, static_cast<int>(longest_stall.count())) == 0) {
      return fail("cannot write {}: nothing has read from it for a minute", name);
    }
  }
  return {};
}

Result<> check_room(const std::string& directory, std::uint64_t bytes) {
  struct statvfs disk{};
  if (::statvfs(directory.c_str(), &disk) != 0) {
    return fail_errno("examine", directory);
  }
  const std::uint64_t reserve = std::min<std::uint64_t>(disk.f_blocks * disk.f_frsize / 20, 256U << 20U);
  const std::uint64_t free = disk.f_bavail * disk.f_frsize;
  // Some file systems give no size at all.
  if (disk.f_blocks > 0 && bytes > 0 && bytes + reserve > free) {
    return fail("the disk of {} is too full: it has {} of space left, and {} are needed", directory, format_bytes(free),
                format_bytes(bytes + reserve));
  }
  return {};
}

}  // namespace allot::stream
