#include "client/steps/line_merger.h"

#include <gtest/gtest.h>

namespace allot {
namespace {

TEST(LineMerger, HoldsALineUntilItIsWhole) {
  LineMerger merger{{.whole_lines = true, .tasks = 2}};
  EXPECT_EQ(merger.add(0, "one\ntw"), "one\n");
  EXPECT_EQ(merger.add(1, "other\n"), "other\n");
  EXPECT_EQ(merger.add(0, "o\nlast"), "two\n");
  EXPECT_EQ(merger.add(0, ""), "last");
  EXPECT_EQ(merger.finish(), "");
}

TEST(LineMerger, PassesOnALineThatNeverEnds) {
  LineMerger merger{{.whole_lines = true, .tasks = 2}};
  EXPECT_EQ(merger.add(0, std::string(LineMerger::longest_line, 'x')), "");
  EXPECT_EQ(merger.add(0, "x").size(), LineMerger::longest_line + 1);
}

TEST(LineMerger, LabelsEachLineOnceAndNeverMixesTwoTasksOnOne) {
  LineMerger merger{{.label = true, .tasks = 11}};
  EXPECT_EQ(merger.add(3, "a\n\nb"), " 3: a\n 3: \n 3: b");
  EXPECT_EQ(merger.add(3, "c"), "c");
  EXPECT_EQ(merger.add(10, "d"), "\n10: d");
  EXPECT_EQ(merger.finish(), "\n");
}

TEST(LineMerger, GivesUpWhatItHoldsWhenANodeIsLost) {
  LineMerger merger{{.whole_lines = true, .tasks = 2}};
  EXPECT_EQ(merger.add(1, "last words"), "");
  EXPECT_EQ(merger.finish(), "last words");
}

}  // namespace
}  // namespace allot
