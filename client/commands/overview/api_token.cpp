#include "client/commands/entries.h"
#include "client/library/client.h"
#include "client/library/shape.h"
#include "client/output/console.h"
#include "client/output/json_array.h"
#include "client/output/table.h"
#include "common/model/try.h"
#include "common/system/host.h"
#include "common/text/units.h"

namespace allot {
namespace {

const Shape<api::ApiTokenView>& api_token_shape() {
  using T = api::ApiTokenView;
  static const Shape<T> shape{{{"id", &T::id},
                               {"user", &T::user},
                               {"issue_time", &T::issued},
                               {"expire_time", &T::expires},
                               {"signs_in", &T::signs_in}}};
  return shape;
}

class ApiTokenCommand : public Command {
  Usage usage() override {
    return {
        .description =
            "Whoever has the token can run jobs as you, over the HTTP API that `allot dashboard` starts. "
            "It is shown only this once.",
        .options = {honoured("--for", "DURATION", "How long it lasts (default: 30d; at most 366d)",
                             store(lifetime_, parse_duration)),
                    honoured("--list", "", "List your tokens", assign(list_, true)),
                    honoured("--everyone", "", "With --list, for admins: those of all users", assign(everyone_, true)),
                    honoured("--revoke", "ID,...", "End these, by id or whole; or with all, all of yours",
                             append(revoked_)),
                    honoured("--json", "", "Print JSON", assign(json_, true))},
        .examples = {{"allot api-token --for 7d"}, {"allot api-token --revoke 3fa94c01be"}}};
  }

  Result<int> run(const CommandLine& /*line*/) override {
    if (std::ranges::count(std::array{lifetime_.has_value(), list_, revoked_.has_value()}, true) > 1) {
      return bad_usage("--for, --list and --revoke do different things", "give one of them");
    }
    if (everyone_ && !list_) {
      return bad_usage("--everyone goes with --list");
    }
    TRY(list_ ? list() : revoked_ ? revoke(*revoked_) : issue());
    return 0;
  }

  Result<> issue() {
    const api::IssuedApiToken issued = TRY(client_.call(api::IssueApiToken{
        .lifetime = lifetime_.value_or(std::chrono::days{30}), .home = environment_variable("HOME").value_or("")}));
    std::vector<Json::Member> members = api_token_shape().members(issued.view);
    members.push_back({"token", issued.token});
    print_line("{}", json_ ? Json::object(members).text() : issued.token);
    return {};
  }

  Result<> list() {
    const api::ApiTokenList all = TRY(client_.call(api::ListApiTokens{.of_everyone = everyone_}));
    if (json_) {
      print_json_array(all.tokens, api_token_shape());
      return {};
    }
    Table table{{{.title = "ID"}, {.title = "USER"}, {.title = "ISSUED"}, {.title = "EXPIRES"}, {.title = "FOR"}}};
    for (const api::ApiTokenView& token : all.tokens) {
      table.add({token.id, token.user, format_time(token.issued), format_time(token.expires),
                 token.signs_in ? "dashboard" : "api"});
    }
    print_text(table.text());
    return {};
  }

  Result<> revoke(Words names) {
    if (names.empty()) {
      return bad_usage("name a token", "`allot api-token --list` shows them");
    }
    const bool all = std::erase(names, "all") > 0;
    TRY(client_.call(api::RevokeApiTokens{.tokens = std::move(names), .all_own = all}));
    return {};
  }

  Client client_;
  std::optional<Duration> lifetime_;
  std::optional<Words> revoked_;
  bool list_ = false;
  bool everyone_ = false;
  bool json_ = false;
};

}  // namespace

CommandEntry api_token_command() {
  return command<ApiTokenCommand>("api-token", "Make, list or revoke your tokens for the HTTP API");
}

}  // namespace allot
