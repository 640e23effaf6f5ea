#include "common/system/host.h"

#include <grp.h>
#include <pwd.h>
#include <sys/random.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <ctime>
#include <system_error>
#include <type_traits>

#include "common/model/try.h"
#include "common/system/assumed_shell.h"
#include "common/system/files.h"
#include "common/text/lists.h"

namespace allot {
namespace {

// Calls one of the getpwuid_r family with an ever larger buffer. The entry's strings point into `buffer`.
template <class Entry, class Key, class Lookup>
Result<Entry> look_up(Lookup lookup, Key key, std::vector<char>& buffer) {
  constexpr bool is_group = std::is_same_v<Entry, group>;
  constexpr std::size_t largest_entry = 256U << 20U;
  Entry entry{};
  Entry* found = nullptr;
  int code = ERANGE;
  for (std::size_t size = 4096; code == ERANGE && size <= largest_entry; size *= 2) {
    buffer.resize(size);
    code = lookup(key, &entry, buffer.data(), buffer.size(), &found);
  }
  if (code == 0 && found != nullptr) {
    return entry;
  }
  const std::string subject = fmt::format("{} {}", is_group ? "group" : "user", key);
  // ENOENT is also what glibc says when the daemon behind a source, such as nslcd, is down.
  if (code == 0 || (code == ENOENT && !path_exists(is_group ? "/etc/group" : "/etc/passwd"))) {
    return fail(Error{.cause = "there is no " + subject, .fault = Fault::not_found});
  }
  return fail(Error{.cause = fmt::format("the account database did not answer about {}: {}", subject,
                                         std::generic_category().message(code)),
                    .remedy = "try again when it does",
                    .fault = Fault::unavailable});
}

template <class Key, class Lookup>
Result<Account> account_by(Lookup lookup, Key key) {
  std::vector<char> buffer;
  const passwd entry = TRY(look_up<passwd>(lookup, key, buffer));
  return Account{.uid = Uid{entry.pw_uid},
                 .gid = Gid{entry.pw_gid},
                 .name = entry.pw_name,
                 .home = entry.pw_dir,
                 .shell = entry.pw_shell};
}

void fill_randomly(void* bytes, std::size_t count) {
  invariant(TEMP_FAILURE_RETRY(::getrandom(bytes, count, 0)) == static_cast<ssize_t>(count), "getrandom failed");
}

Duration read_clock(clockid_t clock) {
  timespec now{};
  ::clock_gettime(clock, &now);
  return std::chrono::seconds{now.tv_sec} + std::chrono::floor<Duration>(std::chrono::nanoseconds{now.tv_nsec});
}

// By the system's clock. A pause between the two readings makes it too early, so the latest of a few is taken.
Time boot_time() {
  Time latest = Time::min();
  for (int tries = 0; tries < 3; ++tries) {
    const Time now{read_clock(CLOCK_REALTIME)};
    latest = std::max(latest, now - read_clock(CLOCK_BOOTTIME));
  }
  return latest;
}

std::atomic<Time>& assumed_boot_time() {
  static std::atomic<Time> assumed{boot_time()};
  return assumed;
}

}  // namespace

Time wall_clock() {
  const Time boot = assumed_boot_time().load();
  return boot + read_clock(CLOCK_BOOTTIME);
}

Time time_of_boot() { return assumed_boot_time().load(); }

Duration clock_step() { return boot_time() - assumed_boot_time().load(); }

void follow_clock_step(Duration step) { assumed_boot_time().store(assumed_boot_time().load() + step); }

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), name.size() - 1);
  const std::string_view full = name.data();
  return std::string{full.substr(0, full.find('.'))};
}

std::optional<std::string> environment_variable(const char* name) {
  const char* value = find_in_environment(name);
  return value == nullptr || *value == '\0' ? std::nullopt : std::optional<std::string>{value};
}

std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  fill_randomly(bytes.data(), count);
  return bytes;
}

std::uint64_t random_number() {
  std::uint64_t number = 0;
  fill_randomly(&number, sizeof number);
  return number;
}

Result<Account> find_account(Uid uid) { return account_by(::getpwuid_r, std::to_underlying(uid)); }

Result<Account> find_account(const std::string& name) { return account_by(::getpwnam_r, name.c_str()); }

std::vector<Gid> groups_of(const Account& account) {
  int count = 32;
  std::vector<gid_t> found;
  do {
    found.resize(static_cast<std::size_t>(count));
  } while (::getgrouplist(account.name.c_str(), std::to_underlying(account.gid), found.data(), &count) < 0);
  found.resize(static_cast<std::size_t>(count));
  return transformed(found, [](gid_t gid) { return Gid{gid}; });
}

Result<User> describe_user(Uid uid, Gid gid) {
  const Result<Account> account = find_account(uid);
  if (!account && account.error().fault != Fault::not_found) {
    return fail(account.error());
  }
  User user{.uid = uid, .gid = gid, .name = account ? account->name : fmt::format("{}", uid)};
  std::vector<char> buffer;
  for (const Gid member_of : account ? groups_of(*account) : std::vector<Gid>{}) {
    if (const auto entry = look_up<group>(::getgrgid_r, std::to_underlying(member_of), buffer)) {
      user.groups.emplace_back(entry->gr_name);
    } else if (entry.error().fault != Fault::not_found) {
      return fail(entry.error());
    }
  }
  return user;
}

std::string user_name(Uid uid) {
  const Result<Account> account = find_account(uid);
  return account ? account->name : fmt::format("{}", uid);
}

Uid own_uid() { return Uid{::geteuid()}; }

}  // namespace allot
