#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "common/steps/messages.h"

namespace allot::pmi {

// This node's ranks in their MPI world, whichever protocol they speak: their fences, and the ways in which one of
// them can leave the others waiting for ever. No I/O.
class MpiGroup {
 public:
  using Tell = std::function<void(const steps::Up&)>;
  using Gathering = std::function<void(std::string all)>;

  MpiGroup(steps::World world, Tell tell) : world_(std::move(world)), tell_(std::move(tell)) {}

  [[nodiscard]] const steps::World& world() const { return world_; }

  void join(std::uint32_t rank);
  void leave(std::uint32_t rank);
  void abort(std::uint32_t rank, std::int32_t code);
  void fail(Outcome why);
  // `then` gets the bytes of every node, joined.
  void fence(std::string bytes, Gathering then);

  void on(const steps::Gathered& gathered);
  void on(const steps::Exited& exited);

 private:
  struct Fence {
    std::string bytes;
    Gathering then;
  };

  void check_unfinalized();

  steps::World world_;
  Tell tell_;
  std::deque<Fence> fences_;  // the first is under way
  std::string gathered_;
  std::set<std::uint32_t> joined_;
  std::set<std::uint32_t> left_;
  std::map<std::uint32_t, Outcome> unfinalized_;
  bool failed_ = false;
};

}  // namespace allot::pmi
