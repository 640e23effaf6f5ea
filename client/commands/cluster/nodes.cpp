#include <algorithm>
#include <set>

#include "client/commands/entries.h"
#include "client/library/client.h"
#include "client/library/objects.h"
#include "client/library/pair_summary.h"
#include "client/options/node_names.h"
#include "client/output/json_array.h"
#include "client/output/table.h"
#include "common/model/selector.h"
#include "common/model/try.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {
namespace {

Colour colour_of(NodeState state) {
  switch (state) {
    case NodeState::idle:
      return Colour::green;
    case NodeState::mixed:
    case NodeState::full:
      return Colour::blue;
    case NodeState::draining:
    case NodeState::drained:
    case NodeState::maintenance:
      return Colour::yellow;
    case NodeState::down:
      return Colour::red;
    case NodeState::expected:
    case NodeState::asleep:
      return Colour::faint;
  }
  std::unreachable();
}

// In the unit of `whole`, so that the two can be compared at a glance.
std::string size_beside(Megabytes part, Megabytes whole) {
  return format_size(whole).ends_with('M') ? fmt::format("{}M", part.value) : format_size_roughly(part);
}

std::string counts_text(const Counts& total, const Counts& free) {
  return join(total, ", ", [&](const auto& each) {
    return fmt::format("{} {}/{}", each.first, free.contains(each.first) ? free.at(each.first) : 0, each.second);
  });
}

class NodesCommand : public Command {
  Usage usage() override {
    return {.operands = "[NODE...]",
            .description =
                "CONFINEMENT is cgroup where the kernel holds jobs to their share, and process where the worker "
                "does what it can.",
            .options = {honoured("--on", "SELECTOR", "Only the nodes that match", store(selector_, Selector::parse)),
                        honoured("--jobs", "", "Also a line for each job on a node", assign(jobs_, true)),
                        honoured("--json", "", "Print JSON, with each node's attributes", assign(json_, true))},
            .examples = {{"allot nodes"},
                         {"allot nodes --jobs g[01-04]"},
                         {"allot nodes --on 'gpu_memory>=24G'", "Try a selector out"}}};
  }

  Result<int> run(const CommandLine& line) override {
    const Words named = TRY(parse_node_names(line.operands));
    api::NodeList list = TRY(Client{}.call(api::ListNodes{}));
    TRY(keep_wanted(list.nodes, {named.begin(), named.end()}));
    if (json_) {
      print_json_array(list.nodes, node_shape());
      return 0;
    }
    std::ranges::for_each(list.nodes, [&](const NodeView& node) { add(node); });
    print_text(table_.text());
    if (list.pair) {
      print_line("\n{}.", pair_summary(*list.pair));
    }
    if (!list.counted.empty()) {
      print_line("\nFree in the whole cluster: {}", printable(counts_text(list.counted, list.free_counted)));
    }
    return 0;
  }

  Result<> keep_wanted(std::vector<NodeView>& nodes, const std::set<std::string>& named) const {
    const Words known = transformed(nodes, &NodeView::name);
    for (const std::string& name : named) {
      if (std::ranges::find(known, name) == known.end()) {
        return fail("there is no node '{}'{}", name, did_you_mean(name, known));
      }
    }
    std::erase_if(nodes, [&](const NodeView& node) {
      return (!named.empty() && !named.contains(node.name)) || !selector_.matches({node.features, node.attributes});
    });
    return {};
  }

  void add(const NodeView& node) {
    const Resources total = node.hardware.total();
    const auto gpus = [&](Gpus amount) { return total.gpus ? format_gpus(amount) : ""; };
    table_.add({node.name,
                {name_of(node.state), colour_of(node.state)},
                std::to_string(total.cpus.value),
                std::to_string(node.free.cpus.value),
                format_size(total.memory),
                size_beside(node.free.memory, total.memory),
                gpus(total.gpus),
                gpus(node.free.gpus),
                std::to_string(node.tasks.size()),
                counts_text(node.counted, node.free_counted),
                node.confinement,
                join(node.hardware.container_runtimes, ","),
                join(node.features, ","),
                reason_of(node),
                node.owners.empty() ? "" : fmt::format("{} ({})", join(node.owners, ","), node.lending)});
    for (std::size_t at = 0; jobs_ && at < node.tasks.size(); ++at) {
      const NodeTask& task = node.tasks[at];
      const std::string branch = at + 1 < node.tasks.size() ? "├─" : "└─";
      const Resources& held = task.resources;
      table_.add({fmt::format("{} job {}", branch, task.job), task.user, std::to_string(held.cpus.value), "",
                  held.memory ? size_beside(held.memory, total.memory) : "", "",
                  held.gpus ? format_gpus(held.gpus) : "", "", "", "", "", "", "", "", ""});
    }
  }

  Selector selector_;
  bool jobs_ = false;
  bool json_ = false;
  Table table_{{
      {.title = "NODE"},
      {.title = "STATE"},
      {.title = "CPUS", .align = Align::right},
      {.title = "FREE", .align = Align::right},
      {.title = "MEMORY", .align = Align::right},
      {.title = "FREE", .align = Align::right},
      {.title = "GPUS", .align = Align::right, .optional = true},
      {.title = "FREE", .align = Align::right, .optional = true},
      {.title = "JOBS", .align = Align::right},
      {.title = "FREE RESOURCES", .optional = true},
      {.title = "CONFINEMENT", .optional = true},
      {.title = "CONTAINERS", .optional = true},
      {.title = "FEATURES", .longest = 48, .optional = true},
      {.title = "REASON", .optional = true},
      {.title = "OWNERS", .optional = true},
  }};
};

}  // namespace

CommandEntry nodes_command() { return command<NodesCommand>("nodes", "List the nodes, and what is free on each"); }

}  // namespace allot
