#include "client/dialects/slurm/output/layout.h"

#include <set>

#include <gmock/gmock.h>

#include "client/dialects/slurm/listings/fields.h"
#include "client/dialects/slurm/output/text.h"
#include "common/text/strings.h"

namespace allot::slurm {
namespace {

using namespace std::chrono_literals;

const Headings sample_headings{{"JobID", -6, "", 'i'}, {"JobIDRaw", 4}, {"Name", 5, "NAME", 'j'}};

std::string printed(const Result<Layout>& layout, std::string name = "annealing") {
  const Words values{"12_3", "14", std::move(name)};
  return layout ? layout->header() + layout->line([&](std::size_t field) { return values[field]; })
                : layout.error().cause;
}

TEST(SlurmLayout, LettersPadClipAndKeepTheTextBetween) {
  EXPECT_EQ(printed(Layout::by_letters("<%6i|%.6i|%.3j %% %jx", sample_headings)),
            "<JobID | JobID|NAM % NAMEx\n<12_3  |  12_3|ann % annealingx\n");
  EXPECT_EQ(printed(Layout::by_letters("%all", sample_headings)), "JobID|NAME\n12_3|annealing\n");
  EXPECT_EQ(printed(Layout::by_letters("%z", sample_headings)), "there is no field %z");
  EXPECT_FALSE(Layout::by_letters("%5", sample_headings));
  EXPECT_FALSE(Layout::by_letters("%99999999999i", sample_headings));
}

TEST(SlurmLayout, NamesTakeTwentyColumnsUnlessTheySay) {
  EXPECT_EQ(printed(Layout::by_names("jobid,NAME:.5;,jobidr:", sample_headings)),
            "JobID                NAME;JobIDRaw\n12_3                annea;14\n");
  EXPECT_THAT(printed(Layout::by_names("nme", sample_headings)), testing::HasSubstr("did you mean 'name'"));
}

TEST(SlurmLayout, RuledTablesMarkWhatTheyCutAndDelimitedOnesCutNothing) {
  EXPECT_EQ(printed(Layout::table("job,name,jobidraw%-3", sample_headings, {})),
            "JobID   NAME Job \n------ ----- --- \n12_3   anne+ 14  \n");
  EXPECT_EQ(printed(Layout::table("jobid,name%2", sample_headings, {.delimited = true})),
            "JobID|NAME\n12_3|annealing\n");
  EXPECT_EQ(printed(Layout::table("name", sample_headings, {.delimited = true, .ends_with_delimiter = true})),
            "NAME|\nannealing|\n");
}

TEST(SlurmLayout, NoFieldHoldsTheDelimiter) {
  const auto row = [](const char* delimiter, const char* name) {
    const TableStyle style{.delimited = true, .delimiter = delimiter};
    return words(printed(Layout::table("name,jobid", sample_headings, style), name), "\n").back();
  };
  EXPECT_EQ(row("|", "a|b"), R"(a\x7cb|12_3)");
  EXPECT_EQ(row(",", "a,b|c"), R"(a\x2cb|c,12_3)");
  EXPECT_EQ(row("::", "a:b::c:"), R"(a:b\x3a:c\x3a::12_3)");
  EXPECT_EQ(row("§", "°§"), R"(°\xc2\xa7§12_3)");
  EXPECT_EQ(row("x", "axb"), "a?bx12_3");
  EXPECT_EQ(row("", "a|b"), "a|b12_3");
  EXPECT_EQ(printed(Layout::table("name", sample_headings, {.delimited = true}), "a|b"), "NAME\na\\x7cb\n");
  EXPECT_EQ(printed(Layout::by_letters("%j | %i", sample_headings), "a|b"), "NAME | JobID\na\\x7cb | 12_3\n");
}

TEST(SlurmLayout, WidthsCountColumnsNotBytes) {
  EXPECT_EQ(printed(Layout::by_letters("%.4j|%3j", sample_headings), "éüé"), "NAME|NAM\n éüé|éüé\n");
}

TEST(SlurmLayout, NoFieldHidesAnother) {
  for (const Headings& headings : {headings_of(squeue_fields()), headings_of(sacct_fields())}) {
    std::set<std::string> seen;
    for (const Heading& heading : headings) {
      for (const std::string& name : words(lower(heading.names))) {
        EXPECT_TRUE(seen.insert(name).second) << name;
      }
      EXPECT_TRUE(heading.letter == 0 || seen.insert({'%', heading.letter}).second) << heading.letter;
    }
  }
}

TEST(SlurmText, SpansAndSizes) {
  EXPECT_EQ(short_span(5s), "0:05");
  EXPECT_EQ(short_span(1h + 65s), "1:01:05");
  EXPECT_EQ(short_span(10h), "10:00:00");
  EXPECT_EQ(short_span(51h), "2-03:00:00");
  EXPECT_EQ(full_span(65s), "00:01:05");
  EXPECT_EQ(precise_span(65s + 7ms), "01:05.007");
  EXPECT_EQ(size_text({1500}), "1500M");
  EXPECT_EQ(size_text({2560}), "2.50G");
  EXPECT_EQ(size_text({1 << 20}), "1T");
  EXPECT_EQ(size_text({2}, 'K'), "2048K");
  EXPECT_EQ(size_text({512}, 'G'), "0.50G");
}

}  // namespace
}  // namespace allot::slurm
