#include "stream/files/content_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/lists.h"

namespace allot::stream {
namespace {

// Contents whose hashes begin alike share a lock, and are asked for together.
constexpr std::size_t group_digits = 2;

std::uint64_t size_of_file(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 ? static_cast<std::uint64_t>(status.st_size) : 0;
}

}  // namespace

// Its time says when it was last used.
bool ContentCache::use(const std::string& hash, std::uint64_t size) const {
  return ::utimensat(AT_FDCWD, content(hash).c_str(), nullptr, 0) == 0 && size_of_file(content(hash)) == size;
}

Result<> ContentCache::obtain(const Sizes& wanted, HostLink& host, Progress& progress) const {
  TRY(make_directories(path_, 0700));
  std::vector<ReadContent> lacking;
  for (const auto& [hash, size] : wanted) {
    if (!use(hash, size)) {
      lacking.push_back({.hash = hash, .size = size});
    }
  }
  progress.begin("getting its files", summed(lacking, &ReadContent::size));
  for (auto first = lacking.begin(); first != lacking.end();) {
    const auto end = std::find_if(first, lacking.end(), [&](const ReadContent& one) {
      return one.hash.compare(0, group_digits, first->hash, 0, group_digits) != 0;
    });
    TRY(obtain_group({first, end}, host, progress));
    first = end;
  }
  return {};
}

Result<> ContentCache::obtain_group(std::span<const ReadContent> group, HostLink& host, Progress& progress) const {
  const std::string lock_path = path_ + ".lock";
  const Fd locks = TRY(open_file(lock_path, O_RDWR | O_CREAT));
  struct flock lock{.l_type = F_WRLCK,
                    .l_whence = SEEK_SET,
                    .l_start = std::stoi(group.front().hash.substr(0, group_digits), nullptr, 16),
                    .l_len = 1};
  if (::fcntl(locks.get(), F_OFD_SETLK, &lock) != 0) {
    progress.say("waiting for its files, which another job is getting");
    if (::fcntl(locks.get(), F_OFD_SETLKW, &lock) != 0) {
      return fail_errno("lock", lock_path);
    }
  }
  ReadContents request;
  std::uint64_t bytes = 0;
  for (ReadContent wanted : group) {
    const bool has_come = use(wanted.hash, wanted.size);
    wanted.offset = has_come ? wanted.size : std::min(size_of_file(content(wanted.hash) + ".part"), wanted.size);
    progress.add(wanted.offset);
    bytes += wanted.size - wanted.offset;
    if (!has_come) {
      request.contents.push_back(std::move(wanted));
    }
  }
  if (request.contents.empty()) {
    return {};
  }
  TRY(make_room(bytes));
  Wire& wire = *TRY(host.wire());
  TRY(wire.send(FileRequest{request}));
  for (const ReadContent& wanted : request.contents) {
    if (const FileReply reply = TRY(host.reply()); reply.error) {
      return fail(*reply.error);
    }
    TRY(receive(wanted, wire, progress));
  }
  return {};
}

Result<> ContentCache::receive(const ReadContent& wanted, Wire& wire, Progress& progress) const {
  const std::string part = content(wanted.hash) + ".part";
  const Fd file = TRY(open_file(part, O_RDWR | O_CREAT | O_APPEND));
  Hasher hasher;
  TRY(read_pieces(file.get(), part, 0, wanted.offset, [&](std::string_view bytes) -> Result<> {
    hasher.add(bytes);
    return {};
  }));
  Result<> received = wire.receive_bytes(wanted.size - wanted.offset, [&](std::string_view bytes) {
    hasher.add(bytes);
    progress.add(bytes.size());
    return write_piece(file.get(), part, bytes);
  });
  if (received && hasher.hash() == wanted.hash) {
    return ::rename(part.c_str(), content(wanted.hash).c_str()) == 0 ? Result<>{} : fail_errno("rename", part);
  }
  if (received || received.error().fault != Fault::unavailable) {
    ::unlink(part.c_str());
  }
  // A part from before a power cut may be at fault, and then a fresh start helps.
  return received ? fail({.cause = "a file arrived damaged",
                          .remedy = "submit the job again",
                          .fault = wanted.offset > 0 ? Fault::unavailable : Fault::refused})
                  : received;
}

void ContentCache::remove_unused_for(Duration span) const {
  for (const std::string& name : list_directory(path_)) {
    if (struct stat status{};
        ::stat(content(name).c_str(), &status) == 0 && modification_time(status) + span < system_time()) {
      ::unlink(content(name).c_str());
    }
  }
}

Result<> ContentCache::make_room(std::uint64_t bytes) const {
  // Looking at them all is too dear for every job.
  const std::string stamp = path_ + ".swept";
  if (struct stat status{};
      ::stat(stamp.c_str(), &status) != 0 || modification_time(status) + std::chrono::hours{1} < system_time()) {
    std::ignore = replace_file(stamp, "", 0600);
    remove_unused_for(std::chrono::days{7});
  }
  const std::string folder = parent_of(path_);
  for (const Duration span : std::initializer_list<Duration>{std::chrono::days{1}, std::chrono::minutes{10}}) {
    if (!check_room(folder, bytes)) {
      remove_unused_for(span);
    }
  }
  return check_room(folder, bytes);
}

}  // namespace allot::stream
