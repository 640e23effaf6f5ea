#include "master/scheduler/queue/regroup.h"

#include <vector>

namespace allot::scheduling {

void regroup(ActiveJobs& entries, ShapeTable& shapes, Backlog& backlog) {
  struct Move {
    ActiveJob* entry = nullptr;
    Shape* shape = nullptr;
    bool ready = false;
  };
  std::vector<Move> moves;
  const Backlog::Renumbering leaves = backlog.renumbering();
  for (auto& [id, entry] : entries) {
    Shape* shape = entry.group->shape;
    if (Eligibility eligibility =
            shapes.rules().eligibility_of(entry.account->principal->user, shape->eligibility.needs, id);
        eligibility != shape->eligibility) {
      shape = &shapes.intern(shape->demand, std::move(eligibility));
    }
    if (shape != entry.group->shape || leaves[entry.group->user_queue->leaf] != entry.account->leaf) {
      ++shape->groups;  // so that it stays meanwhile
      moves.push_back({&entry, shape, entry.ready});
      backlog.remove(entry);
    }
  }
  backlog.renumber(leaves);
  for (const auto& [entry, shape, ready] : moves) {
    backlog.assign(*entry, *shape);
    backlog.set_ready(*entry, ready);
    --shape->groups;
  }
}

}  // namespace allot::scheduling
