#include "master/etcd/program/gateway.h"

#include <openssl/evp.h>

#include <charconv>

#include <nlohmann/json.hpp>

#include "common/model/try.h"
#include "common/site/webhook.h"
#include "common/text/json.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::etcd {
namespace {

constexpr std::string_view not_etcd = "its answer is not one of etcd 3.4 or later";

std::string to_base64(std::string_view bytes) {
  const std::vector<unsigned char> plain{bytes.begin(), bytes.end()};
  std::vector<unsigned char> text((2 * plain.size()) + 5);
  const int size = EVP_EncodeBlock(text.data(), plain.data(), static_cast<int>(plain.size()));
  return {text.begin(), text.begin() + size};
}

Result<std::string> from_base64(std::string_view written) {
  const std::vector<unsigned char> text{written.begin(), written.end()};
  std::vector<unsigned char> plain(text.size() + 3);
  const int padding = (written.ends_with("=") ? 1 : 0) + (written.ends_with("==") ? 1 : 0);
  const int size =
      text.empty() ? 0 : EVP_DecodeBlock(plain.data(), text.data(), static_cast<int>(text.size())) - padding;
  if (size < 0) {
    return fail("{}", not_etcd);
  }
  return std::string{plain.begin(), plain.begin() + size};
}

// The gateway leaves out whatever is empty, false or zero, and writes large numbers as text.
class Reply {
 public:
  static Result<Reply> parse(std::string_view response) {
    constexpr std::string_view blank_line = "\r\n\r\n";
    const std::size_t head = std::min(response.find(blank_line), response.size());
    const std::int64_t status = TRY(parse_webhook_answer(response.substr(0, head))).status;
    const std::string_view body = trim(response.substr(head));
    Reply reply{nlohmann::json::parse(body, nullptr, false)};
    for (const char* place : {"/error", "/error/message", "/message"}) {
      if (const std::string error = reply.text(place); !error.empty()) {
        return fail("it says {}", in_quotes(error));
      }
    }
    if (status != 200) {
      return fail("it answers with status {}: {}", status, in_quotes(body));
    }
    if (reply.text("/header/cluster_id").empty() && reply.text("/result/header/cluster_id").empty()) {
      return fail("{}", not_etcd);
    }
    return reply;
  }

  [[nodiscard]] bool has(const char* place) const { return find(place) != nullptr; }
  [[nodiscard]] bool is_true(const char* place) const { return has(place) && *find(place) == true; }
  [[nodiscard]] std::string text(const char* place) const {
    return has(place) && find(place)->is_string() ? find(place)->get<std::string>() : "";
  }

 private:
  explicit Reply(nlohmann::json&& json) : json_(std::move(json)) {}

  [[nodiscard]] const nlohmann::json* find(const char* place) const {
    const nlohmann::json::json_pointer pointer{place};
    return json_.contains(pointer) ? &json_.at(pointer) : nullptr;
  }

  nlohmann::json json_;
};

Result<Reply> ask(const Post& post, std::string_view path, const std::vector<Json::Member>& fields) {
  return Reply::parse(TRY(post(path, Json::object(fields).text())));
}

// Either master renews the same one.
std::string lease_of(std::string_view cluster) {
  std::int64_t number = 0;
  const std::string_view digits = cluster.substr(0, 15);
  std::from_chars(digits.data(), digits.data() + digits.size(), number, 16);
  return std::to_string(number + 1);
}

Result<bool> renew(const std::string& lease, const Post& post) {
  if (!TRY(ask(post, "/v3/lease/keepalive", {{"ID", lease}})).has("/result/TTL")) {
    TRY(ask(post, "/v3/lease/grant", {{"ID", lease}, {"TTL", lease_time.count()}}));
  }
  return true;
}

// What is left is told in whole seconds, and as -1 once the lease has gone. Its last second is not waited for: a new
// leader of etcd prolongs every lease, and the old one may well have died with the master.
Result<bool> is_being_renewed(const std::string& lease, const Post& post) {
  const std::string left = TRY(ask(post, "/v3/lease/timetolive", {{"ID", lease}})).text("/TTL");
  return !left.empty() && !left.starts_with('-');
}

std::string text_of(const Term& term) {
  return fmt::format("epoch {} generation {} {}", term.epoch, term.generation, term.in_sync ? "in-sync" : "alone");
}

// Only what text_of() gives, since a swap compares text.
std::optional<Term> term_in(std::string_view text) {
  std::vector<std::string> parts = words(text);
  parts.resize(5);
  const auto number = [](const std::string& word) {
    return static_cast<std::uint64_t>(parse_integer(word, 0, INT64_MAX).value_or(0));
  };
  const Term term{.epoch = number(parts[1]), .generation = number(parts[3]), .in_sync = parts[4] == "in-sync"};
  return text_of(term) == text ? std::optional{term} : std::nullopt;
}

// Either branch begins by reading the key.
std::vector<Json::Member> transaction(const Call& call, const std::string& key) {
  const std::vector<Json> reading{Json::object({{"request_range", Json::object({{"key", key}})}})};
  std::vector<Json> conditions;
  std::vector<Json> on_success = reading;
  if (call.desired) {
    conditions.push_back(
        call.expected ? Json::object({{"key", key}, {"target", "VALUE"}, {"value", to_base64(text_of(*call.expected))}})
                      : Json::object({{"key", key}, {"target", "CREATE"}, {"create_revision", 0}}));
    const Json put = Json::object({{"key", key}, {"value", to_base64(text_of(*call.desired))}});
    on_success.push_back(Json::object({{"request_put", put}}));
  }
  return {{"compare", conditions}, {"success", on_success}, {"failure", reading}};
}

}  // namespace

Result<Answer> carry_out(const Call& call, const Post& post) {
  const std::string lease = lease_of(call.cluster);
  Answer answer{.id = call.id, .leased = TRY(call.holds_lease ? renew(lease, post) : is_being_renewed(lease, post))};
  const std::string key = fmt::format("/allot/{}/term", call.cluster);
  const Reply reply = TRY(ask(post, "/v3/kv/txn", transaction(call, to_base64(key))));
  if (!reply.has("/responses/0/response_range")) {
    return fail("{}", not_etcd);
  }
  if (call.desired && reply.is_true("/succeeded")) {
    answer.term = call.desired;
  } else if (reply.has("/responses/0/response_range/kvs/0")) {
    const std::string value = TRY(from_base64(reply.text("/responses/0/response_range/kvs/0/value")));
    answer.term = term_in(value);
    if (!answer.term) {
      return fail({.cause = fmt::format("its key {} holds {}, which is no term", key, in_quotes(value)),
                   .remedy = "delete the key"});
    }
  }
  return answer;
}

}  // namespace allot::etcd
