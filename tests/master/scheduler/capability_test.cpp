#include "tests/master/scheduler/test_cluster.h"

namespace allot::test {
namespace {

JobBuilder job_with_a_warning() {
  return job("amy").cpus(8).time(1h).with([](JobBuilder& builder) { builder.request.launch.warning = {10, 1min}; });
}

void downgrade(NodeOffer& node) { node.hardware.capabilities = {Capability::steps}; }

TEST(Capabilities, AJobWaitsForANodeThatUnderstandsAllOfIt) {
  TestCluster cluster{nodes("n[1-2]", 8)};
  cluster.update("n1", downgrade);
  EXPECT_THAT(cluster[cluster.submit(job_with_a_warning())], RunsOn("n2"));
  const auto second = cluster.submit(job_with_a_warning());
  EXPECT_THAT(cluster.why(second).details, Contains(HasSubstr("running an allot too old for warning signals (n1)")));

  const auto plain = cluster.submit(job("amy").cpus(8));
  EXPECT_THAT(cluster[plain], RunsOn("n1"));
  cluster.finish(plain);
  EXPECT_THAT(cluster[second], WaitsFor(Obstacle::resources));
  cluster.update("n1", [](NodeOffer& node) { node.hardware.capabilities = own_capabilities; });
  EXPECT_THAT(cluster[second], RunsOn("n1"));
}

TEST(Capabilities, AJobThatNoNodeUnderstandsIsRefused) {
  TestCluster cluster{nodes("n1", 8)};
  cluster.update("n1", downgrade);
  EXPECT_EQ(cluster.refusal(job_with_a_warning()),
            "the allot on n1 does not support warning signals; ask an admin to upgrade it");
}

}  // namespace
}  // namespace allot::test
