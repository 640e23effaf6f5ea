#include "master/daemon/account_lookups.h"

#include "common/system/host.h"
#include "common/system/log.h"

namespace allot {
namespace {

constexpr Duration answer_lifetime = std::chrono::seconds{2};
constexpr std::size_t most_lookups_open = 10'000;

std::unexpected<Error> too_many_lookups() {
  return fail(Error{.cause = "the account database has left too many questions unanswered",
                    .remedy = "try again when it answers"});
}

Result<Host::Uids> uids_of(const std::vector<std::string>& names) {
  Host::Uids uids;
  for (const std::string& name : names) {
    const Result<Account> account = find_account(name);
    if (!account && account.error().fault != Fault::not_found) {
      return fail(Error{.cause = account.error().cause, .remedy = account.error().remedy});
    }
    uids.push_back(account ? std::optional{account->uid} : std::nullopt);
  }
  return uids;
}

}  // namespace

AccountLookups::AccountLookups(EventLoop& loop) : by_uid_(loop, 64), by_name_(loop, 4) {}

bool AccountLookups::Lookup::is_stale() const { return answer && age.elapsed() >= answer_lifetime; }

std::optional<Result<User>> AccountLookups::user(Uid uid) {
  if (const auto known = users_.find(uid); known != users_.end() && !known->second.is_stale()) {
    return known->second.answer;
  }
  if (by_uid_.size() >= most_lookups_open) {
    return Result<User>{too_many_lookups()};
  }
  users_[uid] = {};
  by_uid_.start([this, uid]() -> BackgroundCalls::Then {
    return [this, uid, answer = describe_user(uid, Gid{})] {
      if (!answer) {
        log::warning("{}", answer.error().cause);
      }
      users_[uid] = {.answer = answer};
    };
  });
  return std::nullopt;
}

void AccountLookups::find_uids(std::vector<std::string> names, Host::UidsFound then) {
  constexpr std::size_t most_open = 100;  // each may have a thousand names
  if (by_name_.size() >= most_open) {
    then(too_many_lookups(), wall_clock());
    return;
  }
  by_name_.start([names = std::move(names), then = std::move(then)]() -> BackgroundCalls::Then {
    return [then, uids = uids_of(names)] { then(uids, wall_clock()); };
  });
}

void AccountLookups::take_answers() {
  if (since_sweep_.elapsed() >= answer_lifetime) {
    since_sweep_ = {};
    std::erase_if(users_, [](const auto& entry) { return entry.second.is_stale(); });
  }
  by_uid_.finish();
  by_name_.finish();
}

}  // namespace allot
