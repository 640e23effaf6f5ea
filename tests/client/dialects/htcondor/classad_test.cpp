#include <random>

#include <gmock/gmock.h>

#include "client/dialects/htcondor/classad/functions.h"
#include "common/model/resources.h"
#include "common/text/strings.h"

namespace allot::htcondor {
namespace {

std::string result_of(std::string_view text, const Labels& attributes = {}) {
  const Result<Expression> expression = Expression::parse(text);
  const Ad ad = [&](std::string_view name) {
    const auto found = attributes.find(lower(name));
    return found == attributes.end() ? std::nullopt : std::optional{Expression::parse(found->second).value()};
  };
  return expression ? evaluate(*expression, ad).literal() : expression.error().line();
}

TEST(ClassAd, ExpressionsHaveTheManualsValues) {
  const Labels values{{"2 + 3 * 4 - 1", "13"},
                      {"7 / 2", "3"},
                      {"7 / 2.0", "3.5"},
                      {"-7 % 4", "-3"},
                      {"1e3", "1000.0"},
                      {"1 / 0", "error"},
                      {"9000000000 * 9000000000", "error"},
                      {R"("a" == "A")", "true"},
                      {R"("a" =?= "A")", "false"},
                      {R"("a" < 1)", "error"},
                      {"2 <= 2 && 3 != 2 && !(1 > 2)", "true"},
                      {"x + 1", "undefined"},
                      {"x || true", "true"},
                      {"x && false", "false"},
                      {"x && true", "undefined"},
                      {"x is undefined", "true"},
                      {"x isnt undefined ? 1 : 2", "2"},
                      {"x ?: 5", "5"},
                      {"IfThenElse(isUndefined(x), 100, x)", "100"},
                      {"max({1, x, 2.5})", "2.5"},
                      {"floor(2147483648 / 1048576)", "2048"},
                      {"quantize(3000, {2048})", "4096"},
                      {R"(strcat("a\"", 1, substr("hello", -3, 2)))", R"("a\"1ll")"},
                      {R"(regexp("^n[0-9]+$", "N12", "i"))", "true"},
                      {R"(stringListMember("b", "a, b"))", "true"},
                      {R"(regexp("a{9999}{9999}", "a"))", "error"},
                      {"nosuch(1)", "error"}};
  for (const auto& [text, value] : values) {
    EXPECT_EQ(result_of(text), value) << text;
  }
  EXPECT_EQ(result_of("MY.A * 2", {{"a", "b + 1"}, {"b", "2"}}), "6");
}

TEST(ClassAd, DepthSizeAndWorkAreBounded) {
  EXPECT_THAT(result_of(std::string(5000, '(')), testing::HasSubstr("nest"));
  EXPECT_THAT(result_of(join(std::vector<std::string>(5000, "1"), "+")), testing::HasSubstr("chain"));
  EXPECT_THAT(result_of(std::string(100'000, '1')), testing::HasSubstr("bytes"));
  EXPECT_EQ(result_of("a", {{"a", "a + a"}}), "error");
  Labels doubling{{"a60", "1"}};
  for (int at = 0; at < 60; ++at) {
    doubling[fmt::format("a{}", at)] = fmt::format("a{0} + a{0}", at + 1);
  }
  EXPECT_EQ(result_of("a0", doubling), "error");
}

std::string regexp_in(const std::string& pattern, const std::string& subject, std::string_view options = "") {
  return call_function("regexp", {Value{pattern}, Value{subject}, Value{std::string{options}}}).literal();
}

TEST(ClassAd, RegexpIsQuickOrRefused) {
  EXPECT_EQ(regexp_in(join(std::vector<std::string>(40, R"((^|$|\b|\B))"), ""), "a"), "true");
  EXPECT_EQ(regexp_in(join(std::vector<std::string>(12, R"((\b|a*)*)"), "") + "c", "a"), "false");
  for (const std::string& pattern : std::vector<std::string>{std::string(2000, 'a'), "(a{1000}){1000}", R"((a)\1)",
                                                             "(a", "*a", "[b-a]", "[[:nosuch:]]", "a\\"}) {
    EXPECT_EQ(regexp_in(pattern, "a"), "error") << pattern;
  }

  const Labels long_text{{"s", '"' + std::string(60'000, 'a') + '"'}};
  const std::string once = R"(regexp("(a*)*(a|aa)*b", s))";
  EXPECT_EQ(result_of(once, long_text), "false");
  EXPECT_EQ(result_of(join(std::vector<std::string>(10, once), " || "), long_text), "error");
  EXPECT_EQ(result_of(fmt::format(R"(regexp("{}", s))", std::string(1000, '.')), long_text), "error");
}

TEST(ClassAd, RegexpHasPerlsSyntax) {
  EXPECT_EQ(regexp_in(R"(^n\d{2}\s\D$)", "n12 x"), "true");
  EXPECT_EQ(regexp_in(R"(\bgpu\b)", "a_gpu"), "false");
  EXPECT_EQ(regexp_in("gpu", "A GPU"), "false");
  EXPECT_EQ(regexp_in("gpu", "A GPU", "i"), "true");
}

TEST(ClassAd, WhatParsesIsWrittenSoThatItParsesAlike) {
  const auto tokens = words(R"(1 2.5 x "s" true + - * / < == =?= && || ! ? : ( ) { } , max( is)");
  std::mt19937 random{1};
  int parsed = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string text;
    for (auto length = 1 + random() % 7; length > 0; --length) {
      text += tokens[random() % tokens.size()] + " ";
    }
    if (const Result<Expression> expression = Expression::parse(text)) {
      ++parsed;
      EXPECT_EQ(result_of(expression->text()), result_of(text)) << text;
    }
  }
  EXPECT_GT(parsed, 500);
}

TEST(ClassAd, FormatsArePrintfsWithOneConversion) {
  EXPECT_EQ(format_value("%03d%%\\n", 7.9), "007%\n");
  EXPECT_EQ(format_value("%-4s|", "a"), "a   |");
  EXPECT_EQ(format_value("%V", "a"), "\"a\"");
  EXPECT_EQ(format_value("%.2f", std::int64_t{3}), "3.00");
  for (const char* format : {"%n", "%d%d", "%", "%*d", "%1-d", "%9999999d"}) {
    EXPECT_FALSE(format_value(format, std::int64_t{1})) << format;
  }
}

}  // namespace
}  // namespace allot::htcondor
