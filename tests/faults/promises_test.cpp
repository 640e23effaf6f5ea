// The master's and the workers' real cores under lost, repeated and late messages, and crashes at any step.
// ALLOT_SEEDS sets how many seeds run. ALLOT_SEED runs that one alone, and tells its story.

#include <unistd.h>

#include <csignal>
#include <memory>

#include <gtest/gtest.h>

#include "common/system/host.h"
#include "common/text/units.h"
#include "master/store/store.h"
#include "tests/faults/simulation/simulation.h"
#include "tests/support/temporary_directory.h"

namespace allot::faults {
namespace {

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
void simulate_seeds(std::uint32_t count) {
  for (const int signal : {SIGABRT, SIGSEGV}) {
    std::ignore = std::signal(signal, tell_how_to_replay);
  }
  const auto only = number_in("ALLOT_SEED");
  const auto& test = *testing::UnitTest::GetInstance()->current_test_info();
  for (std::uint32_t seed = only.value_or(0); seed < (only ? *only + 1 : count); ++seed) {
    how_to_replay = fmt::format("seed {0} failed; replay it with: ALLOT_SEED={0} {1} --gtest_filter={2}.{3}\n", seed,
                                program_invocation_name, test.test_suite_name(), test.name());
    KindOfDisk disk;
    ASSERT_NO_THROW(simulate(seed, disk, only.has_value())) << how_to_replay;
  }
}

TEST(Promises, HoldThroughLossAndCrashes) { simulate_seeds<MemoryDisk>(number_in("ALLOT_SEEDS").value_or(300)); }

TEST(Promises, HoldOnTheRealStore) { simulate_seeds<RocksDisk>(4); }

}  // namespace
}  // namespace allot::faults
