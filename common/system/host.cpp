#include "common/system/host.h"

#include <grp.h>
#include <pwd.h>
#include <sys/random.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include "common/model/try.h"
#include "common/text/lists.h"

namespace allot {
namespace {

// Calls one of the getpwuid_r family with an ever larger buffer. The entry's strings point into `buffer`.
template <class Entry, class Key, class Lookup>
std::optional<Entry> look_up(Lookup lookup, Key key, std::vector<char>& buffer) {
  Entry entry{};
  Entry* found = nullptr;
  buffer.resize(4096);
  while (lookup(key, &entry, buffer.data(), buffer.size(), &found) == ERANGE) {
    buffer.resize(2 * buffer.size());
  }
  return found == nullptr ? std::nullopt : std::optional{entry};
}

template <class Key, class Lookup>
std::optional<Account> account_by(Lookup lookup, Key key) {
  std::vector<char> buffer;
  const auto entry = look_up<passwd>(lookup, key, buffer);
  if (!entry) {
    return std::nullopt;
  }
  return Account{.uid = Uid{entry->pw_uid},
                 .gid = Gid{entry->pw_gid},
                 .name = entry->pw_name,
                 .home = entry->pw_dir,
                 .shell = entry->pw_shell};
}

void fill_randomly(void* bytes, std::size_t count) {
  invariant(TEMP_FAILURE_RETRY(::getrandom(bytes, count, 0)) == static_cast<ssize_t>(count), "getrandom failed");
}

}  // namespace

Time wall_clock() { return std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now()); }

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), name.size() - 1);
  const std::string_view full = name.data();
  return std::string{full.substr(0, full.find('.'))};
}

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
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

std::optional<Account> find_account(Uid uid) { return account_by(::getpwuid_r, std::to_underlying(uid)); }

std::optional<Account> find_account(const std::string& name) { return account_by(::getpwnam_r, name.c_str()); }

std::vector<Gid> groups_of(const Account& account) {
  int count = 32;
  std::vector<gid_t> found;
  do {
    found.resize(static_cast<std::size_t>(count));
  } while (::getgrouplist(account.name.c_str(), std::to_underlying(account.gid), found.data(), &count) < 0);
  found.resize(static_cast<std::size_t>(count));
  return transformed(found, [](gid_t gid) { return Gid{gid}; });
}

User describe_user(Uid uid, Gid gid) {
  const auto account = find_account(uid);
  User user{.uid = uid, .gid = gid, .name = account ? account->name : fmt::format("{}", uid)};
  std::vector<char> buffer;
  for (const Gid member_of : account ? groups_of(*account) : std::vector<Gid>{}) {
    if (const auto entry = look_up<group>(::getgrgid_r, std::to_underlying(member_of), buffer)) {
      user.groups.emplace_back(entry->gr_name);
    }
  }
  return user;
}

Uid own_uid() { return Uid{::geteuid()}; }

}  // namespace allot
