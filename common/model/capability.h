#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>

// A program skips the fields and messages that it does not know. So master, worker and supervisor each state their
// capabilities, and nothing is sent where part of it would be skipped. That lets a cluster be upgraded node by node.
namespace allot {

struct JobRequest;
struct StepRequest;

// The numbers are bits on the wire and on disk: never change or reuse one.
enum class Capability {
  notes = 0,
  warning_signal = 1,
  steps = 2,  // and allocations, which run nothing else
  several_nodes = 3,
  gpu_fractions = 4,
  signals = 5,  // to a running job
  time_limit_changes = 6,
  step_resources = 7,  // and ranks in any order, and signals to one step
  whole_cores = 8,
  array_numbering = 9,
  part_patterns = 10,
  flexible_starts = 11,  // deadlines, delays and widening; only the master needs it
  tiers = 12,            // a node needs it to yield
  suspension = 13,
  owner_presence = 14,
  streams = 15,
  containers = 16,        // its node also needs a runtime
  apptainer_images = 17,  // and that must be Apptainer
  file_transfer = 18,
  webhooks = 19,  // only the master needs it
  sleep = 20,
};

// May hold bits that only a later build has names for.
class Capabilities {
 public:
  constexpr Capabilities() = default;
  constexpr Capabilities(std::initializer_list<Capability> members) {
    for (const Capability member : members) {
      bits_ |= std::uint64_t{1} << std::to_underlying(member);
    }
  }
  static constexpr Capabilities from_bits(std::uint64_t bits) {
    Capabilities set;
    set.bits_ = bits;
    return set;
  }

  [[nodiscard]] constexpr std::uint64_t bits() const { return bits_; }
  [[nodiscard]] constexpr bool empty() const { return bits_ == 0; }
  // Those of `needed` that this set lacks.
  [[nodiscard]] constexpr Capabilities missing(Capabilities needed) const { return from_bits(needed.bits_ & ~bits_); }
  [[nodiscard]] constexpr bool covers(Capabilities needed) const { return missing(needed).empty(); }
  // To follow "does not support": "warning signals, GPU fractions".
  [[nodiscard]] std::string names() const;

  auto operator<=>(const Capabilities&) const = default;
  constexpr Capabilities& operator|=(Capabilities other) { return *this = *this | other; }
  friend constexpr Capabilities operator|(Capabilities a, Capabilities b) { return from_bits(a.bits_ | b.bits_); }
  friend constexpr Capabilities operator&(Capabilities a, Capabilities b) { return from_bits(a.bits_ & b.bits_); }

 private:
  std::uint64_t bits_ = 0;
};

// What this build has.
inline constexpr Capabilities own_capabilities{
    Capability::notes,
    Capability::warning_signal,
    Capability::steps,
    Capability::several_nodes,
    Capability::gpu_fractions,
    Capability::signals,
    Capability::time_limit_changes,
    Capability::step_resources,
    Capability::whole_cores,
    Capability::array_numbering,
    Capability::part_patterns,
    Capability::flexible_starts,
    Capability::tiers,
    Capability::suspension,
    Capability::owner_presence,
    Capability::sleep,
    Capability::webhooks,
    Capability::file_transfer,
    Capability::containers,
    Capability::apptainer_images,
    Capability::streams,
};

// What each of the job's nodes must have, wherever it is placed.
Capabilities needed_by(const JobRequest& request);
Capabilities needed_by(const StepRequest& request);
// Its nodes' needs, and what the master alone acts on.
Capabilities needed_of_master_by(const JobRequest& request);

}  // namespace allot
