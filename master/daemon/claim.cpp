#include "master/daemon/claim.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/strings.h"

namespace allot {

Result<StoreClaim> StoreClaim::take(const ClusterDirectory& directory) {
  TRY(directory.create());
  TRY(directory.check_master_is_local());
  if (const std::optional<pid_t> holder = DaemonLock::holder(directory.master_files())) {
    return fail(Error{.cause = fmt::format("a master is already running in {} (pid {})", directory.path(), *holder),
                      .remedy = "stop it first, with `allot down` or `systemctl stop allot-master`"});
  }
  TRY(make_directories(directory.master_state(), 0700));
  DaemonLock lock = TRY(DaemonLock::take(directory.master_files()));
  StoreClaim claim{std::move(lock)};
  if (const std::string note = directory.master_claim_file(); is_on_network_file_system(directory.master_state())) {
    // One that names this host was left by a crash. Of two hosts that start together, one makes it.
    if (trim(read_file(note).value_or("")) != host_name()) {
      const Fd file =
          TRY(within("another host may be starting a master", open_file(note, O_WRONLY | O_CREAT | O_EXCL)));
      if (const auto written = write_all(file.get(), host_name() + "\n"); !written) {
        ::unlink(note.c_str());
        return fail(written.error().within(note));
      }
    }
    claim.note_ = note;
  }
  return claim;
}

StoreClaim::~StoreClaim() {
  if (!note_.empty() && check()) {
    ::unlink(note_.c_str());
  }
}

Result<> StoreClaim::check() const {
  if (lock_.has_lost_state()) {
    return fail("the directory of its store has been removed or replaced");
  }
  if (note_.empty()) {
    return {};
  }
  const std::string host{trim(read_file(note_).value_or(""))};
  if (!host.empty() && host != host_name()) {
    return fail("a master on {} has taken over the store", host);
  }
  return {};
}

Result<> become_owner_of(const ClusterDirectory& directory) {
  struct stat facts{};
  const bool exists =
      ::stat(directory.master_state().c_str(), &facts) == 0 || ::stat(directory.path().c_str(), &facts) == 0;
  if (!exists || Uid{facts.st_uid} == own_uid()) {
    return {};
  }
  if (::setgroups(0, nullptr) != 0 || ::setgid(facts.st_gid) != 0 || ::setuid(facts.st_uid) != 0) {
    return fail(
        Error{.cause = fmt::format("the cluster in {} belongs to {}", directory.path(), user_name(Uid{facts.st_uid})),
              .remedy = "do this as that user or as root"});
  }
  return {};
}

}  // namespace allot
