#include "common/model/selector.h"

#include <array>

#include "tests/common/results.h"
#include "tests/common/seeded_random.h"

namespace allot {
namespace {

bool selects(std::string_view text) {
  const Traits node{
      .features = {"x5672", "IB01"},
      .attributes = {
          {"model", "EPYC_7742"}, {"gpu_memory", "24576M"}, {"cpus", "128"}, {"cuda", "11.10.2"}, {"os", "Rocky 9"}}};
  return must(Selector::parse(text)).matches(node);
}

std::string random_selector(SeededRandom& rng, int depth) {
  constexpr std::array leaves{"x5672", "ib02", "cpus >= 8", "model=epyc*", R"(os!="a \"b\\ |")", "cuda<\"\""};
  const auto operand = [&] { return random_selector(rng, depth - 1); };
  switch (depth == 0 ? 0 : rng.below(5)) {
    case 0:
      return rng.one_of(leaves);
    case 1:
      return '!' + operand();
    case 2:
      return '(' + operand() + ')';
    default:
      std::string left = operand();
      left += rng.one_of(std::array{"&", " && ", "|", " || "});
      return left + operand();
  }
}

TEST(Selector, MatchesFeaturesAndComparisons) {
  for (const char* text : {" ", "x5672 & ib01", "none | x5672 & !none", "MODEL==epyc_7742", "model==EPYC*", "cpus>64",
                           "gpu_memory>=24G", "gpu_memory==24g", "cuda>11.9.0", "os=\"rocky 9\"", "absent!=1"}) {
    EXPECT_TRUE(selects(text)) << text;
  }
  for (const char* text : {"none", "(x5672 | none) & none", "!x5672 & ib01", "model!=EPYC*", "gpu_memory>24G",
                           "cpus<64", "absent<1", "absent==*"}) {
    EXPECT_FALSE(selects(text)) << text;
  }
}

TEST(Selector, SaysWhereItIsMalformed) {
  EXPECT_THAT(Selector::parse("a &"), IsRefusedWith("at its end"));
  EXPECT_THAT(Selector::parse("a b"), IsRefusedWith("needs & or | before 'b'"));
  EXPECT_THAT(Selector::parse("(a"), IsRefusedWith("closing bracket"));
  EXPECT_THAT(Selector::parse("a=="), IsRefusedWith("a value"));
  EXPECT_THAT(Selector::parse("a==\"b"), IsRefusedWith("closing quote"));
}

TEST(Selector, NestsAtMost64Deep) {
  const auto nested = [](std::size_t depth) { return std::string(depth, '(') + 'a' + std::string(depth, ')'); };
  EXPECT_THAT(Selector::parse(nested(64)), IsAccepted());
  EXPECT_THAT(Selector::parse(nested(65)), IsRefusedWith("64 deep"));
  EXPECT_THAT(Selector::parse(std::string(60'000, '!')), IsRefusedWith("64 deep"));
  EXPECT_THAT(Selector::parse(std::string(70'000, 'a')), IsRefusedWith("bytes"));
}

TEST(Selector, ListsItsConditionsAndNames) {
  const Selector selector = must(Selector::parse("b & (cpus>1 & (a | !b))"));
  ASSERT_EQ(selector.conjuncts().size(), 3U);
  EXPECT_EQ(selector.conjuncts()[2].text(), "a | !b");
  EXPECT_THAT(selector.feature_names(), testing::ElementsAre("a", "b"));
  EXPECT_THAT(selector.attribute_names(), testing::ElementsAre("cpus"));
  EXPECT_TRUE(Selector{}.conjuncts().empty());
}

TEST(Selector, TextParsesBackAndTwoCombine) {
  SeededRandom rng{4};
  for (int turn = 0; turn < 1000; ++turn) {
    const std::string a = random_selector(rng, 5);
    const std::string b = random_selector(rng, 2);
    const Selector selector = must(Selector::parse(a));
    ASSERT_EQ(must(Selector::parse(selector.text())), selector) << a;
    ASSERT_EQ(selects(both_selectors(a, b)), selects(a) && selects(b)) << a << " and " << b;
  }
}

}  // namespace
}  // namespace allot
