#include "master/scheduler/queue/regroup.h"

#include <vector>

namespace allot::scheduling {

void regroup(Entries& entries, ShapeTable& shapes, Backlog& backlog) {
  struct Move {
    Entry* entry = nullptr;
    Shape* shape = nullptr;
    bool ready = false;
  };
  std::vector<Move> moves;
  const Backlog::Renumbering leaves = backlog.renumbering();
  for (auto& [id, entry] : entries) {
    Shape* shape = entry.lane->shape;
    if (Standing standing = shapes.rules().standing_of(entry.account->person->user, id); standing != shape->standing) {
      shape = &shapes.intern(shape->demand, std::move(standing));
    }
    if (shape != entry.lane->shape || leaves[entry.lane->contender->leaf] != entry.account->leaf) {
      ++shape->lanes;  // so that it stays meanwhile
      moves.push_back({&entry, shape, entry.ready});
      backlog.remove(entry);
    }
  }
  backlog.renumber(leaves);
  for (const auto& [entry, shape, ready] : moves) {
    backlog.assign(*entry, *shape);
    backlog.set_ready(*entry, ready);
    --shape->lanes;
  }
}

}  // namespace allot::scheduling
