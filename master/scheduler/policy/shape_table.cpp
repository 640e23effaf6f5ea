#include "master/scheduler/policy/shape_table.h"

#include <algorithm>
#include <functional>

#include "common/model/footprint.h"

namespace allot::scheduling {
namespace {

// Shapes outlive their jobs for a while, since the next submission is likely to be the same again.
constexpr std::size_t unused_shapes_kept = 1024;
constexpr std::size_t bytes_of_a_large_shape = 4096;
constexpr std::size_t recent_sets_kept = 64;

class Hasher {
 public:
  void add(std::uint64_t value) { hash_ = std::rotl(hash_ ^ value, 23) * 0x9e3779b97f4a7c15; }
  void add(const std::string& text) { add(text.empty() ? 0 : std::hash<std::string>{}(text)); }
  void add(const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      add(text);
    }
  }
  [[nodiscard]] std::size_t hash() const { return hash_; }

 private:
  std::uint64_t hash_ = 1;
};

// Over the fields that can take many values. Equality settles the rest.
std::size_t hash_of(const Demand& demand, const Eligibility& eligibility) {
  Hasher hasher;
  for (const Part& part : demand.parts) {
    for (const std::int64_t number :
         {std::int64_t{part.tasks}, part.cpus_per_task.value, part.memory.value_or(Megabytes{}).value, part.gpus.value,
          part.scratch.value, std::int64_t{part.min_nodes.value_or(0)}, std::int64_t{part.max_nodes.value_or(0)},
          std::int64_t{part.tasks_per_node.value_or(0)}}) {
      hasher.add(number);
    }
    hasher.add(part.selector);
    hasher.add(part.gpu_model);
    hasher.add(part.required_nodes);
    hasher.add(part.excluded_nodes);
    hasher.add(part.one_feature_of);
  }
  hasher.add(demand.time_limit.value_or(Duration{}).count());
  hasher.add(demand.queues);
  hasher.add(demand.modules);
  hasher.add(demand.tier);
  hasher.add(demand.booking);
  for (const auto& [name, amount] : demand.counted) {
    hasher.add(name);
    hasher.add(amount);
  }
  hasher.add(std::to_underlying(eligibility.node_owner.value_or(Uid{})));
  return hasher.hash();
}

// Of whichever resource it needs most of.
double fraction_filled_by(const Route& route, const Inventory& inventory) {
  Resources all;
  for (const NodeIndex node : route.need.nodes) {
    all += inventory[node].in_total;
  }
  double most = 0;
  const auto weigh = [&](std::int64_t part, std::int64_t whole) {
    most = std::max(most, whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0);
  };
  weigh(route.size.cpus.value, all.cpus.value);
  weigh(route.size.memory.value, all.memory.value);
  weigh(route.size.gpus.value, all.gpus.value);
  for (const auto& [name, amount] : route.need.shared) {
    weigh(amount, count_of(inventory.shared_capacity().counted, name));
  }
  return std::min(most, 1.0);
}

}  // namespace

Shape& ShapeTable::intern(const Demand& demand, Eligibility eligibility) {
  const std::size_t hash = hash_of(demand, eligibility);
  for (auto [entry, end] = by_hash_.equal_range(hash); entry != end; ++entry) {
    if (entry->second->demand == demand && entry->second->eligibility == eligibility) {
      return *entry->second;
    }
  }
  auto shape = std::make_unique<Shape>(Shape{.hash = hash, .demand = demand, .eligibility = std::move(eligibility)});
  if (by_hash_.size() >= collect_at_) {
    collect_unused();
  }
  if (unused_indices_.empty()) {
    unused_indices_.push_back(static_cast<ShapeIndex>(by_index_.size()));
    by_index_.emplace_back();
  }
  shape->index = unused_indices_.back();
  unused_indices_.pop_back();
  by_index_[shape->index] = {shape.get()};
  rank(*shape);
  if (footprint_of(demand) >= bytes_of_a_large_shape) {
    large_.push_back(shape.get());
  }
  return *by_hash_.emplace(hash, std::move(shape))->second;
}

void ShapeTable::drop_unused_large() {
  std::erase_if(large_, [this](const Shape* large) {
    if (large->groups > 0) {
      return false;
    }
    free_index(large->index);
    const auto alike = by_hash_.equal_range(large->hash);
    by_hash_.erase(
        std::find_if(alike.first, alike.second, [&](const auto& entry) { return entry.second.get() == large; }));
    return true;
  });
}

const Resolution& ShapeTable::resolve(Shape& shape) const {
  if (Slot& slot = by_index_[shape.index]; slot.resolved_for != inventory_.traits_version()) {
    shape.resolution = rules_.resolve(shape.demand, shape.eligibility);
    for (Route& route : shape.resolution.routes) {
      route.need.summary = summary_of(route.need, shared_copy(route.need.nodes));
      route.fills = fraction_filled_by(route, inventory_);
      for (PartNeed& part : route.need.parts) {
        part.part.excluded_nodes = std::vector<std::string>{};  // its set of nodes says as much, in a bit each
      }
    }
    meeting_cards_.put(shape.index, std::ranges::any_of(shape.resolution.routes, &Route::meets_cards));
    decide_room_for_cards(shape);
    slot = {&shape, inventory_.traits_version(), shape.resolution.routes};
  }
  return shape.resolution;
}

