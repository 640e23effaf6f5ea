#include "tests/master/core/rig.h"

namespace allot {
namespace {

using namespace std::chrono_literals;

constexpr ConnectionId doctors_line{7};

api::Request diagnose(std::size_t logins = 1) {
  return {.body = diagnostics::Diagnose{{.logins = {logins, {"amy", amy}}, .directory = "/home/amy"}}};
}

void answer_probe(Rig& rig, Rig::Worker& node, Time clock) {
  rig.send(node, diagnostics::Probed{.id = node.take<diagnostics::Probe>().at(0).id, .clock = clock});
}

const diagnostics::Diagnosis& diagnosis_in(Rig& rig) {
  return std::get<diagnostics::Diagnosis>(rig.last_response.at(doctors_line).body);
}

TEST(Diagnostics, ASlowAnswerIsNotTakenForAWrongClock) {
  Rig rig;
  auto& slow = rig.add_node("n1");
  auto& ahead = rig.add_node("n2");
  const Time asked = rig.now;
  rig.request(amy, diagnose(), doctors_line);
  rig.pass(5s);
  answer_probe(rig, slow, asked + 1s);
  answer_probe(rig, ahead, asked + 65s);

  EXPECT_EQ(diagnosis_in(rig).nodes.at(0).clock_lead, 0s);
  EXPECT_EQ(diagnosis_in(rig).nodes.at(1).clock_lead, 60s);
}

TEST(Diagnostics, ASilentNodeDelaysTheReplyOnlySoLong) {
  Rig rig;
  auto& prompt = rig.add_node("n1");
  rig.add_node("n2");
  rig.request(amy, diagnose(), doctors_line);
  answer_probe(rig, prompt, Time::min());
  rig.pass(diagnostics::timeout);

  EXPECT_TRUE(diagnosis_in(rig).nodes.at(0).answers);
  EXPECT_FALSE(diagnosis_in(rig).nodes.at(1).answers);
}

TEST(Diagnostics, AnAccountDatabaseThatHangsIsReportedAndNoAccountIsCalledMissing) {
  Rig rig;
  rig.host.finds_names = false;
  rig.request(amy, diagnose(), doctors_line);
  rig.pass(diagnostics::timeout);

  EXPECT_THAT(diagnosis_in(rig).accounts_failure, testing::HasSubstr("did not answer"));
  EXPECT_THAT(diagnosis_in(rig).differing, testing::IsEmpty());
}

TEST(Diagnostics, AUserCannotFloodTheNodesEvenByHangingUp) {
  Rig rig;
  auto& node = rig.add_node("n1");
  for (int call = 0; call < 5; ++call) {
    rig.request(amy, diagnose(), doctors_line);
    rig.hang_up(doctors_line);
  }
  EXPECT_THAT(node.take<diagnostics::Probe>(), testing::SizeIs(2));

  rig.request(bob, diagnose(2));
  EXPECT_THAT(node.take<diagnostics::Probe>(), testing::IsEmpty());
  rig.request(root_uid, diagnose(2));
  EXPECT_THAT(node.take<diagnostics::Probe>(), testing::SizeIs(1));
}

}  // namespace
}  // namespace allot
