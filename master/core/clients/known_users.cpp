#include "master/core/clients/known_users.h"

#include "common/model/limits.h"
#include "common/text/lists.h"

namespace allot {
namespace {

constexpr Duration patience_if_remembered = std::chrono::milliseconds{500};
constexpr Duration longest_patience = std::chrono::seconds{20};
constexpr std::size_t most_bytes_held = 8 * limits::message_bytes;

bool has_account(const Result<User>& user) { return user && user->name != fmt::format("{}", user->uid); }

}  // namespace

KnownUsers::KnownUsers(Host& host, const Scheduler& scheduler, Clients& clients)
    : host_(host), scheduler_(scheduler), clients_(clients) {}

std::optional<Result<KnownUsers::Identity>> KnownUsers::identify(Uid uid, Time now) {
  using Known = Result<Identity>;
  if (const auto open = open_.find(uid); open != open_.end() && !open->second.held.empty()) {
    return std::nullopt;
  }
  const std::optional<Result<User>> answer = ask(uid);
  if (answer && has_account(*answer)) {
    return Known{Identity{.user = **answer, .confirmed = true}};
  }
  if (!answer) {
    const auto open = open_.try_emplace(uid, Question{.asked = now, .patience = patience_for(uid)}).first;
    if (!open->second.is_overdue(now)) {
      return std::nullopt;
    }
  }
  if (const User* user = remembered(uid)) {
    return Known{Identity{.user = *user}};
  }
  if (answer && *answer) {
    return Known{Identity{.user = **answer, .confirmed = true}};
  }
  if (uid == root_uid) {
    return Known{Identity{.user = {.uid = root_uid, .name = "root"}}};
  }
  return Known{fail(Error{.cause = "the master cannot tell who you are: " +
                                   (answer ? answer->error().cause : "the account database has not answered"),
                          .remedy = "nothing was done; try again when it answers"})};
}

std::optional<Result<User>> KnownUsers::ask(Uid uid) {
  std::optional<Result<User>> answer = host_.user(uid);
  if (answer && has_account(*answer)) {
    seen_[uid] = **answer;
  }
  return answer;
}

// The scheduler's memory, of those who have jobs or usage, outlasts a restart.
const User* KnownUsers::remembered(Uid uid) const {
  const auto seen = seen_.find(uid);
  return seen != seen_.end() ? &seen->second : scheduler_.last_seen(uid);
}

Duration KnownUsers::patience_for(Uid uid) const {
  const User* user = remembered(uid);
  if (uid == root_uid) {
    return user != nullptr ? Duration{} : patience_if_remembered;
  }
  const bool needs_answer =
      user == nullptr || (uid != host_.facts().master_uid && scheduler_.site().admins.include(*user));
  return needs_answer ? longest_patience : patience_if_remembered;
}

Result<> KnownUsers::hold(Request request) {
  Question& question = open_.at(request.uid);
  if (question.bytes > most_bytes_held) {
    return fail(Error{.cause = "too many of your requests are waiting for the account database",
                      .remedy = "try again when it answers"});
  }
  question.bytes += sizeof request + request.frame.size();
  const auto drop = [&question, client = request.client](Disconnect /*how*/, Time /*now*/) {
    std::erase_if(question.held, [&](const Request& held) { return held.client == client; });
  };
  question.watches[request.client] = clients_.on_disconnect(request.client, drop);
  question.held.push_back(std::move(request));
  return {};
}

std::vector<KnownUsers::Request> KnownUsers::take_ready(Time now) {
  std::vector<Request> ready;
  for (auto open = open_.begin(); open != open_.end();) {
    auto& [uid, question] = *open;
    const bool answered = ask(uid).has_value();
    if (answered || question.is_overdue(now)) {
      extend(ready, std::exchange(question.held, {}));
      question.bytes = 0;
      question.watches.clear();
    }
    open = answered ? open_.erase(open) : std::next(open);
  }
  return ready;
}

std::optional<Time> KnownUsers::wake_at() const {
  std::optional<Time> first;
  for (const auto& [uid, question] : open_) {
    if (!question.held.empty()) {
      first = sooner(first, question.asked + question.patience);
    }
  }
  return first;
}

}  // namespace allot
