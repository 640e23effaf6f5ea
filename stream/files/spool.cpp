#include "stream/files/spool.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <set>

#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/atomic_file.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "stream/files/content.h"
#include "stream/files/whole_file.h"
#include "worker/host/remove_tree.h"

namespace allot::stream {
namespace {

constexpr std::chrono::days unused_bundle_lifetime{7};
// For more, one sync of the whole file system is quicker.
constexpr std::size_t most_synced_singly = 32;

// Anyone could have made one of that name.
Result<std::string> own_spool(const ClusterDirectory& cluster) {
  std::string path = fmt::format("{}/{}", cluster.spool(), own_uid());
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0) {
    return fail({.cause = fail_errno("open", path).error().cause, .fault = Fault::not_found});
  }
  if (!S_ISDIR(status.st_mode) || Uid{status.st_uid} != own_uid()) {
    return fail({.cause = fmt::format("{} is not a folder of yours", path), .remedy = "an admin should remove it"});
  }
  return path;
}

Result<std::string> make_own_spool(const ClusterDirectory& cluster) {
  const std::string own = fmt::format("{}/{}", cluster.spool(), own_uid());
  if (::mkdir(own.c_str(), 0700) == 0) {
    TRY(sync_directory(cluster.spool()));
  } else if (errno != EEXIST) {
    return fail_errno("make", own);
  }
  return own_spool(cluster);
}

Result<std::string> bundle_path(const ClusterDirectory& cluster, const std::string& name) {
  if (!is_hash(name)) {
    return fail({.cause = "its files were not put aside when it was submitted", .fault = Fault::not_found});
  }
  return TRY(own_spool(cluster)) + "/" + name;
}

// Brings the entry up to date.
Result<Fd> open_source(const std::string& path, Entry& entry) {
  const std::string shown = printable(path);
  Fd file{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)};
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) {
    return fail_errno("read", shown);
  }
  std::string hash = std::move(entry.hash);
  entry = entry_of(std::move(entry.name), status);
  entry.hash = std::move(hash);
  return file;
}

Result<> add_hash(const std::string& path, Entry& entry, Progress& progress) {
  const Fd file = TRY(open_source(path, entry));
  Hasher hasher;
  TRY(read_pieces(file.get(), printable(path), 0, entry.size, [&](std::string_view bytes) -> Result<> {
    hasher.add(bytes);
    progress.add(bytes.size());
    return {};
  }));
  entry.hash = hasher.hash();
  return {};
}

// Gives the entry its hash, if it has none.
Result<> copy_source(const std::string& path, Entry& entry, const std::string& bundle, Progress& progress) {
  const Fd file = TRY(open_source(path, entry));
  const std::string name = fmt::format("{:x}.new", random_number());
  WholeFile copy = TRY(WholeFile::create(TRY(Folder::make(bundle)), name));
  const bool is_shared = share_blocks(file.get(), copy.fd());
  Hasher hasher;
  TRY(read_pieces(file.get(), printable(path), 0, entry.size, [&](std::string_view bytes) -> Result<> {
    hasher.add(bytes);
    progress.add(bytes.size());
    return is_shared ? Result<>{} : copy.write(bytes);
  }));
  Entry now;
  TRY(open_source(path, now));
  if (now.size != entry.size || now.modified != entry.modified ||
      (!entry.hash.empty() && entry.hash != hasher.hash())) {
    return fail({.cause = fmt::format("{} changed while it was read", printable(path)),
                 .remedy = "submit again once nothing writes it"});
  }
  entry.hash = hasher.hash();
  TRY(copy.publish({.mode = 0400, .modified = system_time()}));
  return ::rename(beneath(bundle, name).c_str(), beneath(bundle, entry.hash).c_str()) == 0
             ? Result<>{}
             : fail_errno("write", bundle);
}

// Tells a large file that is surely not in the spool yet, which need not be read to find that out.
class SpooledSizes {
 public:
  explicit SpooledSizes(std::string contents) : contents_(std::move(contents)) {}

