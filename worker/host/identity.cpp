#include "worker/host/identity.h"

#include <grp.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "common/model/try.h"

namespace allot::worker {
namespace {

// A user's list of groups silently lacks those whose source is down. Only asking for one by name shows that.
Result<> check_groups_answer(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    group entry{};
    group* found = nullptr;
    std::array<char, 4096> buffer{};
    const int code = ::getgrnam_r(name.c_str(), &entry, buffer.data(), buffer.size(), &found);
    if (code != 0 && code != ERANGE) {
      return fail({.cause = fmt::format("the account database did not answer about group {}", name),
                   .fault = Fault::unavailable});
    }
  }
  return {};
}

}  // namespace

Result<Identity> Identity::of(const User& owner) {
  if (own_uid() != root_uid && own_uid() != owner.uid) {
    return fail("its worker is not root, and runs only the jobs of uid {}", own_uid());
  }
  auto account = find_account(owner.uid);
  if (!account && account.error().fault != Fault::not_found) {
    return fail(account.error());
  }
  if (!account) {
    // Nothing here vouches for the group, so it must at least not be root's.
    constexpr Gid nogroup{65534};
    const auto gid = owner.gid == Gid{0} && owner.uid != root_uid ? nogroup : owner.gid;
    return Identity{.account = {.uid = owner.uid, .gid = gid, .name = owner.name, .home = "/", .shell = "/bin/sh"},
                    .groups = {std::to_underlying(gid)}};
  }
  Identity identity{.account = *account};
  for (const auto gid : groups_of(*account)) {
    identity.groups.push_back(std::to_underlying(gid));
    if (gid == owner.gid) {  // as after newgrp
      identity.account.gid = gid;
    }
  }
  if (own_uid() == root_uid && identity.groups.size() < owner.groups.size()) {
    TRY(check_groups_answer(owner.groups));
  }
  return identity;
}

bool Identity::assume() const {
  return own_uid() != root_uid ||
         (::setgroups(groups.size(), groups.data()) == 0 && ::setgid(std::to_underlying(account.gid)) == 0 &&
          ::setuid(std::to_underlying(account.uid)) == 0);
}

Result<Identity> IdentityCache::find(const User& owner, Time now) {
  constexpr Duration lifetime = std::chrono::seconds{1};
  if (!identity_ || identity_->account.uid != owner.uid || asked_gid_ != owner.gid ||
      std::chrono::abs(now - found_at_) > lifetime) {
    identity_ = TRY(Identity::of(owner));
    asked_gid_ = owner.gid;
    found_at_ = now;
  }
  return *identity_;
}

}  // namespace allot::worker
