#include "client/dialects/slurm/output/nodes.h"

#include <algorithm>
#include <array>

#include "client/dialects/slurm/output/text.h"
#include "client/library/cluster.h"
#include "client/library/windows.h"
#include "common/model/sums.h"
#include "common/model/try.h"
#include "common/options/option.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot::slurm {
namespace {

constexpr auto node_state_words = std::to_array<NodeStateWords>({
    {NodeState::idle, "idle", "idle", "IDLE", ""},
    {NodeState::mixed, "mix", "mixed", "MIXED", "alloc allocated"},
    {NodeState::full, "alloc", "allocated", "ALLOCATED", ""},
    {NodeState::draining, "drng", "draining", "MIXED+DRAIN", "drain"},
    {NodeState::drained, "drain", "drained", "IDLE+DRAIN", ""},
    {NodeState::maintenance, "maint", "maint", "MAINTENANCE+RESERVED", "resv reserved"},
    {NodeState::down, "down*", "down*", "DOWN+NOT_RESPONDING", "down no_respond"},
    {NodeState::expected, "unk*", "unknown*", "UNKNOWN+NOT_RESPONDING", "unk unknown no_respond"},
    {NodeState::asleep, "idle~", "idle~", "IDLE+POWERED_DOWN", "idle power_down powered_down"},
});
static_assert(std::ranges::equal(node_state_words, all_node_states, {}, &NodeStateWords::state));

// Slurm's, which no node is ever in here.
constexpr std::string_view other_node_states =
    "cloud comp completing fail futr future planned powering_down powering_up reboot";

bool lists(std::string_view list, std::string_view word) { return std::ranges::count(words(list), lower(word)) > 0; }

bool answers_to(const NodeStateWords& state, std::string_view word) {
  return lists(fmt::format("all {} {} {}", state.compact, state.extended, state.filters), word);
}

std::string gres_list(const NodeView& node, Gpus gpus, const Counts& counted) {
  const std::vector<GpuCard>& cards = node.hardware.gpus;
  const auto like_first = [&](const GpuCard& card) { return card.model == cards.front().model; };
  Words items;
  if (!cards.empty()) {
    items.push_back(gres_text(std::ranges::all_of(cards, like_first) ? cards.front().model : "", gpus));
  }
  if (!counted.empty()) {
    items.push_back(counts_text(counted));
  }
  return join(items, ",");
}

}  // namespace

const NodeStateWords& words_for(const NodeView& node) {
  return *std::ranges::find(node_state_words, node.state, &NodeStateWords::state);
}

bool is_node_state(std::string_view word) {
  return lists(other_node_states, word) ||
         std::ranges::any_of(node_state_words, [&](const NodeStateWords& state) { return answers_to(state, word); });
}

bool is_in_state(const NodeView& node, std::string_view word) { return answers_to(words_for(node), word); }

std::uint32_t cores_per_socket(const Hardware& hardware) {
  return static_cast<std::uint32_t>(hardware.cpus.value) / std::max(1U, hardware.sockets * hardware.threads_per_core);
}

std::string gres_of(const NodeView& node) { return gres_list(node, node.hardware.total().gpus, node.counted); }

std::string gres_used_on(const NodeView& node) { return gres_list(node, held_on(node).gpus, counted_in_use(node)); }

Counts counted_in_use(const NodeView& node) {
  Counts used = node.counted;
  for (const auto& [name, free] : node.free_counted) {
    used[name] -= free;
  }
  return used;
}

bool serves(const NodeView& node, const SiteQueue& queue) { return std::ranges::count(node.queues, queue.name) > 0; }

std::string node_tres(const Resources& resources, const Counts& counted) {
  return fmt::format("cpu={},mem={}{}", resources.cpus.value, size_text(resources.memory),
                     gres_tres(resources.gpus, counted));
}

PartitionTotals totals_of_partition(const SiteQueue& queue, const std::vector<NodeView>& nodes) {
  PartitionTotals totals;
  for (const NodeView& node : nodes) {
    if (serves(node, queue)) {
      totals.node_names.push_back(node.name);
      totals.resources += node.hardware.total();
      for (const auto& [name, count] : node.counted) {
        totals.counted[name] += count;
      }
    }
  }
  return totals;
}

Result<> SiteLicenses::read_for(Client& client, const std::vector<JobView>& jobs) {
  const auto counts_any = [](const JobView& job) { return !job.job.request.demand.counted.empty(); };
  if (!licenses_ && std::ranges::any_of(jobs, counts_any)) {
    licenses_ = TRY(read_site(client)).resources;
  }
  return {};
}

Counts SiteLicenses::licenses_in(Counts counted) const {
  std::erase_if(counted, [this](const auto& entry) { return !has(entry.first); });
  return counted;
}

Counts SiteLicenses::gres_in(Counts counted) const {
  std::erase_if(counted, [this](const auto& entry) { return has(entry.first); });
  return counted;
}

Reservation reservation_of(const Window& window, const std::vector<NodeView>& nodes) {
  Reservation reservation{.flags = window.weekly ? Words{"WEEKLY"} : window.is_booking() ? Words{} : Words{"MAINT"}};
  reservation.flags.emplace_back(window.nodes.empty() ? "ALL_NODES" : "SPEC_NODES");
  for (const std::string& who : window.users) {
    who.starts_with('@') ? reservation.groups.push_back(who.substr(1)) : reservation.users.push_back(who);
  }
  Resources total;
  for (const BookedNode& node : booked_nodes(window, nodes)) {
    reservation.nodes.push_back(node.view->name);
    reservation.cores += node.resources.cpus.value / std::max(node.view->hardware.threads_per_core, 1U);
    total += node.resources;
  }
  reservation.tres = fmt::format("cpu={}{}", total.cpus.value, gres_tres(total.gpus, {}));
  return reservation;
}

}  // namespace allot::slurm
