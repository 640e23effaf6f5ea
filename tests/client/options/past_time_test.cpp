#include "client/options/past_time.h"

#include <gmock/gmock.h>

#include "common/text/units.h"

namespace allot {
namespace {

const Time friday_noon = parse_time("2027-01-15 12:00", {}).value();

std::string looking_back(std::string_view text, std::optional<Time> after = std::nullopt) {
  const auto time = parse_past_time(text, friday_noon, after);
  return time ? format_time(*time) : time.error().cause;
}

TEST(PastTime, ADurationIsThatLongAgoHoweverItIsSpelt) {
  for (const char* text : {"2h", " 2H ", "2 hours ago", "now-2h", "now - 120m", "-2:00:00", "1h60m", "0-2"}) {
    EXPECT_EQ(looking_back(text), "2027-01-15 10:00:00") << text;
  }
  EXPECT_EQ(parse_past_time("30000d", friday_noon).value(), Time{});
}

TEST(PastTime, ATimeOfDayIsTheLastOneOrTheFirstAfterAnother) {
  EXPECT_EQ(looking_back("08:00"), "2027-01-15 08:00:00");
  EXPECT_EQ(looking_back("16:00:30"), "2027-01-14 16:00:30");
  EXPECT_EQ(looking_back("midnight"), "2027-01-15 00:00:00");
  EXPECT_EQ(looking_back("16:00", friday_noon), "2027-01-15 16:00:00");
}

TEST(PastTime, ADayMonthOrYearMeansItsStart) {
  EXPECT_EQ(looking_back("Yesterday"), "2027-01-14 00:00:00");
  EXPECT_EQ(looking_back("yesterday 08:30"), "2027-01-14 08:30:00");
  EXPECT_EQ(looking_back("today"), "2027-01-15 00:00:00");
  EXPECT_EQ(looking_back("2026/12/05"), "2026-12-05 00:00:00");
  EXPECT_EQ(looking_back("2026-12"), "2026-12-01 00:00:00");
  EXPECT_EQ(looking_back("2026"), "2026-01-01 00:00:00");
}

TEST(PastTime, AnInstantIsExact) {
  for (const char* text : {"@1800000000", "1800000000", "2027-01-15T08:00:00Z", "2027-01-15 09:00 +01:00"}) {
    EXPECT_EQ(unix_seconds(parse_past_time(text, friday_noon).value()), 1'800'000'000) << text;
  }
  EXPECT_EQ(looking_back("now"), "2027-01-15 12:00:00");
  EXPECT_EQ(looking_back("now+1h"), "2027-01-15 13:00:00");
}

TEST(PastTime, WhatIsNoTimeIsRefused) {
  for (const char* text : {"", "30", "last week", "2026-13", "2026-02-30", "1969", "25:00", "ago", "-"}) {
    EXPECT_THAT(looking_back(text), testing::HasSubstr("is not a time")) << text;
  }
}

}  // namespace
}  // namespace allot
