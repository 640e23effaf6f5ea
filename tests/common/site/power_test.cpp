#include "common/site/site.h"
#include "tests/common/results.h"

namespace allot {
namespace {

TEST(PowerSection, NeedsBothCommands) {
  EXPECT_FALSE(must(parse_site("")).power);
  EXPECT_EQ(must(parse_site("[power]\nsleep = ' off '\nwake = 'on'")).power, (SitePower{.sleep = "off", .wake = "on"}));
  EXPECT_THAT(parse_site("[power]\nsleep = 'off'"), IsRefusedWith("wake"));
  EXPECT_THAT(parse_site("[power]\nsleep = 'off'\nwake = ' '"), IsRefusedWith("$ALLOT_NODE"));
  EXPECT_THAT(parse_site("[power]\nsleep = 'off'\nwake = 'on'\nidle = '0s'"), IsRefusedWith("line 4"));
}

TEST(PowerSection, ChangesAreListed) {
  const std::string commands = "[power]\nsleep = 'off'\nwake = 'on'\n";
  EXPECT_THAT(describe_changes(must(parse_site(commands)), must(parse_site(commands + "idle = '1h'\nnodes = 'gpu'"))),
              testing::ElementsAre("power.idle: 30m -> 1h", "power.nodes: (none) -> gpu"));
}

}  // namespace
}  // namespace allot
