#include "master/core/clients/api_tokens.h"

#include <algorithm>
#include <set>

#include "common/link/keys.h"
#include "common/text/strings.h"

namespace allot {
namespace {

constexpr std::size_t most_tokens_of_a_user = 100;
constexpr std::size_t most_sign_ins_of_a_user = 50;

// Of the hash, so it gives nothing away.
std::string id_of(const StoredApiToken& token) { return in_hex(token.hash.substr(0, 5)); }

api::ApiTokenView view_of(const StoredApiToken& token) {
  return {.id = id_of(token),
          .user = token.user.name,
          .issued = token.issued,
          .expires = token.expires,
          .signs_in = token.signs_in,
          .home = token.home};
}

}  // namespace

ApiTokens::ApiTokens(Records& records, const NodeRegistry& nodes, Clients& clients, Host& host)
    : records_(records), nodes_(nodes), clients_(clients), host_(host) {
  for (const StoredApiToken& token : records.all<StoredApiToken>()) {
    by_hash_[token.hash] = token;
  }
}

Result<api::IssuedApiToken> ApiTokens::issue(const Caller& caller, const api::IssueApiToken& terms, Time now) {
  erase_if([&](const StoredApiToken& token) { return !is_good(token, now); });
  std::vector<const StoredApiToken*> alike;
  for (const auto& [hash, token] : by_hash_) {
    if (token.user.uid == caller.user.uid && token.signs_in == terms.signs_in) {
      alike.push_back(&token);
    }
  }
  if (!terms.signs_in && alike.size() >= most_tokens_of_a_user) {
    return fail(Error{.cause = fmt::format("you have {} tokens, which is the limit", most_tokens_of_a_user),
                      .remedy = "revoke some with `allot api-token --revoke`"});
  }
  // Each `allot dashboard` makes one, and most are never used.
  if (terms.signs_in && alike.size() >= most_sign_ins_of_a_user) {
    const std::string oldest = std::ranges::min(alike, {}, &StoredApiToken::issued)->hash;
    erase_if([&](const StoredApiToken& token) { return token.hash == oldest; });
  }
  const std::string text = std::string{api::token_prefix} + in_hex(host_.random_bytes(key_bytes));
  const StoredApiToken token{.hash = digest(text),
                             .user = {.uid = caller.user.uid, .gid = caller.user.gid, .name = caller.user.name},
                             .via = caller.id.via,
                             .issued = now,
                             .expires = now + terms.lifetime,
                             .signs_in = terms.signs_in,
                             .home = terms.home};
  records_.save(token);
  by_hash_[token.hash] = token;
  return api::IssuedApiToken{.token = text, .view = view_of(token)};
}

const StoredApiToken* ApiTokens::find(std::string_view token, Time now) const {
  const auto found = by_hash_.find(digest(token));
  return found != by_hash_.end() && is_good(found->second, now) ? &found->second : nullptr;
}

std::optional<api::ApiTokenView> ApiTokens::shown_by(const Caller& caller) const {
  const auto found = by_hash_.find(caller.token);
  return found == by_hash_.end() ? std::nullopt : std::optional{view_of(found->second)};
}

api::ApiTokenList ApiTokens::list(std::optional<Uid> only_user, Time now) const {
  api::ApiTokenList list;
  for (const auto& [hash, token] : by_hash_) {
    if (is_good(token, now) && only_user.value_or(token.user.uid) == token.user.uid) {
      list.tokens.push_back(view_of(token));
    }
  }
  std::ranges::sort(list.tokens, {}, &api::ApiTokenView::issued);
  return list;
}

Result<> ApiTokens::revoke(const Caller& caller, const api::RevokeApiTokens& request) {
  const auto may_revoke = [&](const StoredApiToken& token) {
    return caller.token.empty() ? caller.may_manage_jobs_of(token.user.uid) : caller.token == token.hash;
  };
  std::map<std::string, std::string> hash_by_id;
  for (const auto& [hash, token] : by_hash_) {
    if (may_revoke(token)) {
      hash_by_id[id_of(token)] = hash;
    }
  }
  std::set<std::string> named;
  for (const std::string& name : request.tokens) {
    const std::string id = name.starts_with(api::token_prefix) ? id_of({.hash = digest(name)}) : lower(name);
    const auto found = hash_by_id.find(id);
    if (found == hash_by_id.end()) {
      return fail(Error{.cause = fmt::format("you have no token with the id {}", in_quotes(id)),
                        .remedy = "`allot api-token --list` shows them",
                        .fault = Fault::not_found});
    }
    named.insert(found->second);
  }
  erase_if([&](const StoredApiToken& token) {
    return named.contains(token.hash) || (request.all_own && token.user.uid == caller.user.uid && may_revoke(token));
  });
  return {};
}

void ApiTokens::revoke_those_made_on(const std::string& node) {
  erase_if([&](const StoredApiToken& token) { return token.via == node; });
}

void ApiTokens::await_end(const Caller& caller, Time now) {
  const ClientId client = caller.id;
  const auto token = by_hash_.find(caller.token);
  const Duration left = token == by_hash_.end() ? Duration{} : token->second.expires - now;
  const auto drop = [this, client](Disconnect /*how*/, Time /*now*/) { waiters_.erase(client); };
  const auto expire = [this, client](Time /*now*/) {
    clients_.send(client, {api::Done{}});
    waiters_.erase(client);
  };
  waiters_[client] = {
      .hash = caller.token, .watch = clients_.on_disconnect(client, drop), .timer = clients_.after(left, now, expire)};
}

bool ApiTokens::is_good(const StoredApiToken& token, Time now) const {
  return now < token.expires && (token.via.empty() || nodes_.find(token.via) != nullptr);
}

void ApiTokens::erase_if(const std::function<bool(const StoredApiToken&)>& test) {
  for (auto at = by_hash_.begin(); at != by_hash_.end();) {
    if (test(at->second)) {
      records_.erase(at->second);
      at = by_hash_.erase(at);
    } else {
      ++at;
    }
  }
  for (auto at = waiters_.begin(); at != waiters_.end();) {
    if (by_hash_.contains(at->second.hash)) {
      ++at;
    } else {
      clients_.send(at->first, {api::Done{}});
      at = waiters_.erase(at);
    }
  }
}

}  // namespace allot
