#include "master/etcd/poller.h"

#include <gmock/gmock.h>

namespace allot::etcd {
namespace {

using namespace std::chrono_literals;

class Polling : public testing::Test {
 protected:
  std::optional<Call> call_after(Duration span) { return poller.advance(orders, now += span); }
  Call next_call() { return call_after(*poller.wake_at() - now).value(); }
  bool answer(const Call& call, std::string failure = {}) {
    return poller.on_answer({.id = call.id, .failure = std::move(failure)}, now).has_value();
  }

  Time now{std::chrono::days{20'000}};
  replication::EtcdOrders orders{.failover = {.etcd = {"a", "b", "c"}}};
  Poller poller{"c1"};
};

TEST_F(Polling, CostsNothingWithoutMembers) {
  orders = {};
  EXPECT_FALSE(call_after(1h));
  EXPECT_FALSE(poller.wake_at());
}

TEST_F(Polling, StaysWithTheMemberThatAnswers) {
  EXPECT_EQ(call_after(0s)->member, "a");
  const Call second = next_call();
  EXPECT_EQ(second.member, "b");
  EXPECT_TRUE(answer(second));
  EXPECT_FALSE(call_after(Poller::interval - 1ms));
  EXPECT_EQ(next_call().member, "b");
}

TEST_F(Polling, TriesEachMemberAtOnceAndThenRests) {
  for (const std::string member : {"a", "b", "c"}) {
    const Call call = call_after(0s).value();
    EXPECT_EQ(call.member, member);
    EXPECT_FALSE(answer(call, member + " refuses"));
  }
  EXPECT_FALSE(call_after(0s));
  EXPECT_EQ(poller.outage(), "");
  for (const Time end = now + 4s; now < end;) {
    next_call();
  }
  EXPECT_EQ(poller.outage(), "a: a refuses; b: b refuses; c: c refuses");
  EXPECT_TRUE(answer(next_call()));
  EXPECT_EQ(poller.outage(), "");
}

TEST_F(Polling, ASlowAnswerCountsUnlessALaterOneHasCome) {
  const Call first = call_after(0s).value();
  const Call second = next_call();
  const Call third = next_call();
  EXPECT_TRUE(answer(second));
  EXPECT_FALSE(answer(first));
  now += longest_call + 1ms;
  EXPECT_FALSE(answer(third));
}

TEST_F(Polling, ANewSwapIsTriedAtOnceAndAgainIfItsAnswerIsLost) {
  answer(call_after(0s).value());
  orders.swap = {.expected = Term{1, 2, true}, .desired = {2, 3, false}};
  EXPECT_EQ(call_after(0s)->desired, orders.swap->desired);
  EXPECT_FALSE(call_after(0s));
  EXPECT_EQ(next_call().expected, orders.swap->expected);
}

TEST_F(Polling, AnAnswerOfTheFormerEtcdIsDropped) {
  const Call former = call_after(0s).value();
  orders.failover.etcd = {"x"};
  EXPECT_EQ(call_after(0s)->member, "x");
  EXPECT_FALSE(answer(former));
}

}  // namespace
}  // namespace allot::etcd
