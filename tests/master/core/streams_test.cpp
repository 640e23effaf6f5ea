#include <gmock/gmock.h>

#include "tests/common/results.h"
#include "tests/master/core/rig.h"

namespace allot {
namespace {

using testing::IsEmpty;

// amy's job runs on n1.
class StreamsOfAJob : public testing::Test {
 protected:
  [[nodiscard]] api::OpenStream opening(api::Service service) const {
    return {.task = job, .service = std::move(service)};
  }

  Rig rig;
  Rig::Worker& n1 = rig.add_node("n1");
  JobId job = rig.submit(plain_job());
};

TEST_F(StreamsOfAJob, BothEndsGetTheSamePassAndNoOtherStreamDoes) {
  const api::StreamPass first = must(rig.ask(amy, opening({api::ConnectToJob{.port = 8888}})));
  const api::StreamPass second = must(rig.ask(amy, opening({api::ReadOutput{}})));
  const std::vector<link::Serve> orders = n1.take<link::Serve>();
  ASSERT_EQ(orders.size(), 2);
  EXPECT_EQ(orders[0].job.owner.uid, amy);
  EXPECT_EQ(orders[0].pass.value_or(second).ticket, first.ticket);
  EXPECT_EQ(orders[0].pass.value_or(second).key, first.key);
  EXPECT_NE(first.ticket, second.ticket);
  EXPECT_NE(first.key, second.key);
}

TEST_F(StreamsOfAJob, NeitherAnotherUserNorRootGetsIn) {
  for (const Uid stranger : {bob, root_uid}) {
    for (const api::Service& service : std::vector<api::Service>{{api::ConnectToJob{.port = 22}},
                                                                 {api::ReadOutput{}},
                                                                 {api::ExchangeFiles{}},
                                                                 {api::FetchKept{}},
                                                                 {api::PlaceFile{}}}) {
      const auto pass = rig.ask(stranger, opening(service));
      EXPECT_TRUE(!pass && pass.error().fault == Fault::denied) << service.body.index();
    }
  }
  EXPECT_THAT(n1.take<link::Serve>(), IsEmpty());
}

TEST_F(StreamsOfAJob, OnlyItsOwnNodesExchangeItsFiles) {
  Rig::Worker& other = rig.add_node("n2");
  const api::Response response = rig.request_via(other, amy, {.body = opening({api::ExchangeFiles{}})});
  EXPECT_EQ(std::get<Error>(response.body).fault, Fault::denied);
  EXPECT_THAT(rig.ask(amy, opening({api::ReleaseFiles{}})), IsRefusedWith("only the master"));
  EXPECT_THAT(rig.ask(amy, api::OpenStream{.task = job, .node = "n2"}), IsRefusedWith("no part on n2"));
}

TEST_F(StreamsOfAJob, OutputOutlastsTheJobAndConnectionsDoNot) {
  const JobId waiting = rig.submit(plain_job());
  EXPECT_THAT(rig.ask(amy, api::OpenStream{.task = waiting}), IsRefusedWith("has not started"));
  rig.send(n1, rig.exit_of(job, 0));
  EXPECT_THAT(rig.ask(amy, opening({api::ReadOutput{}})), IsAccepted());
  EXPECT_THAT(rig.ask(amy, opening({api::ConnectToJob{.port = 8888}})), IsRefusedWith("finished"));
}

TEST_F(StreamsOfAJob, ANodeThatIsAwayOrOlderIsNamed) {
  rig.disconnect(n1);
  const auto pass = rig.ask(amy, opening({api::ReadOutput{}}));
  EXPECT_THAT(pass, IsRefusedWith("n1 is not connected"));
  EXPECT_TRUE(!pass && pass.error().fault == Fault::unavailable);
  rig.connect(n1,
              {.hardware = {.cpus = Cpus{4}, .capabilities = {Capability::steps}}, .running = {{job, first_attempt}}});
  EXPECT_THAT(rig.ask(amy, opening({api::ReadOutput{}})), IsRefusedWith("does not support streams"));
}

}  // namespace
}  // namespace allot
