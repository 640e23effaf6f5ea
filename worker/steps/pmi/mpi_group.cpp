#include "worker/steps/pmi/mpi_group.h"

#include <utility>

#include "common/steps/ranks.h"

namespace allot::pmi {

void MpiGroup::join(std::uint32_t rank) {
  joined_.insert(rank);
  left_.erase(rank);
  check_unfinalized();
}

void MpiGroup::leave(std::uint32_t rank) { left_.insert(rank); }

void MpiGroup::abort(std::uint32_t rank, std::int32_t code) {
  fail({.exit_code = code & 0xff, .detail = fmt::format("task {} aborted MPI with code {}", rank, code)});
}

void MpiGroup::fail(Outcome why) {
  if (!std::exchange(failed_, true)) {
    tell_({steps::Abort{std::move(why)}});
  }
}

void MpiGroup::fence(std::string bytes, Gathering then) {
  fences_.push_back({std::move(bytes), std::move(then)});
  if (fences_.size() == 1) {
    tell_({steps::Contribution{std::move(fences_.front().bytes)}});
  }
}

void MpiGroup::on(const steps::Gathered& gathered) {
  gathered_ += gathered.bytes;
  if (!gathered.last || fences_.empty()) {
    return;
  }
  const Gathering then = std::move(fences_.front().then);
  fences_.pop_front();
  if (!fences_.empty()) {
    tell_({steps::Contribution{std::move(fences_.front().bytes)}});
  }
  then(std::exchange(gathered_, {}));
}

void MpiGroup::on(const steps::Exited& exited) {
  if (!left_.contains(exited.rank)) {
    unfinalized_[exited.rank] = exited.outcome;
    check_unfinalized();
  }
}

void MpiGroup::check_unfinalized() {
  if (joined_.empty() || unfinalized_.empty() || steps::task_count(world_.layout) == 1) {
    return;
  }
  const auto& [rank, outcome] = *unfinalized_.begin();
  Outcome why = outcome.succeeded() ? Outcome{.exit_code = 1} : outcome;
  why.detail = fmt::format("task {} ended without {}, and the others would wait for it for ever", rank,
                           joined_.contains(rank) ? "MPI_Finalize" : "MPI_Init");
  fail(std::move(why));
}

}  // namespace allot::pmi
