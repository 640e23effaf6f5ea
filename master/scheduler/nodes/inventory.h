#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "common/site/site.h"
#include "master/scheduler/nodes/flat_map.h"
#include "master/scheduler/nodes/minimum_need.h"
#include "master/scheduler/nodes/trait_index.h"
#include "master/scheduler/types/node_offer.h"

namespace allot::scheduling {

inline constexpr std::string_view beta_feature = "beta";
inline constexpr std::string_view stable_feature = "stable";

// The free cpus of a node that has no cards or counted resources. In this order like nodes stand together, the fullest
// first.
struct FreeCpus {
  Megabytes node_memory;
  Cpus cpus;
  NodeIndex node = 0;

  auto operator<=>(const FreeCpus&) const = default;
};
using FreeCpuIndex = FlatMap<FreeCpus, std::monostate>;

// A node's part in a booking of an amount.
struct BookedShare {
  std::size_t window = 0;
  Resources amount;
  Resources held_by_others;            // past the booking's start
  std::vector<Resources> held_within;  // of that, by the users of each of the node's shares
};

struct Node {
  std::string name;
  std::optional<SiteNode> declared;
  std::optional<NodeOffer> offer;

  // These follow from the two above.
  Hardware hardware;
  Chunk chunk;
  Traits traits;
  bool unseen = false;  // declared without hardware and never joined: it could be anything
  NodeResources capacity;
  NodeResources idle;  // working(), less the cards that something else keeps busy
  std::vector<std::size_t> windows;
  std::vector<BookedShare> booked;
  std::optional<Window> departure;  // of a provided node: like maintenance that never ends

  NodeResources used;
  Resources used_by_spare;
  NodeResources free;
  Resources in_total;  // its part of Inventory::total()
  Cpus vacant_cpus;    // free, and in service
  std::optional<FreeCpus> indexed;

  [[nodiscard]] bool known() const { return declared || offer; }
  [[nodiscard]] bool has_joined() const { return offer && offer->has_joined(); }
  [[nodiscard]] const ProvidedNode* provided() const { return offer && offer->provided ? &*offer->provided : nullptr; }
  [[nodiscard]] FreeResources free_resources_of(const NodeResources& available) const {
    const Resources kept = available.cards.empty() ? Resources{} : kept_for_cards(available);
    return {available.resources(), available.cpus >= capacity.cpus, kept.cpus, kept.memory};
  }
  // The cpus and memory that are kept for one free card.
  [[nodiscard]] Resources room_for_a_card() const;
  // What jobs without GPUs leave of `available` for its whole cards. All that spare runs hold counts as free.
  [[nodiscard]] Resources kept_for_cards(const NodeResources& available) const;
  // The capacity without the cards that have failed or are unknown.
  [[nodiscard]] NodeResources working() const;
  // The site's and the worker's, without those that the scheduler derives.
  [[nodiscard]] Traits stated_traits() const;
};

// The nodes that one `rollout` covers.
struct RolloutGroup {
  Rollout rollout;
  NodeSet nodes;
};

// Which bookings a job may run into.
struct Pass {
  enum class Enters {
    none,
    distant,  // those that are more than `distance` off, to yield when they begin
    lent,     // all but those by which owners reclaim their nodes
    all,
  };

  std::vector<std::uint32_t> own;
  Enters enters = Enters::none;  // of the others
  Duration distance{};
  std::optional<std::uint32_t> only;  // it does not start before this one

  bool operator==(const Pass&) const = default;
};

// What a run may take of a node.
struct Unbooked {
  const NodeResources* available = nullptr;  // null: nothing
  const Window* window = nullptr;            // the last to begin of those that keep some from it
};

struct OwnedNodes {
  People owners;
  NodeSet nodes;
};

// The nodes, what they are and what is free on them. An index stays valid for ever.
class Inventory {
 public:
  void configure(const Site& site);
  void update(const NodeOffer& offer);
  void remove(const std::string& name);
  void set_windows(std::vector<Window> windows);
  // Forgets the windows that are over, and notes the bookings that begin.
  void pass_time(Time now);

  // Nodes that are not known get an index too, so that what runs on them is counted should they return.
  [[nodiscard]] Placement placement_of(const Run& run);
  void take(const Placement& placement, bool is_spare) { add_usage(placement, is_spare, true); }
  void give(const Placement& placement, bool is_spare) { add_usage(placement, is_spare, false); }
  [[nodiscard]] bool can_hold(const Placement& placement) const;

  [[nodiscard]] bool all_support(std::span<const NodeIndex> nodes, Capability capability) const;
  [[nodiscard]] const Node& operator[](NodeIndex index) const { return nodes_[index]; }
  [[nodiscard]] const FreeResources& available(NodeIndex index) const { return free_resources_[index]; }
  [[nodiscard]] NodeIndex size() const { return static_cast<NodeIndex>(nodes_.size()); }
  [[nodiscard]] std::optional<NodeIndex> find(const std::string& name) const;
  [[nodiscard]] NodeSet named(const std::vector<std::string>& names) const;
  [[nodiscard]] std::vector<std::string> names(const NodeSet& nodes) const;
  // "n[1-4]"
  [[nodiscard]] std::string names_of(const NodeSet& nodes) const;
  [[nodiscard]] NodeSet matching(const Selector& selector) const;
  // Of the known nodes. It is built when first needed after one of them has changed.
  [[nodiscard]] const TraitIndex& trait_index() const;

