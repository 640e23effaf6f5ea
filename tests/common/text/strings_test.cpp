#include "common/text/strings.h"

#include <cmath>

#include <gmock/gmock.h>

#include "common/text/json.h"

namespace allot {
namespace {

TEST(Strings, Split) {
  EXPECT_THAT(split("a,,b,", ','), testing::ElementsAre("a", "", "b", ""));
  EXPECT_TRUE(split("", ',').empty());
  EXPECT_THAT(words("  a\tb "), testing::ElementsAre("a", "b"));
  EXPECT_THAT(lines_of("\xef\xbb\xbfx\r\n\ny"), testing::ElementsAre("x", "", "y"));
}

TEST(Strings, GlobsAndVersions) {
  EXPECT_TRUE(glob_matches("a*b?*", "axbxbc"));
  EXPECT_FALSE(glob_matches("a*b", "axbc"));
  EXPECT_GT(compare_versions("4.0.2", "4.0"), 0);
  EXPECT_LT(compare_versions("4.9", "4.10"), 0);
  EXPECT_EQ(compare_versions("4.01", "4.1"), 0);
}

TEST(Strings, SuggestsOnlyWhatIsClose) {
  const std::vector<std::string> known{"broadwell", "name", "names", "half_life", "el7"};
  EXPECT_EQ(did_you_mean("broadwel", known), " (did you mean 'broadwell'?)");
  EXPECT_EQ(nearest("nmae", known), "name");
  EXPECT_EQ(nearest("HalfLife", known), "half_life");
  EXPECT_EQ(nearest("gpu", known), std::nullopt);
}

TEST(Strings, UsersTextStaysText) {
  EXPECT_EQ(printable("naïve 日本\n\x1b[2J\xff\xc2\x9b"), R"(naïve 日本\n\x1b[2J\xff\xc2\x9b)");
  EXPECT_EQ(printable("\xe6\x97"), R"(\xe6\x97)");
  EXPECT_EQ(shell_quoted("it's $x"), R"('it'\''s $x')");
  EXPECT_EQ(shell_quoted(""), "''");
  EXPECT_EQ(shell_quoted("/a/b.sh"), "/a/b.sh");
}

TEST(Json, WritesEachKindOfValue) {
  const Json object = Json::object({{"a\"", std::vector<std::string>{"x", "\n\xff"}},
                                    {"none", std::optional<int>{}},
                                    {"whole", 2.0},
                                    {"time", 1800000000.25},
                                    {"nan", std::nan("")}});
  EXPECT_EQ(object.text(), R"({"a\"":["x","\n\ufffd"],"none":null,"whole":2,"time":1800000000.25,"nan":null})");
}

}  // namespace
}  // namespace allot