  bool add_if_new(std::uint64_t size) {
    constexpr std::uint64_t large = 32U << 20U;
    if (size < large) {
      return false;
    }
    for (const std::string& name : sizes_.empty() ? list_directory(contents_) : std::vector<std::string>{}) {
      if (struct stat status{}; ::stat(beneath(contents_, name).c_str(), &status) == 0) {
        sizes_.insert(static_cast<std::uint64_t>(status.st_size));
      }
    }
    return sizes_.insert(size).second;
  }

 private:
  std::string contents_;
  std::set<std::uint64_t> sizes_;
};

Result<> make_durable(const std::string& folder, const std::vector<std::string>& files) {
  if (files.size() > most_synced_singly) {
    return ::syncfs(TRY(open_file(folder, O_RDONLY)).get()) == 0 ? Result<>{} : fail_errno("write", folder);
  }
  for (const std::string& file : files) {
    if (::fsync(TRY(open_file(file, O_RDONLY)).get()) != 0) {
      return fail_errno("write", file);
    }
  }
  TRY(sync_directory(folder));
  return sync_directory(parent_of(folder));
}

void remove_bundle(const std::string& path) {
  const std::vector<std::string> names = list_directory(path);
  worker::remove_tree(path);
  for (const std::string& name : names) {
    const std::string shared = fmt::format("{}/contents/{}", parent_of(path), name);
    if (struct stat status{}; ::stat(shared.c_str(), &status) == 0 && status.st_nlink == 1) {
      ::unlink(shared.c_str());
    }
  }
}

}  // namespace

Result<SourceTree> SourceTree::read(std::string path, Volume& volume, std::vector<std::string>& warnings) {
  SourceTree tree{.path = std::move(path)};
  const TreeWalk walk{
      .visit = [&](const Entry& entry) -> Result<bool> {
        TRY(volume.add(entry));
        tree.listing.entries.push_back(entry);
        return true;
      },
      .skip =
          [&](const std::string& name, std::string_view why) {
            warnings.push_back(fmt::format("{} is not sent: it {}", printable(beneath(tree.path, name)), why));
          }};
  TRY(walk.from(tree.path));
  return tree;
}

Result<> SourceTree::check_unchanged_since(Time submitted) const {
  for (const Entry& entry : listing.entries) {
    const std::string file = beneath(path, entry.name);
    // Unlike its time of modification, this one also tells of a file that was moved there.
    const auto is_changed = [&](int flags) {
      struct stat status{};
      const bool is_there = ::fstatat(AT_FDCWD, file.c_str(), &status, flags) == 0;
      status.st_mtim = status.st_ctim;
      return !is_there || modification_time(status) > submitted;
    };
    if (is_changed(0) || is_changed(AT_SYMLINK_NOFOLLOW)) {
      return fail({.cause = fmt::format("{} has changed since the job was submitted, and {} no longer keeps its copy",
                                        printable(file), host_name()),
                   .remedy = "submit it again"});
    }
  }
  return {};
}

Result<Bundle> Bundle::create(const ClusterDirectory& cluster, const std::string& name) {
  const std::string own = TRY(make_own_spool(cluster));
  std::string path = TRY(bundle_path(cluster, name));
  TRY(make_directories(own + "/contents", 0700));
  TRY(make_directories(path, 0700));
  return Bundle{std::move(path)};
}

Result<Bundle> Bundle::open(const ClusterDirectory& cluster, const std::string& name) {
  Result<std::string> path = bundle_path(cluster, name);
  if (path ? !path_exists(*path) : path.error().fault == Fault::not_found) {
    return fail({.cause = fmt::format("{} no longer keeps the files that were sent with it", host_name()),
                 .remedy = "submit it again",
                 .fault = Fault::not_found});
  }
  return Bundle{TRY(std::move(path))};
}

