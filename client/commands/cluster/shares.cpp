
#include "client/commands/cluster/site_file.h"
#include "client/commands/entries.h"
#include "client/library/client.h"
#include "client/output/json_array.h"
#include "client/output/share_tree.h"
#include "common/model/try.h"

namespace allot {
namespace {

Json share_json(const ShareView& share) {
  return Json::object({
      {"name", share.name},
      {"path", share.path},
      {"kind", share.is_user ? "user" : "project"},
      {"shares", share.shares},
      {"target", share.target},
      {"usage", share.usage},
      {"usage_cpu_s", share.cpu_seconds},
      {"running", share.running},
      {"waiting", share.waiting},
      {"would_get", share.would_get},
      {"reaches_target_in_s", json_of(share.reaches_target_in)},
  });
}

class SharesCommand : public Command {
  Usage usage() override {
    return {.description =
                "TARGET is the part of the cluster that the shares give while everyone waits, and USAGE the "
                "part of recent use. Whoever is furthest below their target goes first.",
            .options = {honoured("--what-if", "FILE",
                                 "Run today's usage and queue forward under this site file, and change nothing",
                                 store(what_if_)),
                        honoured("--json", "", "Print JSON", assign(json_, true))},
            .examples = {{"allot shares"}, {"allot shares --what-if new.toml", "Who would get what, and by when"}}};
  }

  Result<int> run(const CommandLine& /*line*/) override {
    api::ListShares query;
    if (what_if_) {
      query.what_if = TRY(read_site_file(*what_if_));
    }
    const api::ShareList list = TRY(Client{}.call(query));
    if (json_) {
      print_json_array(list.shares, share_json);
    } else {
      print_text(share_tree_text(list.shares));
    }
    return 0;
  }

  std::optional<std::string> what_if_;
  bool json_ = false;
};

}  // namespace

CommandEntry shares_command() { return command<SharesCommand>("shares", "Draw the share tree, with everyone's usage"); }

}  // namespace allot
