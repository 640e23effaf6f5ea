#include "tests/master/core/rig.h"

namespace allot {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

StandbyView standby_in(std::uint64_t epoch, CopyState state = CopyState::in_sync) {
  return {.host = "spare",
          .endpoint = "tcp://spare:7118",
          .master_endpoint = "tcp://10.0.0.2:7118",
          .state = state,
          .term = {.epoch = epoch}};
}

std::vector<std::string> mail_after(Rig& rig, Duration span) {
  rig.finish_turn();
  rig.pass(span);
  std::vector<std::string> messages;
  while (!rig.deliveries.empty()) {
    messages.push_back(rig.answer_delivery("").message);
  }
  return messages;
}

TEST(MasterPair, WorkersAndTokensLearnOfBothMasters) {
  Rig rig;
  Rig::Worker& node = rig.add_node("n1");
  rig.host.its_standby = standby_in(2);
  rig.finish_turn();
  EXPECT_THAT(node.take<link::Settings>().at(0).masters, ElementsAre("tcp://10.0.0.2:7118", "tcp://spare:7118"));

  const Token token = Token::parse(rig.ask(root_uid, api::IssueToken{})->token).value();
  EXPECT_EQ(token.endpoint, "tcp://head:7118");
  EXPECT_EQ(token.other_endpoint, "tcp://spare:7118");

  rig.host.its_standby->term.generation = 1;
  rig.finish_turn();
  EXPECT_THAT(node.take<link::Heartbeat>(), SizeIs(1));
}

TEST(MasterPair, AdminsHearOnceOfALongAbsenceAndOfItsEnd) {
  Rig rig;
  rig.host.its_standby = standby_in(2, CopyState::away);
  EXPECT_THAT(mail_after(rig, 5s), IsEmpty());
  rig.host.its_standby = standby_in(2);
  EXPECT_THAT(mail_after(rig, 1min), IsEmpty());

  rig.host.its_standby = standby_in(2, CopyState::away);
  EXPECT_THAT(mail_after(rig, 11s), ElementsAre(HasSubstr("The standby spare is away")));
  rig.restart();
  EXPECT_THAT(mail_after(rig, 1h), IsEmpty());
  rig.host.its_standby = standby_in(2);
  EXPECT_THAT(mail_after(rig, 1s), ElementsAre(HasSubstr("The standby spare is in sync")));
}

TEST(MasterPair, AdminsHearOfACopyThatStaysBehindAndOfASilentEtcd) {
  Rig rig;
  rig.host.its_standby = standby_in(2, CopyState::catching_up);
  rig.host.its_standby->automatic = true;
  EXPECT_THAT(mail_after(rig, 11s), ElementsAre(HasSubstr("is behind"), HasSubstr("etcd does not answer")));
}

TEST(MasterPair, ATakeoverIsToldOnceAndMovesTheDashboardOffTheOtherHostsAddress) {
  Rig rig;
  ASSERT_TRUE(rig.ask(root_uid, api::OpenDashboard{.listen = "10.0.0.1:7119"}));
  rig.host.its_standby = standby_in(2);
  rig.finish_turn();
  rig.restart();
  EXPECT_FALSE(rig.ask(amy, api::ListNodes{})->pair->took_over);

  rig.host.its_standby = standby_in(3, CopyState::away);
  rig.restart();
  EXPECT_THAT(mail_after(rig, 1min), ElementsAre(HasSubstr("head has taken over")));
  EXPECT_EQ(rig.ask(amy, api::OpenDashboard{})->address, "10.0.0.2:7119");
  rig.restart();
  EXPECT_EQ(rig.ask(amy, api::ListNodes{})->pair->takeovers, 1);
}

}  // namespace
}  // namespace allot
