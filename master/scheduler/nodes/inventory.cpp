#include "master/scheduler/nodes/inventory.h"

#include <algorithm>
#include <ranges>

#include "common/text/host_list.h"

namespace allot::scheduling {
namespace {

constexpr std::size_t plenty_of_cards = 64;

// Larger than any real node, and small enough that no product of it overflows.
NodeResources unlimited_resources() {
  constexpr std::int64_t plenty = std::int64_t{1} << 30U;
  return {
      .cpus = {1 << 16U}, .memory = {plenty}, .scratch = {plenty * 2}, .cards = std::vector(plenty_of_cards, one_gpu)};
}

std::string with_unit(Megabytes size) { return fmt::format("{}M", size.value); }

Traits traits_of(const Node& node) {
  Traits traits = node.stated_traits();
  const Hardware& hardware = node.hardware;
  // insert() keeps what the site or the worker has said.
  traits.attributes.insert({{"name", node.name},
                            {"hostname", node.name},
                            {"cpus", std::to_string(hardware.cpus.value)},
                            {"memory", with_unit(hardware.memory)},
                            {"scratch", with_unit(hardware.scratch)},
                            {"gpus", std::to_string(hardware.gpus.size())}});
  if (!hardware.gpus.empty()) {
    // A job may get any of the cards, so a node promises only its smallest. One that has failed may not say its size.
    const GpuCard& smallest = *std::ranges::min_element(
        hardware.gpus, {}, [](const GpuCard& card) { return std::pair{!card.memory, card.memory}; });
    traits.attributes.insert({{"gpu_model", smallest.model}, {"gpu_memory", with_unit(smallest.memory)}});
  }
  for (const GpuCard& card : hardware.gpus) {
    if (!card.model.empty() && std::ranges::count(traits.features, card.model) == 0) {
      traits.features.push_back(card.model);
    }
  }
  const bool rolling_out = node.declared && node.declared->rollout;
  if (!rolling_out || node.declared->rollout->phase == Phase::production) {
    traits.features.emplace_back(stable_feature);
  }
  return traits;
}

bool lets_in(const Window& window, Time start, const Pass& pass) {
  using enum Pass::Enters;
  return window.is_booking() && (pass.enters == all || (pass.enters == lent && !window.reclaims) ||
                                 (pass.enters == distant && window.start > start + pass.distance) ||
                                 std::ranges::count(pass.own, window.id) > 0);
}

bool keeps_out(const Window& window, Time start, Time end, const Pass& pass) {
  return window.start < end && start < window.end && !lets_in(window, start, pass);
}

// Whole cards go first, since those are what is booked.
void limit_amounts(NodeResources& available, const Resources& most) {
  available.cpus = std::min(available.cpus, most.cpus);
  available.memory = std::min(available.memory, most.memory);
  Gpus excess = available.resources().gpus - most.gpus;
  for (const Gpus least : {one_gpu, Gpus{1}}) {
    for (Gpus& card : available.cards | std::views::reverse) {
      if (excess > Gpus{} && card >= least) {
        excess -= std::exchange(card, {});
      }
    }
  }
}

// Makes `used` able to count everything in `allotment`.
void widen_for(NodeResources& used, const Allotment& allotment) {
  for (const GpuShare& share : allotment.cards) {
    used.cards.resize(std::max<std::size_t>(used.cards.size(), share.card + 1));
  }
  for (const auto& entry : allotment.counted) {
    used.counted.try_emplace(entry.first);
  }
}

void subtract(NodeResources& available, const NodeResources& used) {
  available.cpus -= used.cpus;
  available.memory -= used.memory;
  available.scratch -= used.scratch;
  for (std::size_t card = 0; card < std::min(available.cards.size(), used.cards.size()); ++card) {
    available.cards[card] -= used.cards[card];
  }
  for (auto& [name, amount] : available.counted) {
    amount -= count_of(used.counted, name);
  }
}

}  // namespace

NodeResources Node::working() const {
  NodeResources resources = capacity;
  for (std::uint32_t card = 0; offer && card < resources.cards.size(); ++card) {
    if (card >= hardware.gpus.size() || std::ranges::count(offer->gpu_fault.cards, card) > 0) {
      resources.cards[card] = {};
    }
  }
  return resources;
}

// Half of a card's even part, so that jobs without GPUs can still have half of the node.
Resources Node::room_for_a_card() const {
  const auto halves = static_cast<std::int64_t>(2 * hardware.gpus.size());
  return halves == 0 ? Resources{}
                     : Resources{.cpus = std::clamp(Cpus{capacity.cpus.value / halves}, Cpus{1}, Cpus{4}),
                                 .memory = std::min(Megabytes{capacity.memory.value / halves}, Megabytes{32 << 10})};
}

Resources Node::kept_for_cards(const NodeResources& available) const {
  const Resources& without_spare = available.without_spare;
  const auto cards = std::span{available.cards}.first(std::min(hardware.gpus.size(), available.cards.size()));
  const std::int64_t free_cards =
      std::max<std::int64_t>(std::ranges::count(cards, one_gpu), without_spare.gpus.value / one_gpu.value);
  const auto kept = [&](auto for_each_card, auto now, auto with_spare_gone) {
    return std::max((for_each_card * free_cards) - (std::max(with_spare_gone, now) - now), decltype(now){});
  };
  const Resources room = room_for_a_card();
  return {.cpus = kept(room.cpus, available.cpus, without_spare.cpus),
          .memory = kept(room.memory, available.memory, without_spare.memory)};
}

Traits Node::stated_traits() const {
  Traits stated;
  if (declared) {
    stated = {declared->features, declared->attributes};
    if (declared->rollout) {
      stated.features.emplace_back(beta_feature);
    }
  }
  for (const std::string& feature : hardware.features) {
    if (std::ranges::count(stated.features, feature) == 0) {
      stated.features.push_back(feature);
    }
  }
  stated.attributes.insert(hardware.attributes.begin(), hardware.attributes.end());
  return stated;
}

void Inventory::configure(const Site& site) {
  rollouts_.clear();
  owned_.clear();
  shared_capacity_.counted = site.resources;
  note_shared_free();
  for (Node& node : nodes_) {
    node.declared.reset();
  }
  for (const SiteNode& declared : site.nodes) {
    const NodeIndex index = index_of(declared.name);
    nodes_[index].declared = declared;
    if (declared.owners) {
      const auto group = std::ranges::find(owned_, *declared.owners, &OwnedNodes::owners);
      (group == owned_.end() ? owned_.emplace_back(OwnedNodes{*declared.owners}) : *group).nodes.insert(index);
    }
    if (declared.rollout) {
      auto group = std::ranges::find(rollouts_, *declared.rollout, &RolloutGroup::rollout);
      if (group == rollouts_.end()) {
        group = rollouts_.insert(group, {.rollout = *declared.rollout});
      }
      group->nodes.insert(index);
    }
  }
  for (NodeIndex index = 0; index < nodes_.size(); ++index) {
    describe(index);
  }
  ++traits_version_;
}

void Inventory::update(const NodeOffer& offer) {
  const NodeIndex index = index_of(offer.name);
  std::optional<NodeOffer>& known = nodes_[index].offer;
  if (known == offer) {
    return;
  }
  const auto terms_of = [](const NodeOffer& of) {
    return std::tuple{of.has_joined(), of.provided.has_value(), of.provided ? of.provided->longest_job : std::nullopt};
  };
  const bool same_node = known && known->hardware == offer.hardware && known->only_user == offer.only_user &&
                         terms_of(*known) == terms_of(offer);
  known = offer;
  if (same_node) {
    note_service(index);
  } else {
    describe(index);
  }
}

void Inventory::remove(const std::string& name) {
  if (const auto index = find(name)) {
    nodes_[*index].offer.reset();
    describe(*index);
  }
}

void Inventory::set_windows(std::vector<Window> windows) {
  const auto bookings_in = [](const std::vector<Window>& some) {
    std::vector<Window> bookings = some;
    std::erase_if(bookings, [](const Window& window) { return !window.is_booking(); });
    return bookings;
  };
  std::ranges::stable_sort(windows, {}, &Window::start);
  traits_version_ += bookings_in(windows) == bookings_in(windows_) ? 0 : 1;  // routes name them
  windows_ = std::move(windows);
  for (NodeIndex index = 0; index < nodes_.size(); ++index) {
    note_windows(index);
  }
  ++service_changes_;
}

void Inventory::pass_time(Time now) {
  const Time before = std::exchange(now_, now);
  const auto is_over = [&](const Window& window) { return window.end <= now; };
  const auto begins = [&](const Window& window) {
    return window.is_booking() && before < window.start && window.start <= now;
  };
  if (std::ranges::any_of(windows_, is_over) || std::ranges::any_of(windows_, begins)) {
    std::vector<Window> left = windows_;
    std::erase_if(left, is_over);
    set_windows(std::move(left));
  }
}

Placement Inventory::placement_of(const Run& run) {
  Placement placement{.allotments = run.placement};
  for (const Allotment& allotment : run.placement) {
    placement.nodes.push_back(index_of(allotment.node));
  }
  return placement;
}

bool Inventory::can_hold(const Placement& placement) const {
  const auto fits = [](NodeResources available, const Allotment& allotment) {
    available.take(allotment);
    return !available.overdrawn_for(allotment);
  };
  for (std::size_t i = 0; i < placement.nodes.size(); ++i) {
    // A card that is reported busy may be busy with this very run.
    NodeResources available = nodes_[placement.nodes[i]].capacity;
    subtract(available, nodes_[placement.nodes[i]].used);
    if (!fits(available, placement.allotments[i])) {
      return false;
    }
  }
  return placement.nodes.empty() || fits(shared_free_, {.counted = placement.allotments.front().counted});
}

bool Inventory::all_support(std::span<const NodeIndex> nodes, Capability capability) const {
  return std::ranges::all_of(nodes,
                             [&](NodeIndex node) { return nodes_[node].hardware.capabilities.covers({capability}); });
}

std::optional<NodeIndex> Inventory::find(const std::string& name) const {
  const auto found = indices_.find(name);
  if (found == indices_.end() || !nodes_[found->second].known()) {
    return std::nullopt;
  }
  return found->second;
}

NodeSet Inventory::named(const std::vector<std::string>& names) const {
  NodeSet nodes;
  for (const std::string& name : names) {
    if (const auto index = find(name)) {
      nodes.insert(*index);
    }
  }
  return nodes;
}

std::vector<std::string> Inventory::names(const NodeSet& nodes) const {
  std::vector<std::string> all;
  for (const NodeIndex index : nodes) {
    all.push_back(nodes_[index].name);
  }
  return all;
}

std::string Inventory::names_of(const NodeSet& nodes) const {
  std::vector<std::string> sorted = names(nodes);
  std::ranges::sort(sorted, host_order);
  return compress_hosts(sorted);
}

NodeSet Inventory::matching(const Selector& selector) const {
  return selector.kind == Selector::Kind::anything ? known_ : trait_index().matching(selector);
}

const TraitIndex& Inventory::trait_index() const {
  if (!trait_index_) {
    trait_index_ = TraitIndex{};
    for (const NodeIndex index : known_) {
      trait_index_->add(index, nodes_[index].traits);
    }
  }
  return *trait_index_;
}

std::optional<Time> Inventory::booked_until(NodeIndex index, const Pass& pass) const {
  std::optional<Time> until;
  for (const std::size_t place : nodes_[index].windows) {
    if (const Window& window = windows_[place]; window.start <= now_ && std::ranges::count(pass.own, window.id) > 0) {
      until = std::max(until, std::optional{window.end});
    }
  }
  return until;
}

const Window* Inventory::window_in_the_way(NodeIndex index, Time start, Time end, const Pass& pass) const {
  for (const std::size_t place : nodes_[index].windows) {
    const Window& window = windows_[place];
    if (pass.only == window.id ? start < window.start : !window.is_of_amount() && keeps_out(window, start, end, pass)) {
      return &window;
    }
  }
  const std::optional<Window>& departure = nodes_[index].departure;
  return departure && departure->start < end ? &*departure : nullptr;
}

Unbooked Inventory::unbooked_among_windows(NodeIndex index, const NodeResources& available, Time start, Time end,
                                           const Pass& pass) const {
  if (const Window* window = window_in_the_way(index, start, end, pass)) {
    return {nullptr, window};
  }
  const Node& node = nodes_[index];
  const auto binds = [&](const BookedShare& share) { return keeps_out(windows_[share.window], start, end, pass); };
  const Resources all = available.resources();
  Unbooked left{&available};
  for (const BookedShare& share : node.booked | std::views::filter(binds)) {
    const Window& window = windows_[share.window];
    Resources booked;
    Resources unheld = node.idle.resources() - share.held_by_others;
    for (std::size_t at = 0; at < node.booked.size(); ++at) {
      const BookedShare& other = node.booked[at];
      if (binds(other) && are_at_once(window, windows_[other.window])) {
        booked += other.amount;
        unheld += at < share.held_within.size() ? least_of_each(share.held_within[at], other.amount) : Resources{};
      }
    }
    // `available` may be that of a later time, when others hold less.
    const Resources most{std::max(unheld.cpus, all.cpus), std::max(unheld.memory, all.memory),
                         std::max(unheld.gpus, all.gpus)};
    if (left.window == nullptr) {
      unbooked_ = available;
    }
    limit_amounts(unbooked_, most - booked);
    left = {&unbooked_, &window};
  }
  return left;
}

NodeIndex Inventory::index_of(const std::string& name) {
  const auto [entry, added] = indices_.try_emplace(name, static_cast<NodeIndex>(nodes_.size()));
  if (added) {
    nodes_.push_back({.name = name});
    note_windows(entry->second);
    free_resources_.emplace_back();
  }
  return entry->second;
}

void Inventory::describe(NodeIndex index) {
  Node& node = nodes_[index];
  const SiteNode declared = node.declared.value_or(SiteNode{});
  node.hardware = node.offer ? node.offer->hardware : declared.hardware.value_or(Hardware{});
  total_ -= node.in_total;
  node.in_total = node.hardware.cpus && (!node.offer || node.has_joined()) ? node.hardware.total() : Resources{};
  total_ += node.in_total;
  node.chunk = declared.chunk;
  node.unseen = node.declared && !node.offer && !declared.hardware;
  node.traits = traits_of(node);
  node.capacity = node.unseen ? unlimited_resources()
                              : NodeResources{.cpus = node.hardware.cpus,
                                              .memory = node.hardware.memory,
                                              .scratch = node.hardware.scratch,
                                              .cards = std::vector(node.hardware.gpus.size(), one_gpu)};
  if (node.hardware.has_unknown_gpus) {  // so that jobs which might fit wait, and are not refused
    node.capacity.cards.resize(std::max(node.capacity.cards.size(), plenty_of_cards), one_gpu);
  }
  node.capacity.counted = declared.resources;
  std::erase_if(node.capacity.counted, [&](const auto& own) { return shared_capacity_.counted.contains(own.first); });

  known_.put(index, node.known());
  compute_.put(index, node.capacity.cpus > Cpus{});
  unseen_.put(index, node.unseen);
  no_known_gpu_.put(index, node.hardware.has_unknown_gpus && node.hardware.gpus.empty());
  single_node_.put(index, declared.single_node);
  provided_.put(index, node.provided() != nullptr);
  borrowed_.put(index, node.offer && node.offer->is_borrowed());
  for (auto& entry : private_) {
    entry.second.erase(index);
  }
  if (node.offer && node.offer->only_user) {
    private_[*node.offer->only_user].insert(index);
  }
  trait_index_.reset();
  ++traits_version_;
  note_service(index);
}

void Inventory::note_service(NodeIndex index) {
  Node& node = nodes_[index];
  node.idle = node.working();
  if (node.offer) {
    for (const std::uint32_t card : node.offer->busy_cards) {
      if (card < node.idle.cards.size()) {
        node.idle.cards[card] = {};
      }
    }
  }
  node.departure.reset();
  if (const ProvidedNode* provided = node.provided(); provided != nullptr && provided->leaves_at) {
    node.departure = {.start = *provided->leaves_at, .end = never, .reason = "its time is up"};
  }
  available_.put(index, node.offer && node.offer->connected && node.offer->drained.empty());
  asleep_.put(index, node.has_joined() && node.offer->is_stopped() && node.offer->drained.empty() &&
                         node.provided()->presence != Presence::failing);
  ++service_changes_;
  note_free(index);
}

void Inventory::note_free(NodeIndex index) {
  Node& node = nodes_[index];
  node.free = node.idle;
  subtract(node.free, node.used);
  if (!node.free.cards.empty() && node.used_by_spare.cpus) {
    const Gpus whole = one_gpu * std::ranges::count(node.free.cards, one_gpu);
    node.free.without_spare = Resources{node.free.cpus, node.free.memory, whole} + node.used_by_spare;
  }
  free_resources_[index] = node.free_resources_of(node.free);
  const Cpus vacant = available_.contains(index) ? std::max(node.free.cpus, Cpus{}) : Cpus{};
  vacant_cpus_ += vacant - std::exchange(node.vacant_cpus, vacant);
  vacant_.put(index, vacant > Cpus{});
  update_free_cpu_index(index);
}

void Inventory::update_free_cpu_index(NodeIndex index) {
  Node& node = nodes_[index];
  if (const auto old = std::exchange(node.indexed, std::nullopt)) {
    free_cpu_index_.erase(*old);
  }
  if (node.vacant_cpus && node.capacity.cards.empty() && node.capacity.counted.empty()) {
    node.indexed = {node.capacity.memory, node.vacant_cpus, index};
    free_cpu_index_.insert(*node.indexed, {});
  }
  in_free_cpu_index_.put(index, node.indexed.has_value());
}

void Inventory::note_windows(NodeIndex index) {
  Node& node = nodes_[index];
  node.windows.clear();
  node.booked.clear();
  for (std::size_t place = 0; place < windows_.size(); ++place) {
    const Window& window = windows_[place];
    if (!window.covers(node.name)) {
      continue;
    }
    node.windows.push_back(place);
    if (window.is_of_amount()) {
      node.booked.push_back(
          {place, window.shares.at(std::ranges::find(window.nodes, node.name) - window.nodes.begin())});
    }
  }
  partly_booked_.put(index, !node.booked.empty());
}

void Inventory::note_shared_free() {
  shared_free_ = shared_capacity_;
  subtract(shared_free_, {.counted = shared_used_.counted});
}

void Inventory::add_usage(const Placement& placement, bool is_spare, bool taken) {
  const auto note = [&](NodeResources& used, const Allotment& allotment) {
    widen_for(used, allotment);
    if (taken) {
      used.give(allotment);
    } else {
      used.take(allotment);
    }
  };
  for (std::size_t i = 0; i < placement.nodes.size(); ++i) {
    note(nodes_[placement.nodes[i]].used, placement.allotments[i]);
    if (Resources& spare = nodes_[placement.nodes[i]].used_by_spare; is_spare) {
      spare = taken ? spare + placement.allotments[i].resources : spare - placement.allotments[i].resources;
    }
    note_free(placement.nodes[i]);
  }
  if (!placement.nodes.empty() && !placement.allotments.front().counted.empty()) {
    note(shared_used_, placement.allotments.front());
    note_shared_free();
  }
  ++usage_changes_;
}

}  // namespace allot::scheduling
