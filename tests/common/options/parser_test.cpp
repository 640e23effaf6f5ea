#include "common/options/parser.h"

#include <gmock/gmock.h>

#include "common/options/help.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Options sample_options() {
  return {
      labelled("-J --job-name", "NAME", "A name", "name"),
      labelled("-H --hold", "", "Held", "hold"),
      labelled("-v", "", "Chatty", "verbose"),
      labelled("--mem", "SIZE", "Memory", "mem"),
      labelled("--mem-per-cpu", "SIZE", "Memory a cpu", "mem-per-cpu"),
      labelled("--gpus", "[TYPE:]N", "Cards", "gpus"),
      labelled("--exclusive", "[WHO]", "Alone", "exclusive"),
      labelled("-pe", "ENV SLOTS", "Slots", "pe"),
      labelled("-af -autoformat", "ATTRIBUTE...", "Columns", "af"),
      warned("--nice", "N", "nobody is"),
      refused("-cwd", "", "that is another scheduler's"),
  };
}

// "--name=value ... | operands", or the error.
std::string parsed(std::string_view line, Syntax syntax = {}) {
  const Result<CommandLine> result = parse_command_line(sample_options(), syntax, words(line));
  if (!result) {
    EXPECT_EQ(result.error().fault, Fault::usage);
    return result.error().line();
  }
  std::string text;
  for (const Given& given : result->given) {
    text += given.name + (given.suffix.empty() ? "" : ":" + given.suffix) + "=" + join(given.values, ",") + " ";
  }
  return text + "|" + join(result->operands, ",");
}

TEST(Getopt, ValuesComeAttachedOrApart) {
  EXPECT_EQ(parsed("--job-name=a --job-name b -Jc -J d -J=e"), "--job-name=a --job-name=b -J=c -J=d -J==e |");
  EXPECT_EQ(parsed("-J --hold"), "-J=--hold |");
}

TEST(Getopt, ShortOptionsCluster) { EXPECT_EQ(parsed("-HvJx"), "-H= -v= -J=x |"); }

TEST(Getopt, AUniquePrefixWillDoAndAnExactNameBeatsALongerOne) {
  EXPECT_EQ(parsed("--job x --mem 1 --mem-p=2"), "--job-name=x --mem=1 --mem-per-cpu=2 |");
  EXPECT_EQ(parsed("--me 1"), "option '--me' is ambiguous; write --mem or --mem-per-cpu");
}

TEST(Getopt, AnOptionalValueMustBeAttached) {
  EXPECT_EQ(parsed("--exclusive job --exclusive=user --gpus 2"), "--exclusive= --exclusive=user --gpus=2 |job");
}

TEST(Getopt, WordsAfterTheScriptMayBeItsOwn) {
  EXPECT_EQ(parsed("job -H"), "-H= |job");
  EXPECT_EQ(parsed("job -H -- x", {.stops_at_operand = true}), "|job,-H,--,x");
  EXPECT_EQ(parsed("-H -- -v -"), "-H= |-v,-");
}

TEST(Getopt, MistakesAreNamed) {
  EXPECT_EQ(parsed("--job-nmae x"), "unknown option '--job-nmae' (did you mean '--job-name'?)");
  EXPECT_THAT(parsed("-hold"), HasSubstr("did you mean '--hold'"));
  EXPECT_EQ(parsed("-J"), "option '-J' needs a value; write -J NAME");
  EXPECT_EQ(parsed("--hold=no"), "option '--hold' takes no value");
  EXPECT_EQ(parsed("--=x"), "unknown option '--'");
}

TEST(WordStyle, AnOptionTakesAsManyWordsAsItsRowSays) {
  EXPECT_EQ(parsed("-pe smp 4 -af a b -H job", {.style = Style::words}), "-pe=smp,4 -af=a,b -H= |job");
  EXPECT_THAT(parsed("-pe smp", {.style = Style::words}), HasSubstr("-pe ENV SLOTS"));
  EXPECT_THAT(parsed("-Hv", {.style = Style::words}), HasSubstr("unknown option '-Hv'"));
}

TEST(WordStyle, AValueMayBeAttachedToALetter) { EXPECT_EQ(parsed("-Jname", {.style = Style::words}), "-J=name |"); }

TEST(WordStyle, MayBeAbbreviated) {
  EXPECT_EQ(parsed("--Auto:jh a", {.style = Style::abbreviated_words}), "-autoformat:jh=a |");
}

TEST(Applying, EachDispositionLeavesItsMark) {
  Remarks remarks;
  const std::vector<Given> given{
      {"-pe", {"smp", "4"}}, {"-H"}, {"--nice", {"3"}, "job.sh:2"}, {"-cwd", {}, "job.sh:3"}};
  EXPECT_EQ(apply_options(sample_options(), given, remarks).error().line(),
            "job.sh:3: -cwd is not supported: that is another scheduler's");
  EXPECT_EQ(remarks.labels, (Labels{{"pe", "smp 4"}, {"hold", "yes"}}));
  EXPECT_THAT(remarks.warnings, ElementsAre("job.sh:2: --nice has no effect: nobody is"));
}

TEST(Applying, ABadValueIsReportedWithItsPlace) {
  Duration time{};
  Remarks remarks;
  const std::vector<Given> given{{"-t", {"2h"}}, {"-t", {"soon"}, "job.sh:7"}};
  const Error error = apply_options({honoured("-t", "T", "Time", store(time, parse_duration))}, given, remarks).error();
  EXPECT_THAT(error.cause, testing::StartsWith("job.sh:7: -t: 'soon'"));
  EXPECT_EQ(error.fault, Fault::usage);
  EXPECT_EQ(time, std::chrono::hours{2});
}

TEST(Help, NamesEveryOption) {
  const Usage usage{.options = sample_options()};
  for (const std::string& text : {help_text("x", "Does", usage), help_markdown("x", "Does", usage)}) {
    for (const Option& option : usage.options) {
      EXPECT_THAT(text, HasSubstr(words(option.names).back()));
    }
  }
}

}  // namespace
}  // namespace allot
