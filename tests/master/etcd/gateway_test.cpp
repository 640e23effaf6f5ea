#include "master/etcd/program/gateway.h"

#include "tests/common/results.h"

namespace allot::etcd {
namespace {

// What a real member does is tested in integration/standby.
Result<Answer> if_it_answers(const std::string& response) {
  return carry_out({.cluster = "c1"}, [&](std::string_view /*path*/, const std::string& /*json*/) { return response; });
}

Result<Answer> if_it_holds(const std::string& base64, const std::string& seconds_left = "1") {
  return if_it_answers(fmt::format(
      "HTTP/1.0 200 OK\r\n\r\n"
      R"({{"header":{{"cluster_id":"7"}},"TTL":"{}","responses":[{{"response_range":{{"kvs":[{{"value":"{}"}}]}}}}]}})",
      seconds_left, base64));
}

TEST(Gateway, ReadsTheTermAndTheLease) {
  const std::string term = "ZXBvY2ggMSBnZW5lcmF0aW9uIDIgaW4tc3luYw==";
  EXPECT_EQ(must(if_it_holds(term)).term, (Term{1, 2, true}));
  EXPECT_TRUE(must(if_it_holds(term)).leased);
  EXPECT_FALSE(must(if_it_holds(term, "-1")).leased);
}

TEST(Gateway, NothingElseIsTakenForAnEmptyEtcd) {
  EXPECT_THAT(if_it_holds("aGVsbG8="), IsRefusedWith("holds 'hello', which is no term"));
  EXPECT_THAT(if_it_holds(""), IsRefusedWith("which is no term"));
  EXPECT_THAT(if_it_holds("!"), IsRefusedWith("not one of etcd"));
  EXPECT_THAT(if_it_answers("SSH-2.0-OpenSSH\r\n"), IsRefusedWith("not HTTP"));
  EXPECT_THAT(if_it_answers("HTTP/1.0 404 Not Found\r\n\r\nno page"), IsRefusedWith("status 404: 'no page'"));
  EXPECT_THAT(if_it_answers("HTTP/1.0 503 Sorry\r\n\r\n{\"error\":\"no leader\"}"), IsRefusedWith("says 'no leader'"));
  for (const std::string body : {"", "{}", "[]", "<html>", R"({"header":{"cluster_id":"7"}})",
                                 R"({"header":{"cluster_id":"7"},"responses":[{"response_range":{)"}) {
    EXPECT_THAT(if_it_answers("HTTP/1.0 200 OK\r\n\r\n" + body), IsRefusedWith("not one of etcd")) << body;
  }
}

}  // namespace
}  // namespace allot::etcd
