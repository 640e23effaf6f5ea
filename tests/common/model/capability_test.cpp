#include "common/model/capability.h"

#include <gmock/gmock.h>

#include "common/model/job.h"

namespace allot {
namespace {

TEST(Capabilities, NameWhatIsMissingEvenIfItIsOfALaterRelease) {
  const Capabilities needed =
      Capabilities{Capability::steps, Capability::signals} | Capabilities::from_bits(1ULL << 63U);
  const Capabilities offered{Capability::steps, Capability::notes};

  EXPECT_FALSE(offered.covers(needed));
  EXPECT_EQ(offered.missing(needed).names(), "signalling a job, capability 63 of a later release");
  EXPECT_TRUE(needed.covers(offered & needed));
}

TEST(Capabilities, AJobNeedsOnlyWhatItUses) {
  const auto with_part = [](const Part& part) { return needed_by({.demand = {.parts = {part}}}); };

  EXPECT_EQ(needed_by(JobRequest{}), Capabilities{});
  EXPECT_EQ(needed_by({.launch = {.notes = {Note{}}}}), Capabilities{Capability::notes});
  EXPECT_EQ(needed_by({.launch = {.warning = WarningSignal{}}}), Capabilities{Capability::warning_signal});
  EXPECT_EQ(needed_by({.launch = {.program = Program::allocation}}), Capabilities{Capability::steps});
  EXPECT_EQ(needed_by({.demand = {.parts = {Part{}, Part{}}}}), Capabilities{Capability::several_nodes});
  EXPECT_EQ(with_part({.tasks = 2}), Capabilities{Capability::several_nodes});
  EXPECT_EQ(with_part({.tasks = 2, .max_nodes = 1}), Capabilities{});
  EXPECT_EQ(with_part({.gpus = {500}}), Capabilities{Capability::gpu_fractions});
  EXPECT_EQ(with_part({.gpus = one_gpu * 2}), Capabilities{});
}

}  // namespace
}  // namespace allot