  [[nodiscard]] const NodeSet& known() const { return known_; }
  [[nodiscard]] const NodeSet& compute() const { return compute_; }  // known, and not a login node
  [[nodiscard]] const NodeSet& unseen() const { return unseen_; }
  // Those whose GPUs are all unknown.
  [[nodiscard]] const NodeSet& no_known_gpu() const { return no_known_gpu_; }
  [[nodiscard]] const NodeSet& available() const { return available_; }  // connected and not drained
  [[nodiscard]] const NodeSet& vacant() const { return vacant_; }        // available, with a free cpu
  [[nodiscard]] const NodeSet& in_free_cpu_index() const { return in_free_cpu_index_; }
  [[nodiscard]] const FreeCpuIndex& free_cpu_index() const { return free_cpu_index_; }
  [[nodiscard]] const NodeSet& single_node() const { return single_node_; }
  [[nodiscard]] const NodeSet& provided() const { return provided_; }
  [[nodiscard]] const NodeSet& borrowed() const { return borrowed_; }  // among those
  // The cluster's own that are off, and would be available once started.
  [[nodiscard]] const NodeSet& asleep() const { return asleep_; }
  [[nodiscard]] NodeSet available_or_asleep() const { return available_ | asleep_; }
  [[nodiscard]] const std::vector<RolloutGroup>& rollouts() const { return rollouts_; }
  [[nodiscard]] const std::vector<OwnedNodes>& owned() const { return owned_; }
  // The nodes that serve one user only.
  [[nodiscard]] const std::map<Uid, NodeSet>& private_nodes() const { return private_; }

  // Without the nodes that a provider has yet to borrow.
  [[nodiscard]] const Resources& total() const { return total_; }
  [[nodiscard]] Cpus vacant_cpus() const { return vacant_cpus_; }
  [[nodiscard]] const NodeResources& shared_capacity() const { return shared_capacity_; }
  [[nodiscard]] const NodeResources& shared_free() const { return shared_free_; }

  [[nodiscard]] const std::vector<Window>& windows() const { return windows_; }
  [[nodiscard]] Time now() const { return now_; }
  // When the job's own bookings that are in force on the node end, if any is.
  [[nodiscard]] std::optional<Time> booked_until(NodeIndex index, const Pass& pass) const;
  // The earliest window that closes the node to a run from `start` to `end`.
  [[nodiscard]] const Window* window_in_the_way(NodeIndex index, Time start, Time end, const Pass& pass) const;
  // What the windows leave such a run of `available`. The result lasts until the next call.
  [[nodiscard]] Unbooked unbooked(NodeIndex index, const NodeResources& available, Time start, Time end,
                                  const Pass& pass) const {
    const Node& node = nodes_[index];
    return node.windows.empty() && !node.departure ? Unbooked{&available}
                                                   : unbooked_among_windows(index, available, start, end, pass);
  }
  // Those of which some amount is booked.
  [[nodiscard]] const NodeSet& partly_booked() const { return partly_booked_; }
  // The caller keeps `held_by_others` true, which set_windows() clears.
  [[nodiscard]] std::span<BookedShare> booked_on(NodeIndex index) { return nodes_[index].booked; }

  // Each goes up when something changes, and with it those below: what nodes are, whether they take jobs, what is free.
  [[nodiscard]] std::uint64_t traits_version() const { return traits_version_; }
  [[nodiscard]] std::uint64_t service_version() const { return traits_version_ + service_changes_; }
  [[nodiscard]] std::uint64_t usage_version() const { return service_version() + usage_changes_; }

 private:
  NodeIndex index_of(const std::string& name);
  void describe(NodeIndex index);
  void note_service(NodeIndex index);
  void note_free(NodeIndex index);
  void update_free_cpu_index(NodeIndex index);
  void note_windows(NodeIndex index);
  [[nodiscard]] Unbooked unbooked_among_windows(NodeIndex index, const NodeResources& available, Time start, Time end,
                                                const Pass& pass) const;
  void note_shared_free();
  void add_usage(const Placement& placement, bool is_spare, bool taken);

  std::vector<Node> nodes_;
  std::vector<FreeResources> free_resources_;  // apart from the nodes, so that a look at all of them stays in the cache
  std::unordered_map<std::string, NodeIndex> indices_;
  mutable std::optional<TraitIndex> trait_index_;

  NodeSet known_;
  NodeSet compute_;
  NodeSet unseen_;
  NodeSet no_known_gpu_;
  NodeSet available_;
  NodeSet vacant_;
  NodeSet in_free_cpu_index_;
  FreeCpuIndex free_cpu_index_;
  NodeSet single_node_;
  NodeSet provided_;
  NodeSet borrowed_;
  NodeSet asleep_;
  std::vector<RolloutGroup> rollouts_;
  std::vector<OwnedNodes> owned_;
  std::map<Uid, NodeSet> private_;
  std::vector<Window> windows_;
  NodeSet partly_booked_;
  mutable NodeResources unbooked_;
  Time now_;

  Resources total_;
  Cpus vacant_cpus_;
  NodeResources shared_capacity_;
  NodeResources shared_used_;
  NodeResources shared_free_;

  std::uint64_t traits_version_ = 1;
  std::uint64_t service_changes_ = 0;
  std::uint64_t usage_changes_ = 0;
};

}  // namespace allot::scheduling
