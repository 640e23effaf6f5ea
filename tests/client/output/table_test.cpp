#include "client/output/table.h"

#include <gtest/gtest.h>

#include "client/output/json_array.h"

namespace allot {
namespace {

// Tests run with stdout captured, so that it is no terminal.
class Output : public testing::Test {
 protected:
  Output() { testing::internal::CaptureStdout(); }
  static std::string printed() {
    flush_output();
    return testing::internal::GetCapturedStdout();
  }
};

TEST_F(Output, ColumnsAlignByDisplayWidth) {
  Table table{{{.title = "NAME"}, {.title = "N", .align = Align::right}, {.title = "NOTE"}}};
  table.add({"計算機", "10", ""});
  table.add({"e\u0301", "2", "x"});
  print_text(table.text());
  EXPECT_EQ(printed(),
            "NAME     N  NOTE\n"
            "計算機  10\n"
            "e\u0301        2  x\n");
}

TEST_F(Output, AnOptionalColumnNeedsACell) {
  Table table{{{.title = "A", .optional = true}, {.title = "B", .optional = true}}};
  table.add({"", "b"});
  print_text(table.text());
  EXPECT_EQ(printed(), "B\nb\n");
}

TEST_F(Output, ACellCannotSpeakToTheTerminal) {
  Table table{{Column{}}};
  table.add({"a\x1b[2J\nb"});
  print_text(table.text());
  EXPECT_EQ(printed(), "a\\x1b[2J\\nb\n");
}

TEST_F(Output, AJsonArrayHasAnItemALine) {
  JsonArray{}.finish();
  JsonArray array;
  array.add(1);
  array.add(json_of(std::optional<Time>{}));
  array.finish();
  EXPECT_EQ(printed(), "[]\n[\n  1,\n  null\n]\n");
}

TEST(FixedWidth, NeverSplitsACharacter) {
  EXPECT_EQ(clipped("計算機", 5), "計算");
  EXPECT_EQ(padded("計", 4, Align::right), "  計");
  EXPECT_EQ(padded("long", 2), "long");
}

}  // namespace
}  // namespace allot
