#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "master/scheduler/policy/rules.h"

namespace allot::scheduling {

using ShapeIndex = std::uint32_t;
using ShapeSet = BitSet;

struct WaitReason {
  Obstacle obstacle = Obstacle::none;
  std::string reason;
};

// What jobs have in common that are interchangeable to the matchmaker, whoever owns them.
struct Shape {
  ShapeIndex index = 0;
  std::size_t hash = 0;  // the same for an equal shape that comes later
  Demand demand;
  Eligibility eligibility;
  std::uint32_t groups = 0;
  std::uint32_t ready_groups = 0;

  // Two caches, each for some version of the inventory.
  Resolution resolution;
  std::pair<std::uint64_t, Time> diagnosed_for;
  WaitReason wait_reason;
};

struct RankedShapes {
  std::int64_t rank = 0;
  ShapeSet shapes;
};

// One shape for each distinct request, and which of them are known not to fit.
class ShapeTable {
 public:
  ShapeTable(const Site& site, const Inventory& inventory) : rules_(site, inventory), inventory_(inventory) {}

  // A shape that no group uses may go at the next call.
  Shape& intern(const Demand& demand, Eligibility eligibility);
  // Small shapes are kept for a while in case they are asked for again. Large ones go here as soon as nothing uses
  // them.
  void drop_unused_large();
  const Resolution& resolve(Shape& shape) const;
  [[nodiscard]] bool is_resolved(const Shape& shape) const {
    return by_index_[shape.index].resolved_for == inventory_.traits_version();
  }
  // The same as its resolution's, without a look at the shape.
  [[nodiscard]] std::span<const Route> routes_of(ShapeIndex index) const {
    const Slot& slot = by_index_[index];
    return slot.resolved_for == inventory_.traits_version() ? slot.routes : resolve(*slot.shape).routes;
  }
  // Goes up when resolutions change.
  [[nodiscard]] std::uint64_t version() const { return inventory_.traits_version(); }
  [[nodiscard]] const Rules& rules() const { return rules_; }

  // After a change to the site's tiers or queues.
  void rank_again();
  // The shapes that have jobs ready, by the rank of their tier, from the highest.
  [[nodiscard]] std::vector<RankedShapes> ready_by_rank() const;
  [[nodiscard]] bool any_ready_above(std::int64_t rank) const;

  void add_ready_group(Shape& shape);
  void remove_ready_group(Shape& shape);
  [[nodiscard]] const ShapeSet& ready() const { return ready_; }

  // It is not tried again until something that it could use is freed.
  void note_no_fit(ShapeIndex shape) { unfitting_.insert(shape); }
  // After a restart: from now on, a node that is away is not taken to be on its way back.
  void end_reconnecting() {
    is_reconnecting_ = false;
    unfitting_for_ = 0;
  }
  [[nodiscard]] bool any_meets_cards() const { return meeting_cards_.intersects(ready_); }
  void note_freed(const Placement& placement);
  // Less is kept for free cards on these nodes than was. Returns whether some shape may fit after all.
  bool note_cards_taken(const NodeSet& nodes);
  // The shapes that have jobs ready and may fit. If some runs would yield, more may than what is free suggests.
  ShapeSet worth_trying(bool some_yield);

 private:
  struct Slot {
    Shape* shape = nullptr;
    std::uint64_t resolved_for = 0;
    std::span<const Route> routes;
  };

  void rank(const Shape& shape);
  void decide_room_for_cards(Shape& shape) const;
  void collect_unused();
  void free_index(ShapeIndex index);
  [[nodiscard]] std::shared_ptr<const NodeSet> shared_copy(const NodeSet& nodes) const;
  [[nodiscard]] bool has_slot_among(const NodeSet& nodes, const Need& need) const;

  Rules rules_;
  const Inventory& inventory_;
  std::unordered_multimap<std::size_t, std::unique_ptr<Shape>> by_hash_;
  mutable std::vector<Slot> by_index_;
  mutable std::vector<std::shared_ptr<const NodeSet>> recent_sets_;
  std::vector<ShapeIndex> unused_indices_;
  std::size_t collect_at_ = 0;
  std::vector<const Shape*> large_;

  std::map<std::int64_t, ShapeSet, std::greater<>> by_rank_;
  ShapeSet ready_;
  ShapeSet unfitting_;
  mutable ShapeSet meeting_cards_;
  bool is_reconnecting_ = true;
  std::uint64_t unfitting_for_ = 0;
  NodeSet freed_;
  bool counted_freed_ = false;
};

}  // namespace allot::scheduling
