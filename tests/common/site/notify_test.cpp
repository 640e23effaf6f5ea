#include "common/site/webhook.h"
#include "tests/common/results.h"

namespace allot {
namespace {

TEST(WebhookUrl, HasItsParts) {
  const WebhookUrl url = must(parse_webhook_url("HTTPS://chat.example/hooks/a%20b?sig=1#part"));
  EXPECT_TRUE(url.is_secure);
  EXPECT_EQ(url.address.text(), "chat.example:443");
  EXPECT_EQ(url.target, "/hooks/a%20b?sig=1");
  EXPECT_EQ(must(parse_webhook_url("http://[::1]:8065?x")).address.text(), "[::1]:8065");
  EXPECT_EQ(must(parse_webhook_url("http://chat?x")).target, "/?x");
}

TEST(NotifySection, AMistakeIsRefusedWithoutQuotingTheUrl) {
  for (const char* value :
       {"'chat/secret'", "'file:///secret'", "'https:///secret'", "'https://:80/secret'", "'https://chat:secret'",
        "'https://u:secret@chat'", "'https://chat/a secret'", R"("https://chat/\r\nsecret")", "https://chat/secret",
        "'https://chat/secret", "'https://chat/secret'\nusers = 'amy'\njobs = false",
        "'https://chat/secret'\n[[notify]]\nwebhook = 'https://chat/secret'"}) {
    const Result<Site> site = parse_site(fmt::format("[[notify]]\nwebhook = {}", value));
    ASSERT_THAT(site, IsRefusedWith("line ")) << value;
    EXPECT_THAT(site.error().cause, testing::Not(testing::HasSubstr("secret")));
  }
}

TEST(NotifySection, ItsWebhooksAreHiddenHoweverTheyAreWritten) {
  const std::string text = R"(name = "it's #1"  # see https://wiki/allot
    # webhook = "https://chat/old-secret"
    notify = [{WebHook = 'https://chat/secret'}, {webhook = "https:\u002f/chat/2secret"},  # https://chat/secret
              {webhook = """
                 https://chat/\
                 3secret""", users = "amy"}])";
  const Site site = must(parse_site(text));
  const std::string shown = without_webhooks(text, site);
  EXPECT_THAT(shown, testing::Not(testing::HasSubstr("secret")));
  EXPECT_THAT(shown, testing::StartsWith(R"(name = "it's #1"  # see https://wiki/allot)"));
  EXPECT_THAT(describe_changes(site, must(parse_site(shown))), testing::IsEmpty());
}

TEST(NotifySection, AChangeIsListedWithoutTheUrls) {
  const Site one = must(parse_site("[[notify]]\nwebhook = 'https://chat/1'"));
  EXPECT_THAT(describe_changes({}, one), testing::Contains("notify#1.webhook: (none) -> (hidden)"));
  EXPECT_THAT(describe_changes(one, must(parse_site("[notify]\nwebhook = 'https://chat/2'"))),
              testing::ElementsAre("notify#1.webhook: (hidden) -> another"));
}

}  // namespace
}  // namespace allot
