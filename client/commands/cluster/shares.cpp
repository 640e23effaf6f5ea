
#include "client/commands/cluster/site_file.h"
#include "client/commands/entries.h"
#include "client/library/client.h"
#include "client/library/objects.h"
#include "client/output/json_array.h"
#include "client/output/share_tree.h"
#include "common/model/try.h"

namespace allot {
namespace {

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
      print_json_array(list.shares, share_shape());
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
