#include "tests/master/core/rig.h"

namespace allot {
namespace {

using namespace std::chrono_literals;

constexpr ConnectionId doctors_line{7};

api::Request examine(std::size_t logins = 1) {
  return {.body = checkup::Examine{{.logins = {logins, {"amy", amy}}, .directory = "/home/amy"}}};
}

void answer_probe(Rig& rig, Rig::Worker& node, Time clock) {
  rig.send(node, checkup::Probed{.id = node.take<checkup::Probe>().at(0).id, .clock = clock});
}

const checkup::Examination& examination_in(Rig& rig) {
  return std::get<checkup::Examination>(rig.last_response.at(doctors_line).body);
}

TEST(Checkup, ASlowAnswerIsNotTakenForAWrongClock) {
  Rig rig;
  auto& slow = rig.add_node("n1");
  auto& ahead = rig.add_node("n2");
  const Time asked = rig.now;
  rig.request(amy, examine(), doctors_line);
  rig.pass(5s);
  answer_probe(rig, slow, asked + 1s);
  answer_probe(rig, ahead, asked + 65s);

  EXPECT_EQ(examination_in(rig).nodes.at(0).clock_lead, 0s);
  EXPECT_EQ(examination_in(rig).nodes.at(1).clock_lead, 60s);
}

TEST(Checkup, ASilentNodeDelaysTheReplyOnlySoLong) {
  Rig rig;
  auto& prompt = rig.add_node("n1");
  rig.add_node("n2");
  rig.request(amy, examine(), doctors_line);
  answer_probe(rig, prompt, Time::min());
  rig.pass(checkup::patience);

  EXPECT_TRUE(examination_in(rig).nodes.at(0).answers);
  EXPECT_FALSE(examination_in(rig).nodes.at(1).answers);
}

TEST(Checkup, AUserCannotFloodTheNodesEvenByHangingUp) {
  Rig rig;
  auto& node = rig.add_node("n1");
  for (int call = 0; call < 5; ++call) {
    rig.request(amy, examine(), doctors_line);
    rig.hang_up(doctors_line);
  }
  EXPECT_THAT(node.take<checkup::Probe>(), testing::SizeIs(2));

  rig.request(bob, examine(2));
  EXPECT_THAT(node.take<checkup::Probe>(), testing::IsEmpty());
  rig.request(root_uid, examine(2));
  EXPECT_THAT(node.take<checkup::Probe>(), testing::SizeIs(1));
}

}  // namespace
}  // namespace allot
