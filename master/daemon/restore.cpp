#include "master/daemon/restore.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/strings.h"
#include "common/text/units.h"
#include "master/backup/archive.h"
#include "master/backup/recovery.h"
#include "master/daemon/claim.h"
#include "master/daemon/membership_file.h"
#include "master/records/records.h"
#include "master/replication/local_state.h"
#include "master/store/replace.h"
#include "master/store/store.h"

namespace allot {
namespace {

ByteSource from_start_of(const Fd& file) {
  return [&file, offset = off_t{0}](std::size_t count) mutable -> Result<std::string> {
    std::string bytes(count, '\0');
    const ssize_t got = ::pread(file.get(), bytes.data(), count, offset);
    if (got < 0) {
      return errno == ESPIPE ? fail("a backup is read twice, so it must be a file and not a pipe")
                             : fail_errno("read it");
    }
    offset += got;
    bytes.resize(static_cast<std::size_t>(got));
    return bytes;
  };
}

Result<> check_tables(const ArchiveBlock& block) {
  for (const ArchivedRow& row : block.rows) {
    if (!Store::has(Table{row.table})) {
      return fail(Error{.cause = "a later version of allot wrote this backup", .remedy = "restore it with that one"});
    }
  }
  return {};
}

// A damaged store is what a restore is for, but one that is open is not to be replaced.
Result<LaterStore> read_later_store(const std::string& state) {
  try {
    const auto store = holds_store(state) ? Store::open(state) : fail("there is none");
    if (!store && store.error().fault == Fault::denied) {
      return fail(store.error());
    }
    return store ? LaterStore::read(**store) : LaterStore{};
  } catch (const StoreFailure&) {
    return LaterStore{};
  }
}

// A `membership` in another cluster is dropped.
Result<Recovered> load(const Fd& file, const std::string& into, const Recovery& recovery,
                       std::optional<replication::Membership>& membership) {
  const auto store = TRY(Store::open(into));
  try {
    TRY(read_archive(from_start_of(file), [&](const ArchiveBlock& block) -> Result<> {
      TRY(check_tables(block));
      for (const ArchivedRow& row : block.rows) {
        store->put(Table{row.table}, row.key, row.value);
      }
      store->commit();
      return {};
    }));
    const Recovered recovered = recover(*store, recovery, wall_clock());
    if (membership &&
        (membership->dismissed || membership->cluster_key != Records{*store}.setting<StoredAccess>().secret_key)) {
      membership.reset();
    }
    replication::lead_from_backup(*store, membership, wall_clock());
    store->commit();
    return recovered;
  } catch (const StoreFailure& failure) {
    return fail("cannot restore into {}: {}", into, failure.what());
  }
}

// A directory that is gone before and after.
class ScratchDirectory {
 public:
  explicit ScratchDirectory(std::string path) : path_(std::move(path)) { clear(); }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory() { clear(); }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  void clear() const {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string path_;
};

std::string account_of(const Recovery& recovery, const Recovered& recovered, const std::string& kept) {
  std::string text =
      fmt::format("Restored the backup of {}, with {}. Job ids go on from {}.\n", format_time(recovery.taken),
                  counted(recovered.active_jobs, "active job"), recovered.next_job);
  if (recovered.held_jobs > 0) {
    text += fmt::format("Held {} that may have run since: `allot release` what should run.\n",
                        counted(recovered.held_jobs, "job"));
  }
  if (!kept.empty()) {
    text += fmt::format("The store that was there is kept in {}.\n", printable(kept));
  }
  return text + "Start the cluster with `allot up`.\n";
}

}  // namespace

Result<std::string> restore_backup(const ClusterDirectory& directory, const std::string& file) {
  const Fd backup = TRY(open_file(file, O_RDONLY | O_NONBLOCK));
  const Time taken = TRY(within(file, read_archive(from_start_of(backup), check_tables)));
  TRY(become_owner_of(directory));
  const StoreClaim keeps_masters_out = TRY(StoreClaim::take(directory));
  const std::string state = directory.master_state();
  auto membership = TRY(read_membership(directory));
  LaterStore later = TRY(read_later_store(state));

  const Recovery recovery{.taken = taken, .later = std::move(later)};
  const ScratchDirectory scratch{state + "/restoring"};
  const Recovered recovered = TRY(load(backup, scratch.path(), recovery, membership));
  const std::string kept = TRY(replace_store(state, scratch.path()));
  std::string note;
  if (membership) {
    membership->has_copy = true;
    membership->master_stopped = false;
    note = fmt::format("This host will be the master, and {} will set its own store aside and be the standby.\n",
                       printable(membership->peer.host));
  }
  TRY(save_membership(directory, membership));
  return note + account_of(recovery, recovered, kept);
}

}  // namespace allot