// One that would then fit on no node in service, or only on those that are closed for days, is let off.
void ShapeTable::decide_room_for_cards(Shape& shape) const {
  for (Route& route : shape.resolution.routes) {
    if (!route.meets_cards) {
      continue;
    }
    const auto set_to = [&](bool leaves_room) {
      route.need.summary.minimum.leaves_room = leaves_room;
      for (PartNeed& part : route.need.parts) {
        part.leaves_room = part.minimum.leaves_room = leaves_room;
      }
    };
    set_to(true);
    NodeSet nodes = is_reconnecting_ ? inventory_.compute() - inventory_.unseen() : inventory_.available_or_asleep();
    const Time now = inventory_.now();
    for (const NodeIndex node : inventory_.windows().empty() ? NodeSet{} : nodes) {
      const Window* window = inventory_.window_in_the_way(node, now, now + Duration{1}, route.need.pass);
      nodes.put(node, window == nullptr || window->end < now + std::chrono::days{1});
    }
    set_to(place_on_empty(route.need, nodes - inventory_.borrowed(), inventory_).has_value());
  }
}

void ShapeTable::rank(const Shape& shape) {
  const SiteTier* tier = rules_.tier_of(shape.demand);
  by_rank_[tier == nullptr ? 0 : tier->rank].insert(shape.index);
}

void ShapeTable::rank_again() {
  by_rank_.clear();
  for (const auto& [hash, shape] : by_hash_) {
    rank(*shape);
  }
}

std::vector<RankedShapes> ShapeTable::ready_by_rank() const {
  std::vector<RankedShapes> ranks;
  for (const auto& [rank, shapes] : by_rank_) {
    if (shapes.intersects(ready_)) {
      ranks.push_back({rank, shapes & ready_});
    }
  }
  return ranks;
}

bool ShapeTable::any_ready_above(std::int64_t rank) const {
  return std::any_of(by_rank_.begin(), by_rank_.lower_bound(rank),
                     [&](const auto& above) { return above.second.intersects(ready_); });
}

void ShapeTable::add_ready_group(Shape& shape) {
  ++shape.ready_groups;
  ready_.insert(shape.index);
}

void ShapeTable::remove_ready_group(Shape& shape) {
  if (--shape.ready_groups == 0) {
    ready_.erase(shape.index);
    unfitting_.erase(shape.index);
  }
}

void ShapeTable::note_freed(const Placement& placement) {
  for (const NodeIndex node : placement.nodes) {
    freed_.insert(node);
  }
  counted_freed_ = counted_freed_ || (!placement.allotments.empty() && !placement.allotments.front().counted.empty());
}

bool ShapeTable::note_cards_taken(const NodeSet& nodes) {
  const auto gains = [&](const Route& route) { return has_slot_among(nodes, route.need); };
  bool any = false;
  for (const ShapeIndex index : ready_& meeting_cards_) {
    if (std::ranges::any_of(routes_of(index), gains)) {
      unfitting_.erase(index);
      any = true;
    }
  }
  return any;
}

ShapeSet ShapeTable::worth_trying(bool some_yield) {
  if (std::exchange(unfitting_for_, inventory_.service_version()) != inventory_.service_version()) {
    unfitting_.clear();
    for (const ShapeIndex index : meeting_cards_) {
      if (Shape& shape = *by_index_[index].shape; is_resolved(shape)) {
        decide_room_for_cards(shape);
      }
    }
  }
  freed_ &= some_yield ? inventory_.available() : inventory_.vacant();
  if (counted_freed_ || !freed_.empty()) {
    for (const ShapeIndex index : unfitting_) {
      const auto gains = [&](const Route& route) {
        return has_slot_among(freed_, route.need) || (counted_freed_ && !route.need.shared.empty()) ||
               (some_yield && !route.is_spare && route.need.nodes.intersects(freed_));
      };
      if (std::ranges::any_of(routes_of(index), gains)) {
        unfitting_.erase(index);
      }
    }
  }
  freed_.clear();
  counted_freed_ = false;
  return ready_ - unfitting_;
}

void ShapeTable::free_index(ShapeIndex index) {
  unused_indices_.push_back(index);
  meeting_cards_.erase(index);
  unfitting_.erase(index);
  for (auto& [rank, shapes] : by_rank_) {
    shapes.erase(index);
  }
}

void ShapeTable::collect_unused() {
  drop_unused_large();
  std::erase_if(by_hash_, [&](const auto& entry) {
    const Shape& shape = *entry.second;
    if (shape.groups == 0) {
      free_index(shape.index);
    }
    return shape.groups == 0;
  });
  collect_at_ = 2 * by_hash_.size() + unused_shapes_kept;
}

std::shared_ptr<const NodeSet> ShapeTable::shared_copy(const NodeSet& nodes) const {
  const auto same = std::ranges::find_if(recent_sets_, [&](const auto& recent) { return *recent == nodes; });
  if (same != recent_sets_.end()) {
    return *same;
  }
  if (recent_sets_.size() == recent_sets_kept) {
    recent_sets_.clear();
  }
  return recent_sets_.emplace_back(std::make_shared<const NodeSet>(nodes));
}

bool ShapeTable::has_slot_among(const NodeSet& nodes, const Need& need) const {
  const NeedSummary& summary = need.summary;
  for (const NodeIndex index : nodes) {
    const Node& node = inventory_[index];
    const auto has_slot = [&](const PartNeed& part) {
      return part.nodes.contains(index) && task_slots(part, node, node.free) > 0;
    };
    if (summary.nodes->contains(index) &&
        (summary.plain ? has_free_slot(summary.minimum, node) : std::ranges::any_of(need.parts, has_slot))) {
      return true;
    }
  }
  return false;
}

}  // namespace allot::scheduling
