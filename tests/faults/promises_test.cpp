// The master's and the workers' real cores under lost, repeated and late messages, and crashes at any step.
// ALLOT_SEEDS sets how many seeds run. ALLOT_SEED runs that one alone, and prints its trace.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <memory>
#include <span>

#include <gmock/gmock.h>

#include "common/system/host.h"
#include "common/text/units.h"
#include "master/store/store.h"
#include "tests/faults/simulation/simulation.h"
#include "tests/support/temporary_directory.h"

namespace allot::faults {
namespace {

constexpr std::uint32_t usual_seeds = 300;

// Each must come up, or a check that waits for it would pass without having run.
constexpr auto cases_to_cover = std::to_array<std::string_view>({
    // Steps
    "allocation attended again",
    "allocation cancelled without its client",
    "allocation finished by its client",
    "exclusive steps side by side",
    "step bytes at a client",
    "step bytes at a node",
    "step closed after its client left",
    "step closed after its client vanished",
    "step ended with its run",
    "step on several nodes",
    "step resumed at a worker",
    "step resumed at the master",
    // Overflow
    "overflow at its limit",
    "overflow command failed",
    "overflow command hung",
    "overflow command not run",
    "overflow name used again",
    "overflow worker came too late",
    "overflow worker dismissed",
    "overflow worker killed outright",
    "overflow worker out of time",
    "run on an overflow worker",
    "run requeued from an overflow worker",
    // Retention
    "crash in the middle of pruning",
    "job pruned",
    "old job kept for a dependent",
    "usage checked after pruning",
    // Restores
    "backup in several pieces",
    "backup interrupted",
    "id given after a restore",
    "restore with the later store lost",
    "restored again",
    "run goes on across a restore",
    "run missed by the backup is stopped",
    "run repeated after a restore",
    "step resumed after a restore",
    // Tiers
    "spare run yields",
    "spare run suspended",
    "run suspended by hand",
    "run yields to a booking",
    "run starts in a booking",
    "run starts beside a booked amount",
    // Silence
    "attempts overlap with consent",
    "fence failed",
    "node fenced",
    "stranded run cancelled by its owner",
    "stranded run requeued by its owner",
});

// Besides any of those above.
constexpr auto cases_with_a_standby = std::to_array<std::string_view>({
    "answer to a swap lost",
    "both hosts race for etcd",
    "crash in the middle of a copy",
    "deposed master hears nothing of it",
    "deposed master takes a turn",
    "etcd wiped",
    "first copy made",
    "former master gets a new copy",
    "former master wiped",
    "master steps down after a takeover",
    "promotion by hand",
    "promotion of a copy that is behind refused",
    "standby removed",
    "standby wiped",
    "takeover from a dead master",
    "takeover from a master that is cut off",
    "takeover from a paused master",
    "takeover with a turn that was never acknowledged",
    "takeover without a turn that was never acknowledged",
});

class RocksDisk final : public Disk {
 public:
  Tables& tables() override {
    store_ = Store::open(directory_ / "store").value();
    return *store_;
  }
  void commit() override { store_->commit(); }
  void crash() override { store_.reset(); }

 private:
  TemporaryDirectory directory_;
  std::unique_ptr<Store> store_;
};

std::optional<std::uint32_t> number_in(const char* variable) {
  const auto text = environment_variable(variable);
  return text ? std::optional{parse_count(*text).value()} : std::nullopt;
}

// A broken invariant aborts, and the seed must be told then too.
std::string how_to_replay;
void tell_how_to_replay(int signal) {
  std::ignore = ::write(STDERR_FILENO, how_to_replay.data(), how_to_replay.size());
  std::ignore = std::signal(signal, SIG_DFL);
  std::ignore = std::raise(signal);
}

template <class KindOfDisk>
void simulate_seeds(std::uint32_t count, Masters masters, Coverage& coverage) {
  for (const int signal : {SIGABRT, SIGSEGV}) {
    std::ignore = std::signal(signal, tell_how_to_replay);
  }
  const auto only = number_in("ALLOT_SEED");
  const auto& test = *testing::UnitTest::GetInstance()->current_test_info();
  for (std::uint32_t seed = only.value_or(0); seed < (only ? *only + 1 : count); ++seed) {
    how_to_replay = fmt::format("seed {0} failed; replay it with: ALLOT_SEED={0} {1} --gtest_filter={2}.{3}\n", seed,
                                program_invocation_name, test.test_suite_name(), test.name());
    KindOfDisk disk;
    ASSERT_NO_THROW(simulate(seed, masters, disk, coverage, only.has_value())) << how_to_replay;
  }
}

void simulate_and_cover(Masters masters, std::span<const std::string_view> wanted_cases) {
  const std::uint32_t seeds = number_in("ALLOT_SEEDS").value_or(usual_seeds);
  Coverage coverage;
  ASSERT_NO_FATAL_FAILURE(simulate_seeds<MemoryDisk>(seeds, masters, coverage));
  for (const auto& [covered, count] : coverage) {
    fmt::print("{:8} {}\n", count, covered);
    EXPECT_GT(std::ranges::count(cases_to_cover, covered) + std::ranges::count(wanted_cases, covered), 0)
        << "this case is not listed: " << covered;
  }
  if (seeds >= usual_seeds && !number_in("ALLOT_SEED")) {
    for (const std::string_view wanted : wanted_cases) {
      EXPECT_GT(coverage[wanted], 0) << "no seed had this case: " << wanted;
    }
  }
}

TEST(Promises, HoldThroughLossAndCrashes) { simulate_and_cover(Masters::one, cases_to_cover); }

TEST(Promises, HoldThroughFailovers) { simulate_and_cover(Masters::two, cases_with_a_standby); }

TEST(Promises, HoldOnTheRealStore) {
  Coverage coverage;
  simulate_seeds<RocksDisk>(4, Masters::one, coverage);
}

}  // namespace
}  // namespace allot::faults
