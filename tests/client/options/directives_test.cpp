#include "client/options/directives.h"

#include <gmock/gmock.h>

#include "common/text/strings.h"

namespace allot {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct Scanned {
  Words directives;  // "line: word|word"
  Words warnings;
};

Scanned scan(std::string text, const DirectiveRules& rules = {.prefix = "#JOB"}) {
  Scanned scanned;
  const std::vector<Directive> found =
      scan_directives({.name = "f", .text = std::move(text)}, rules, scanned.warnings).value();
  for (const Directive& directive : found) {
    scanned.directives.push_back(directive.origin + " " + join(directive.words, "|"));
  }
  return scanned;
}

std::string refusal(std::string text) {
  Words warnings;
  const Options options{labelled("-n", "N", "Tasks", "n")};
  return read_directives({.name = "f", .text = std::move(text)}, {.prefix = "#JOB"}, options, Style::getopt, warnings)
      .error()
      .line();
}

TEST(Directives, MayLieAmongCommentsAndBlankLines) {
  const Scanned scanned = scan("#!/bin/sh\n\n# note\n##JOB -x\n# JOB -y\n#JOBS are fun\n#JOB\t-n  2\r\n#JOB-H\n");
  EXPECT_THAT(scanned.directives, ElementsAre("f:7 -n|2", "f:8 -H"));
  EXPECT_THAT(scanned.warnings, IsEmpty());
}

TEST(Directives, ThoseThatTheRulesIgnoreDrawAWarning) {
  const Scanned scanned = scan("  #JOB -a\n#job -b\nset -e\n#JOB -c\n");
  EXPECT_THAT(scanned.directives, IsEmpty());
  EXPECT_THAT(scanned.warnings, ElementsAre("f:1: '#JOB -a' is ignored, because it is indented", HasSubstr("capitals"),
                                            "f:4: '#JOB -c' is ignored, because it comes after the first command"));
}

TEST(Directives, OtherRulesObeyThem) {
  const DirectiveRules rules{.prefix = "#JOB", .may_be_indented = true, .in_whole_file = true, .continues_lines = true};
  EXPECT_THAT(scan("  #JOB -a \\\n -b\nset -e\n#JOB -c\n", rules).directives, ElementsAre("f:1 -a|-b", "f:4 -c"));
}

TEST(Directives, AFloodOfWarningsIsCutShort) {
  std::string text = "true\n";
  for (int line = 0; line < 100; ++line) {
    text += "#JOB -n 1\n";
  }
  EXPECT_EQ(scan(text).warnings.back(), "f: 95 more like these");
}

TEST(Directives, QuotesGroupAndNothingIsExpanded) {
  EXPECT_THAT(split_directive(R"(-J "a b"'#c' '' $HOME \#1 a\ b C:\x # it's a comment)").value(),
              ElementsAre("-J", "a b#c", "", "$HOME", "#1", "a b", "C:\\x"));
  EXPECT_THAT(split_directive("-c 2#x").value(), ElementsAre("-c", "2#x"));
  EXPECT_THAT(split_directive("-c 2#x", Comments::anywhere).value(), ElementsAre("-c", "2"));
  EXPECT_THAT(split_directive("-c\u00a02").value(), ElementsAre("-c", "2"));
}

TEST(Directives, ErrorsNameTheFileAndLine) {
  EXPECT_EQ(refusal("\n#JOB -z\n"), "f:2: unknown option '-z'");
  EXPECT_THAT(refusal("#JOB -n '1\n"), HasSubstr("f:1: the quote ' is not closed"));
  EXPECT_THAT(refusal("#JOB -n 1 two\n"), HasSubstr("f:1: 'two' is not an option"));
  EXPECT_THAT(refusal("#JOB –n 1\n"), HasSubstr("typographic dash"));
}

TEST(Directives, AScriptThatWritesAnotherIsNotMistakenForIt) {
  EXPECT_EQ(count_directives({.text = "cat <<E\n#JOB -n 1\nE\n"}, {.prefix = "#JOB"}), 0);
  EXPECT_EQ(count_directives({.text = "#JOB -n 1\n#JOB -H\n"}, {.prefix = "#JOB"}), 2);
}

}  // namespace
}  // namespace allot
