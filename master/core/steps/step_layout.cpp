#include "master/core/steps/step_layout.h"

#include <algorithm>
#include <functional>
#include <span>

#include "common/model/try.h"
#include "common/text/host_list.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"
#include "master/core/steps/step_room.h"

namespace allot {
namespace {

struct StepNode {
  StepRoom room;
  bool required = false;
  std::uint64_t tasks = 0;
  std::size_t cards = 0;  // of a total
  std::vector<std::uint32_t> ranks;
};

std::uint64_t slots_of(const StepNode& node) { return node.room.slots(); }

std::size_t cards_in_total(const StepRequest& request) {
  return request.gpus_per == Per::part ? cards_for(request.gpus.value_or(Gpus{})) : 0;
}

Result<std::vector<StepNode>> usable_nodes(const Run& run, const StepRequest& request, const StepLoads& loads) {
  static const StepLoad idle;
  std::set<std::string_view> required{request.required_nodes.begin(), request.required_nodes.end()};
  required.insert(request.rank_nodes.begin(), request.rank_nodes.end());
  const std::set<std::string_view> excluded{request.excluded_nodes.begin(), request.excluded_nodes.end()};
  for (const std::string_view name : required) {
    if (run.on(name) == nullptr) {
      return fail("{} is not one of the job's nodes, which are {}", name, compress_hosts(run.node_names()));
    }
  }
  const std::size_t most = request.most_nodes.value_or(request.nodes.value_or(0));
  const bool only_required = !required.empty() && most <= required.size();
  // More names than the step takes are a choice.
  const bool all_needed = most == 0 || most >= required.size();
  std::vector<StepNode> nodes;
  for (const Allotment& held : run.placement) {
    const bool is_named = required.contains(held.node);
    if (!excluded.contains(held.node) && (is_named || !only_required)) {
      const auto load = loads.find(held.node);
      nodes.push_back(
          {.room = {held, request, load == loads.end() ? idle : load->second}, .required = is_named && all_needed});
    }
  }
  return nodes;
}

std::uint64_t tasks_wanted(const StepRequest& request, const std::vector<StepNode>& nodes) {
  if (request.tasks) {
    return *request.tasks;
  }
  if (request.nodes || request.tasks_per_node) {
    const std::uint64_t most = request.most_nodes.value_or(request.nodes.value_or(UINT32_MAX));
    const auto count = std::max<std::uint64_t>(std::min<std::uint64_t>(most, nodes.size()), request.nodes.value_or(0));
    return count * request.tasks_per_node.value_or(1);
  }
  return summed<std::uint64_t>(nodes, [](const StepNode& node) { return node.room.held().tasks; });
}

bool suffice(std::span<const StepNode> nodes, std::uint64_t tasks, std::size_t cards) {
  return summed(nodes, slots_of) >= tasks &&
         summed(nodes, [](const StepNode& node) { return node.room.free_cards(); }) >= cards;
}

// The least busy nodes if they will do, and otherwise those with the most room; in the job's order either way.
void choose_nodes(std::vector<StepNode>& nodes, std::size_t count, std::uint64_t tasks, std::size_t cards) {
  const auto prefer = [&](auto merit) {
    std::ranges::stable_sort(nodes, std::greater{},
                             [&](const StepNode& node) { return std::pair{node.required, merit(node.room)}; });
    return suffice(std::span{nodes}.first(count), tasks, cards);
  };
  if (!prefer([](const StepRoom& room) { return -room.busyness(); }) &&
      !prefer([](const StepRoom& room) { return room.slots(); })) {
    prefer([](const StepRoom& room) { return room.free_cards(); });
  }
  nodes.erase(nodes.begin() + static_cast<std::ptrdiff_t>(count), nodes.end());
  std::ranges::sort(nodes, {}, [](const StepNode& node) { return &node.room.held(); });
}

// Goes round the nodes while `give` gives one of them something. Returns how much of `amount` is left.
std::uint64_t deal(std::vector<StepNode>& nodes, std::uint64_t amount,
                   const std::function<std::uint64_t(StepNode& node, std::uint64_t left)>& give) {
  for (std::uint64_t before = amount + 1; amount > 0 && amount < before;) {
    before = amount;
    for (StepNode& node : nodes) {
      amount -= amount > 0 ? give(node, amount) : 0;
    }
  }
  return amount;
}

void deal_tasks(std::vector<StepNode>& nodes, std::uint64_t tasks, std::uint32_t ranks_in_turn) {
  std::uint64_t left = tasks;
  for (const bool within_job_layout : {true, false}) {
    left = deal(nodes, left, [&](StepNode& node, std::uint64_t /*left*/) {
      const bool takes = node.tasks < slots_of(node) && (!within_job_layout || node.tasks < node.room.held().tasks);
      node.tasks += takes ? 1 : 0;
      return takes ? 1 : 0;
    });
  }
  if (ranks_in_turn > 0 && nodes.size() > 1) {
    deal(nodes, tasks, [&](StepNode& node, std::uint64_t unnumbered) {
      const auto count = std::min<std::uint64_t>(ranks_in_turn, node.tasks - node.ranks.size());
      for (std::uint64_t at = 0; at < count; ++at) {
        node.ranks.push_back(static_cast<std::uint32_t>(tasks - unnumbered + at));
      }
      return count;
    });
  }
}

// False if a node has no room for its ranks.
bool place_listed_ranks(std::vector<StepNode>& nodes, const std::vector<std::string>& rank_nodes) {
  std::map<std::string_view, std::vector<std::uint32_t>> ranks;
  for (std::uint32_t rank = 0; rank < rank_nodes.size(); ++rank) {
    ranks[rank_nodes[rank]].push_back(rank);
  }
  for (StepNode& node : nodes) {
    node.ranks = std::move(ranks[node.room.held().node]);
    node.tasks = node.ranks.size();
  }
  std::erase_if(nodes, [](const StepNode& node) { return node.tasks == 0; });
  return summed(nodes, &StepNode::tasks) == rank_nodes.size() &&
         std::ranges::all_of(nodes, [](const StepNode& node) { return node.tasks <= slots_of(node); });
}

// False if they have no room.
bool place_tasks(std::vector<StepNode>& nodes, const StepRequest& request, std::uint64_t tasks, std::size_t least) {
  const auto is_full = [](const StepNode& node) { return slots_of(node) == 0; };
  const auto required = static_cast<std::size_t>(std::ranges::count_if(nodes, &StepNode::required));
  std::erase_if(nodes, is_full);
  const std::size_t cards = cards_in_total(request);
  const std::size_t count = std::min<std::uint64_t>({request.most_nodes.value_or(request.nodes.value_or(UINT32_MAX)),
                                                     nodes.size(), tasks, cards > 0 ? cards : tasks});
  choose_nodes(nodes, count, tasks, cards);
  const auto kept = static_cast<std::size_t>(std::ranges::count_if(nodes, &StepNode::required));
  if (count < least || kept < std::min<std::uint64_t>(required, tasks) || !suffice(nodes, tasks, cards)) {
    return false;
  }
  deal_tasks(nodes, tasks, request.ranks_in_turn);
  return true;
}

Error no_room(const Run& run, const StepRequest& request, std::uint64_t tasks, std::string_view lack) {
  const Resources total = run.total();
  const std::string nodes = counted(run.placement.size(), "node");
  if (lack == "GPUs") {
    return {.cause = "the job has too few GPUs for the step",
            .remedy = fmt::format("it has {} on {}", format_gpus(total.gpus), nodes)};
  }
  if (lack == "memory") {
    return {.cause = "the job has too little memory for the step",
            .remedy = fmt::format("it has {} on {}", format_size(total.memory), nodes)};
  }
  return {.cause = fmt::format("the job has no room for {} of {} each", counted(tasks, "task"),
                               counted(request.cpus_per_task.value_or(Cpus{1}).value, "cpu")),
          .remedy = fmt::format("it has {} on {}", counted(total.cpus.value, "cpu"), nodes)};
}

}  // namespace

Result<std::vector<StepShare>> lay_out_step(const Run& run, const StepRequest& request, const StepLoads& loads) {
  auto nodes = TRY(usable_nodes(run, request, loads));
  const bool is_listed = !request.rank_nodes.empty();
  const std::uint64_t tasks = is_listed ? request.rank_nodes.size() : tasks_wanted(request, nodes);
  const std::uint64_t least = std::min<std::uint64_t>(request.nodes.value_or(request.required_nodes.size()), tasks);
  if (nodes.empty() || least > nodes.size()) {
    return fail("the step needs {}, and the job has {} for it", counted(std::max<std::uint64_t>(least, 1), "node"),
                nodes.size());
  }
  const std::size_t cards = cards_in_total(request);
  const char* lack =
      cards > 0 && suffice(nodes, tasks, 0) ? "GPUs" : std::ranges::min_element(nodes, {}, slots_of)->room.lack();
  const auto give_card = [](StepNode& node, std::uint64_t /*left*/) {
    return node.cards < node.room.free_cards() ? ++node.cards, 1 : 0;
  };
  if (!(is_listed ? place_listed_ranks(nodes, request.rank_nodes) : place_tasks(nodes, request, tasks, least)) ||
      deal(nodes, cards, give_card) > 0) {
    return fail(no_room(run, request, tasks, lack));
  }
  std::vector<StepShare> shares;
  for (StepNode& node : nodes) {
    shares.push_back(node.room.carve(static_cast<std::uint32_t>(node.tasks), node.cards));
    if (nodes.size() > 1) {
      shares.back().ranks = std::move(node.ranks);
    }
  }
  return shares;
}

}  // namespace allot
