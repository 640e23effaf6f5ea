#include "common/site/site.h"
#include "tests/common/results.h"

namespace allot {
namespace {

Result<Site> with_etcd(const std::string& value) { return parse_site("[failover]\netcd = " + value); }

TEST(FailoverSection, MembersAreKeptInOneSpelling) {
  EXPECT_THAT(must(with_etcd("[' HTTP://Head:2379/ ', 'https://[::1]:2379']")).failover.etcd,
              testing::ElementsAre("http://head:2379", "https://[::1]:2379"));
  EXPECT_THAT(must(with_etcd("'http://a:1'")).failover.etcd, testing::ElementsAre("http://a:1"));
  EXPECT_EQ(must(with_etcd("[]")), must(parse_site("")));
}

TEST(FailoverSection, SaysHowToWriteAMember) {
  EXPECT_THAT(with_etcd("['a:2379']"), IsRefusedWith("is not a URL"));
  EXPECT_THAT(with_etcd("['http://a']"), IsRefusedWith("is not a host and a port alone"));
  EXPECT_THAT(with_etcd("['http://a:2379/v3']"), IsRefusedWith("is not a host and a port alone"));
  EXPECT_THAT(with_etcd("['http://a:0']"), IsRefusedWith("port"));
  EXPECT_THAT(with_etcd("'http://a:2379,http://b:2379'"), IsRefusedWith("several URLs"));
  EXPECT_THAT(with_etcd("['http://root:pw@a:2379']"), IsRefusedWith("a user or a password"));
  EXPECT_THAT(with_etcd("['http://a:2379', 'http://A:2379/']"), IsRefusedWith("listed twice"));
}

TEST(FailoverSection, ChangesAreListed) {
  EXPECT_THAT(describe_changes({}, must(with_etcd("['http://a:1', 'http://b:1']"))),
              testing::ElementsAre("failover.etcd: (none) -> http://a:1, http://b:1"));
}

}  // namespace
}  // namespace allot
