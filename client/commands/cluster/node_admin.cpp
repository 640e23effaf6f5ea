#include "client/commands/entries.h"
#include "client/library/client.h"
#include "client/options/node_names.h"
#include "common/model/try.h"

namespace allot {
namespace {

template <class Request>
Result<int> act_on_nodes(Request request, const CommandLine& line) {
  request.nodes = TRY(parse_node_names(line.operands));
  if (request.nodes.empty()) {
    return bad_usage("name a node", "`allot nodes` lists them");
  }
  TRY(Client{}.call(std::move(request)));
  return 0;
}

class DrainCommand : public Command {
  Usage usage() override {
    return {.operands = "NODE...",
            .description = "Jobs that run there go on to their end.",
            .options = {honoured("-r --reason", "TEXT", "Shown in `allot nodes`", store(drain_.reason))},
            .examples = {{"allot drain g[03-04] --reason 'new fans'"}}};
  }
  Result<int> run(const CommandLine& line) override { return act_on_nodes(drain_, line); }

  api::Drain drain_;
};

class ResumeCommand : public Command {
  Usage usage() override {
    return {
        .operands = "NODE...", .description = "One that is asleep is woken.", .examples = {{"allot resume g[03-04]"}}};
  }
  Result<int> run(const CommandLine& line) override { return act_on_nodes(api::Resume{}, line); }
};

class RemoveNodesCommand : public Command {
  Usage usage() override {
    return {.operands = "NODE...",
            .description = "Their jobs are requeued. Every token that would let them back in is revoked.",
            .options = {honoured("--standby", "", "Remove the standby master instead; a worker on its host stays",
                                 assign(standby_, true))},
            .examples = {{"allot nodes remove old[1-4]"}}};
  }
  Result<int> run(const CommandLine& line) override {
    if (!standby_) {
      return act_on_nodes(api::RemoveNodes{}, line);
    }
    if (!line.operands.empty()) {
      return bad_usage("--standby takes no node");
    }
    TRY(Client{}.call(api::RemoveStandby{}));
    return 0;
  }

  bool standby_ = false;
};

}  // namespace

std::vector<CommandEntry> node_commands() {
  return {
      command<DrainCommand>("drain", "Start no more jobs on some nodes"),
      command<ResumeCommand>("resume", "Let drained nodes take jobs again"),
      command<RemoveNodesCommand>("nodes remove", "Forget nodes, and revoke their keys"),
  };
}

}  // namespace allot
