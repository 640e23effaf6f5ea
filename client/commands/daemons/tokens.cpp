#include "client/commands/daemons/installer.h"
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

class TokenCommand : public Command {
  Usage usage() override {
    return {
        .description =
            "The master opens its TCP port for this, if it has none yet. Until the token expires, any "
            "number of hosts can join with it, so keep it secret.",
        .options = {honoured("--for", "DURATION", "How long it is good for (default: 1h)",
                             store(request_.lifetime, parse_duration)),
                    honoured("--listen", "ADDRESS[:PORT]", "Where the master listens (default: on every address)",
                             store(request_.listen)),
                    honoured("--host", "NAME", "The name by which other hosts reach the master", store(request_.host)),
                    honoured("--user", "NAME", "Its nodes run only this user's jobs", store(request_.for_user)),
                    honoured("--standby", "",
                             "For one `allot join --standby`, which gets every job and key of the cluster",
                             assign(request_.standby, true)),
                    honoured("--installer", "", "Print a script that holds this build, installs it and joins",
                             assign(installer_, true))},
        .examples = {{"allot token | ssh node2 allot join -"},
                     {"allot token --installer | ssh node2 sh", "A host that has no allot yet"}}};
  }

  Result<int> run(const CommandLine& /*line*/) override {
    if (request_.standby && (installer_ || !request_.for_user.empty())) {
      return bad_usage("--standby goes with neither --user nor --installer");
    }
    const api::IssuedToken issued = TRY(Client{}.call(request_));
    if (installer_) {
      TRY(print_installer(issued.token));
      return 0;
    }
    print_line("{}", issued.token);
    tell(fmt::format(
        "Run {} by {}. The master listens on {}. The token's id is {}.",
        request_.standby ? "`allot join --standby TOKEN` on the second host" : "`allot join TOKEN` on each new host",
        format_time(issued.expires), issued.listening_on, issued.id));
    return 0;
  }

  api::IssueToken request_;
  bool installer_ = false;
};

class ListTokensCommand : public Command {
  Usage usage() override {
    return {.description = "It also says whether the port is open. The master does not keep the tokens themselves.",
            .options = {honoured("--json", "", "Print JSON", assign(json_, true))},
            .examples = {{"allot token list"}}};
  }

  Result<int> run(const CommandLine& /*line*/) override {
    const api::TokenList list = TRY(Client{}.call(api::ListTokens{}));
    const auto user_of = [](const api::TokenView& token) { return token.only_user ? user_name(*token.only_user) : ""; };
    if (json_) {
      print_json_array(list.tokens, [&](const api::TokenView& token) {
        return Json::object({{"id", token.id},
                             {"expire_time", json_of(token.expires)},
                             {"local", token.local},
                             {"standby", token.standby},
                             {"user", unless_empty(user_of(token))},
                             {"node", unless_empty(token.only_node)}});
      });
      return 0;
    }
    Table table{{{.title = "ID"}, {.title = "EXPIRES"}, {.title = "ADMITS"}, {.title = "FOR"}}};
    for (const api::TokenView& token : list.tokens) {
      const std::string others = token.standby ? "a standby" : "any host";
      const std::string hosts = token.local ? "the master's host" : others;
      table.add({token.id, format_time(token.expires), token.only_node.empty() ? hosts : token.only_node,
                 token.only_user ? user_of(token) : "every user"});
    }
    print_text(table.text());
    tell(list.listening_on.empty() ? "The port is closed."
                                   : fmt::format("The master listens on {}.", list.listening_on));
    return 0;
  }

  bool json_ = false;
};

class RevokeTokensCommand : public Command {
  Usage usage() override {
    return {.operands = "[ID...]",
            .description = "Nodes that have joined stay; `allot nodes remove` takes them out.",
            .options = {honoured("--all", "", "Every token", assign(all_, true))},
            .examples = {{"allot token revoke --all"}}};
  }

  Result<int> run(const CommandLine& line) override {
    if (line.operands.empty() != all_) {
      return bad_usage("name tokens by their ids, or say --all", "`allot token list` shows them");
    }
    TRY(Client{}.call(api::RevokeTokens{.ids = line.operands, .all = all_}));
    return 0;
  }

  bool all_ = false;
};

class ClosePortCommand : public Command {
  Usage usage() override {
    return {.description =
                "It revokes the tokens that lead there, and is refused while a node or overflow needs the port. The "
                "next `allot token` opens it again.",
            .examples = {{"allot token close"}}};
  }

  Result<int> run(const CommandLine& /*line*/) override {
    TRY(Client{}.call(api::ClosePort{}));
    return 0;
  }
};

}  // namespace

std::vector<CommandEntry> token_commands() {
  return {
      command<TokenCommand>("token", "Print a token with which other hosts can join"),
      command<ListTokensCommand>("token list", "List the tokens that are still good"),
      command<RevokeTokensCommand>("token revoke", "Make tokens worthless"),
      command<ClosePortCommand>("token close", "Close the master's TCP port"),
  };
}

}  // namespace allot