Result<> Bundle::add(std::vector<SourceTree> trees, Progress& progress) const {
  const auto size_of = [](const SourceTree& tree) { return summed(tree.listing.entries, &Entry::size); };
  progress.begin("reading the files to send", summed(trees, size_of));
  std::vector<std::pair<std::string, Entry*>> lacking;
  std::set<std::string> hashes;
  SpooledSizes sizes{parent_of(path_) + "/contents"};
  for (SourceTree& tree : trees) {
    for (Entry& entry : tree.listing.entries) {
      if (entry.is_folder) {
        continue;
      }
      std::string source = beneath(tree.path, entry.name);
      if (sizes.add_if_new(entry.size)) {
        lacking.emplace_back(std::move(source), &entry);
        continue;
      }
      TRY(add_hash(source, entry, progress));
      const std::string shared = fmt::format("{}/contents/{}", parent_of(path_), entry.hash);
      if (hashes.insert(entry.hash).second && ::link(shared.c_str(), content(entry.hash).c_str()) != 0 &&
          errno != EEXIST) {
        lacking.emplace_back(std::move(source), &entry);
      }
    }
  }

  const std::uint64_t bytes = summed(lacking, [](const auto& one) { return one.second->size; });
  TRY(check_room(path_, bytes));
  progress.begin("putting the files to send aside", bytes);
  std::vector<std::string> written;
  for (const auto& [source, entry] : lacking) {
    TRY(copy_source(source, *entry, path_, progress));
    written.push_back(content(entry->hash));
  }
  for (const SourceTree& tree : trees) {
    written.push_back(content(hash_of(tree.path)) + ".list");
    TRY(replace_file(written.back(), encode(tree.listing), 0400));
  }
  TRY(make_durable(path_, written));
  // Only now, so that no other bundle relies on what a power cut would lose.
  for (const std::string& path : written) {
    if (const std::string name = base_name(path); is_hash(name)) {
      std::ignore = ::link(path.c_str(), fmt::format("{}/contents/{}", parent_of(path_), name).c_str());
    }
  }
  return {};
}

Result<Listing> Bundle::listing_of(const std::string& source) const {
  return decode<Listing>(TRY(read_file(content(hash_of(source)) + ".list", SIZE_MAX)));
}

Receipt::Receipt(const ClusterDirectory& cluster, const Run& run, Stream stream) {
  if (const Result<std::string> own = make_own_spool(cluster)) {
    path_ = beneath(*own, hash_of(fmt::format("{} {} {} {}", run.id.task, run.id.attempt,
                                              run.started.time_since_epoch().count(), std::to_underlying(stream))));
    file_.reset(::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    ::flock(file_.get(), LOCK_EX);
  }
}

bool Receipt::is_signed() const { return ::lseek(file_.get(), 0, SEEK_END) > 0; }

// A hole needs no room.
void Receipt::sign() const { std::ignore = ::ftruncate(file_.get(), 1); }

void Receipt::remove() const { ::unlink(path_.c_str()); }

Result<> release_bundle(const ClusterDirectory& cluster, const api::ReleaseFiles& release) {
  const Result<std::string> path = bundle_path(cluster, release.bundle);
  if (!path) {
    return path.error().fault == Fault::not_found ? Result<>{} : fail(path.error());
  }
  if (release.keep) {
    ::utimensat(AT_FDCWD, path->c_str(), nullptr, 0);
  } else {
    remove_bundle(*path);
  }
  for (const std::string& name : release.lists_all ? list_directory(parent_of(*path)) : std::vector<std::string>{}) {
    const std::string other = beneath(parent_of(*path), name);
    if (struct stat status{}; is_hash(name) && ::stat(other.c_str(), &status) == 0 &&
                              modification_time(status) + unused_bundle_lifetime < system_time() &&
                              std::ranges::count(release.in_use, name) == 0) {
      remove_bundle(other);
    }
  }
  return {};
}

}  // namespace allot::stream
