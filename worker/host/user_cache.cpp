#include "worker/host/user_cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/log.h"
#include "common/text/units.h"
#include "worker/host/ownership.h"
#include "worker/host/remove_tree.h"

namespace allot::worker {
namespace {

// Anyone can take the name once scratch has been cleared.
std::string noted_caches(const StateDirectory& state) {
  const std::string path = read_file(state.cache_note()).value_or("");
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && Uid{status.st_uid} == own_uid() ? path : "";
}

Result<std::string> make_caches(const StateDirectory& state, const std::string& scratch) {
  const Fd note = TRY(open_file(state.cache_note(), O_WRONLY | O_CREAT));
  ::flock(note.get(), LOCK_EX);
  const std::string prefix = path_from(scratch, "allot-cache-");
  if (std::string path = noted_caches(state); path.starts_with(prefix)) {
    return path;
  }
  std::string path = TRY(make_unique_directory(prefix));
  if ((own_uid() == root_uid && ::chmod(path.c_str(), 0711) != 0) || ::ftruncate(note.get(), 0) != 0) {
    return fail_errno("make", path);
  }
  TRY(write_all(note.get(), path));
  return path;
}

}  // namespace

Result<std::string> make_user_cache(const StateDirectory& state, const std::string& scratch, const Account& owner) {
  std::string path = fmt::format("{}/{}", TRY(make_caches(state, scratch)), owner.uid);
  if (::mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) {
    return fail_errno("make", path);
  }
  TRY(give_to(owner, path));
  return path;
}

std::string find_user_cache(const StateDirectory& state, Uid owner) {
  const std::string caches = noted_caches(state);
  return caches.empty() ? "" : fmt::format("{}/{}", caches, owner);
}

std::optional<JobId> job_with_kept_results(const StateDirectory& state, Time now) {
  const std::string caches = noted_caches(state);
  for (const std::string& user : caches.empty() ? std::vector<std::string>{} : list_directory(caches)) {
    const std::string runs = fmt::format("{}/{}/runs", caches, user);
    for (const std::string& name : list_directory(runs)) {
      struct stat status{};
      const auto task = parse_integer(name.substr(0, name.find('.')), 1, INT64_MAX);
      if (task && name.ends_with(".ended") && ::lstat(path_from(runs, name).c_str(), &status) == 0 &&
          now < Time{std::chrono::seconds{status.st_mtim.tv_sec}} + kept_results_lifetime) {
        return JobId{static_cast<std::uint64_t>(*task)};
      }
    }
  }
  return std::nullopt;
}

void remove_user_caches(const StateDirectory& state) {
  const std::string caches = noted_caches(state);
  if (caches.empty()) {
    return;
  }
  for (const std::string& user : list_directory(caches)) {
    const std::string cache = path_from(caches, user);
    for (const std::string& name : list_directory(cache)) {
      const std::string path = path_from(cache, name);
      if (name != "runs") {
        remove_tree(path);
      } else if (::rmdir(path.c_str()) != 0) {
        log::warning("results that were not delivered are left in {}", path);
      }
    }
    ::rmdir(cache.c_str());
  }
  ::rmdir(caches.c_str());
}

}  // namespace allot::worker
