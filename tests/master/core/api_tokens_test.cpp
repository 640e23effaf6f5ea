#include "tests/master/core/rig.h"

namespace allot {
namespace {

std::string token_in(const api::Response& response) { return std::get<api::IssuedApiToken>(response.body).token; }

const api::Request token_for_an_hour{.body = api::IssueApiToken{.lifetime = std::chrono::hours{1}}};

bool is_denied_to_gateway(Rig& rig, const std::string& token, const decltype(api::Request::body)& body) {
  const api::Response response = rig.request(api::gateway_uid, {.body = body, .token = token});
  const auto* error = std::get_if<Error>(&response.body);
  return error != nullptr && error->fault == Fault::denied;
}

TEST(ApiTokens, TheGatewayAloneOnlyReadsAndEvenRootsTokenGetsNoKey) {
  Rig rig;
  const api::Submit submit{.submission = {.jobs = {plain_job()}}};
  rig.add_node("n1");
  EXPECT_FALSE(is_denied_to_gateway(rig, "", api::ListJobs{}));
  EXPECT_TRUE(is_denied_to_gateway(rig, "", submit));
  EXPECT_TRUE(is_denied_to_gateway(rig, "allot_guess", api::ListJobs{}));

  const std::string token = token_in(rig.request(root_uid, token_for_an_hour));
  EXPECT_FALSE(is_denied_to_gateway(rig, token, submit));
  EXPECT_TRUE(is_denied_to_gateway(rig, "", api::ReadPayload{JobId{1}}));
  EXPECT_TRUE(is_denied_to_gateway(rig, "", api::ReadSite{}));
  for (const auto& body : std::vector<decltype(api::Request::body)>{
           token_for_an_hour.body, api::ListApiTokens{}, api::IssueToken{}, api::ReadBackup{}, api::ApplySite{},
           api::OpenDashboard{}, api::OpenStream{.task = JobId{1}, .service = {api::FetchKept{}}}}) {
    EXPECT_TRUE(is_denied_to_gateway(rig, token, body)) << body.index();
  }
}

TEST(ApiTokens, EvenRootsShowsTheGatewayNoWebhook) {
  Rig rig;
  ASSERT_TRUE(rig.ask(root_uid, api::ApplySite{.text = "[[notify]]\nwebhook = 'https://chat/secret'"}));
  const std::string token = token_in(rig.request(root_uid, token_for_an_hour));
  const api::Response response = rig.request(api::gateway_uid, {.body = api::ReadSite{}, .token = token});
  const std::string& text = std::get<api::SiteText>(response.body).text;
  EXPECT_TRUE(text.contains("[[notify]]"));
  EXPECT_FALSE(text.contains("secret"));
}

TEST(ApiTokens, OutlastARestartButNotTheirTime) {
  Rig rig;
  const std::string token = token_in(rig.request(amy, token_for_an_hour));
  rig.restart();
  EXPECT_FALSE(is_denied_to_gateway(rig, token, api::Identify{}));
  rig.pass(std::chrono::hours{1});
  EXPECT_TRUE(is_denied_to_gateway(rig, token, api::Identify{}));
}

TEST(ApiTokens, CountForNoMoreThanTheNodeThatVouchedAndGoWithIt) {
  Rig rig;
  auto& node = rig.add_node("n1");
  EXPECT_TRUE(std::holds_alternative<Error>(rig.request_via(node, root_uid, token_for_an_hour).body));
  const std::string token = token_in(rig.request_via(node, amy, token_for_an_hour));
  EXPECT_FALSE(is_denied_to_gateway(rig, token, api::Identify{}));
  ASSERT_TRUE(rig.ask(root_uid, api::RemoveNodes{{"n1"}}));
  rig.add_node("n1");
  EXPECT_TRUE(is_denied_to_gateway(rig, token, api::Identify{}));
}

}  // namespace
}  // namespace allot
