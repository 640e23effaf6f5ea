#include "tests/master/core/rig.h"

namespace allot {
namespace {

std::string refusal_in(const api::Response& response) {
  const auto* error = std::get_if<Error>(&response.body);
  return error == nullptr ? "" : error->cause;
}

api::Request a_submission() { return {.body = api::Submit{.submission = {.jobs = {plain_job()}}}}; }

std::string refusal_of_join(Rig& rig, const std::string& token_key, const std::string& name) {
  rig.send_raw({.name = "stranger", .key = token_key}, {.body = link::Join{.node = name, .key = digest("new")}});
  const auto refusals = rig.workers["stranger"].take<link::Refused>();
  return refusals.empty() ? "" : refusals.front().error.cause;
}

TEST(Identity, RootAndAdminsAreBelievedOnlyOnTrustedNodes) {
  Rig rig;
  auto& node = rig.add_node("n1");
  const api::Request drain{.body = api::Drain{.nodes = {"n1"}}};
  EXPECT_THAT(refusal_in(rig.request_via(node, root_uid, a_submission())), testing::HasSubstr("root's jobs"));
  EXPECT_THAT(refusal_in(rig.request_via(node, root_uid, drain)), testing::HasSubstr("only an admin"));
  EXPECT_EQ(refusal_in(rig.request_via(node, amy, a_submission())), "");

  ASSERT_TRUE(rig.ask(root_uid, api::ApplySite{.text = "[[nodes]]\nnames = 'n1'\ntrusted = true\n"}));
  EXPECT_EQ(refusal_in(rig.request_via(node, root_uid, a_submission())), "");
  EXPECT_EQ(refusal_in(rig.request_via(node, root_uid, drain)), "");
}

TEST(Identity, AWorkerThatJoinedAsAUserSpeaksForNobodyElseWhateverItClaimsLater) {
  Rig rig;
  auto& node = rig.join("n1", amy);
  node.uid = root_uid;
  rig.connect(node);

  EXPECT_THAT(refusal_in(rig.request_via(node, bob, a_submission())), testing::HasSubstr("only for its own user"));
  EXPECT_EQ(refusal_in(rig.request_via(node, amy, a_submission())), "");
}

TEST(Identity, AnotherUserSeesAJobButNotWhatItRuns) {
  Rig rig;
  const JobId job = rig.submit(plain_job());

  EXPECT_THAT(rig.ask(bob, api::ListJobs{})->jobs.at(0).job.request.launch.arguments, testing::IsEmpty());
  EXPECT_EQ(rig.ask(bob, api::ReadPayload{job}).error().fault, Fault::denied);
  EXPECT_EQ(rig.ask(bob, api::OpenStep{job}).error().fault, Fault::denied);
  EXPECT_EQ(rig.ask(bob, api::Control{.jobs = {{job}}})->verdicts.at(0).error->fault, Fault::denied);
}

TEST(Identity, JobsFromBeforeALoginWasRenamedAreListedUnderItsNewName) {
  Rig rig;
  rig.add_node("n1");
  rig.submit(plain_job());
  rig.host.login_prefix = "renamed";
  rig.submit(plain_job());

  EXPECT_EQ(rig.ask(amy, api::ListJobs{.users = {"renamed1001"}})->jobs.size(), 2);
  EXPECT_EQ(rig.ask(amy, api::ListJobs{.users = {"renamed1001"}, .stage = api::Stage::running})->jobs.size(), 1);
}

TEST(Identity, ATokenExpiresAndNeverTakesANodeOver) {
  Rig rig;
  rig.add_node("n1");
  const std::string token = rig.token_key();
  EXPECT_THAT(refusal_of_join(rig, token, "n1"), testing::HasSubstr("has joined already"));
  EXPECT_NE(refusal_of_join(rig, token, "../n2"), "");

  rig.now += std::chrono::hours{2};
  EXPECT_THAT(refusal_of_join(rig, token, "n2"), testing::HasSubstr("expired"));
}

TEST(Identity, RemovingANodeRevokesEveryTokenThatWouldLetItBackIn) {
  Rig rig;
  rig.add_node("n1");
  const std::string unused = rig.token_key();
  const auto local = rig.ask(root_uid, api::IssueToken{.local = true}).value();
  ASSERT_TRUE(rig.ask(root_uid, api::RemoveNodes{{"n1"}}));
  rig.restart();

  EXPECT_THAT(refusal_of_join(rig, unused, "n1"), testing::HasSubstr("revoked"));
  EXPECT_THAT(rig.ask(root_uid, api::ListTokens{})->tokens,
              testing::ElementsAre(testing::Field(&api::TokenView::id, local.id)));
}

TEST(Identity, OnlyAnAdminListsOrRevokesTokensOrClosesThePort) {
  Rig rig;
  EXPECT_EQ(rig.ask(amy, api::ListTokens{}).error().fault, Fault::denied);
  EXPECT_EQ(rig.ask(amy, api::RevokeTokens{.all = true}).error().fault, Fault::denied);
  EXPECT_EQ(rig.ask(amy, api::ClosePort{}).error().fault, Fault::denied);
}

TEST(Identity, ARemovedNodeIsRefusedOnTheConnectionThatItStillHas) {
  Rig rig;
  auto& node = rig.add_node("n1");
  const JobId job = rig.submit(plain_job());
  ASSERT_TRUE(rig.ask(root_uid, api::RemoveNodes{{"n1"}}));
  rig.send(node, link::Heartbeat{});

  EXPECT_THAT(node.take<link::Refused>(), testing::SizeIs(1));
  EXPECT_EQ(rig.task(job).state, State::pending);
}

TEST(Identity, APeerOfAnotherVersionIsToldSo) {
  Rig rig;
  auto& node = rig.join("n1");
  rig.send_raw(node, {.version = link::version + 1, .body = link::Hello{}});

  EXPECT_THAT(node.take<link::Refused>().at(0).error.cause, testing::HasSubstr("speaks protocol"));
  EXPECT_THAT(refusal_in(rig.request(amy, {.version = 99})), testing::HasSubstr("speaks protocol 99"));
}

}  // namespace
}  // namespace allot
