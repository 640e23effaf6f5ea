#include "common/site/site.h"
#include "tests/common/results.h"

namespace allot {
namespace {

Result<Site> with_old_names(const std::string& keys) { return parse_site("[old_names]\n" + keys); }

TEST(OldNames, MistakesAreNamed) {
  EXPECT_THAT(with_old_names("gpu_queue = 'a'"), IsRefusedWith("'gpu_queues'"));
  EXPECT_THAT(with_old_names("lsf_unit = 'pages'"), IsRefusedWith("GB"));
  EXPECT_THAT(with_old_names("resource_aliases = ['time']"), IsRefusedWith("line 2"));
  EXPECT_THAT(with_old_names("resource_aliases = { a = 'b' }\nignored_resources = ['A']"), IsRefusedWith("both"));
}

TEST(OldNames, TheirChangesAreListed) {
  const Site site = must(with_old_names("gpu_queues = ['gpu']\nlsf_unit = 'gb'\nresource_aliases = { Time = 'h_rt' }"));
  EXPECT_THAT(describe_changes({}, site),
              testing::ElementsAre("old_names.gpu_queues: [] -> [gpu]", "old_names.lsf_unit: (none) -> GB",
                                   "old_names.resource_aliases.time: (none) -> h_rt"));
}

}  // namespace
}  // namespace allot
