#include "common/text/units.h"

#include <csignal>
#include <cstdlib>
#include <ctime>

#include "tests/common/results.h"
#include "tests/common/seeded_random.h"

namespace allot {
namespace {

using namespace std::chrono_literals;

TEST(Units, Numbers) {
  EXPECT_EQ(must(parse_count(" +08 ")), 8U);
  EXPECT_THAT(parse_count("0", 1), IsRefusedWith("the least is 1"));
  EXPECT_THAT(parse_count("99999999999999999999"), IsRefusedWith("too large"));
  EXPECT_THAT(parse_count("8x"), IsRefusedWith("'8x' is not a whole number"));
  EXPECT_THAT(parse_number("nan"), IsRefusedWith("not a number"));
  EXPECT_TRUE(must(parse_boolean("Yes")));
}

TEST(Units, SizesInAnySpelling) {
  for (const char* text : {"2560", "2560M", "2.5G", "2.5 gb", "2.5GiB", "2.5Gi", "2621440k", "2.5 gigabytes"}) {
    EXPECT_EQ(must(parse_size(text)), Megabytes{2560}) << text;
  }
  EXPECT_EQ(must(parse_size("1", SizeUnit::bytes)), Megabytes{1});
  for (const char* text : {"lots", "", "-1G", "4X", "1,5G", "4G4", "99999P"}) {
    EXPECT_FALSE(parse_size(text)) << text;
  }
  EXPECT_EQ(format_size({4096}), "4G");
  EXPECT_EQ(format_size({64322}), "64322M");
  EXPECT_EQ(format_size_roughly({64322}), "62.8G");
}

TEST(Units, Gpus) {
  EXPECT_EQ(must(parse_gpus("0.5")), Gpus{500});
  EXPECT_EQ(format_gpus(one_gpu * 2), "2");
  EXPECT_THAT(parse_gpus("1.5"), IsRefusedWith("fraction of one card"));
  EXPECT_THAT(parse_gpus("0.0001"), IsRefusedWith("too small"));
}

TEST(Units, DurationsInAnySpelling) {
  for (const char* text : {"5400s", "90M", "1h30m", "1 hour 30 min", "1.5 hours", "1:30:00", "0-01:30", "0:1:30:0"}) {
    EXPECT_EQ(must(parse_duration(text)), 90min) << text;
  }
  EXPECT_THAT(parse_duration("90"), IsRefusedWith("90s, 90m or 90h"));
  EXPECT_THAT(parse_duration("1:30"), IsRefusedWith("1:30:00 or 0:1:30"));
  EXPECT_THAT(parse_duration("99999999999999999999d"), IsRefusedWith("too long"));
  for (const char* text : {"", "soon", "-1h", "1h30", "1:2:3:4:5", "1-2-3"}) {
    EXPECT_FALSE(parse_duration(text)) << text;
  }
}

TEST(Units, ADurationParsesBack) {
  EXPECT_EQ(format_duration(36h), "1d12h");
  EXPECT_EQ(format_duration_roughly(3h + 12min + 5s), "3h12m");
  SeededRandom rng{6};
  for (int turn = 0; turn < 1000; ++turn) {
    const Duration span = Duration{rng.below(1'000'000'000)} * (turn % 2 == 0 ? 1 : 1'000'000);
    ASSERT_EQ(must(parse_duration(format_duration(span))), span);
  }
}

TEST(Units, Signals) {
  for (const char* text : {"usr1", "SIGUSR1", "10"}) {
    EXPECT_EQ(must(parse_signal(text)), SIGUSR1);
  }
  for (int signal = 1; signal < NSIG; ++signal) {
    EXPECT_EQ(must(parse_signal(signal_name(signal))), signal);
  }
  EXPECT_THAT(parse_signal("0"), IsRefusedWith("not a signal"));
}

// In central Europe, on the eve of summer time.
class Times : public testing::Test {
 protected:
  void SetUp() override {
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
  }
  void TearDown() override {
    unsetenv("TZ");
    tzset();
  }

  static Result<Time> parsed(std::string_view text) {
    return parse_time(text, std::chrono::sys_days{2027y / 3 / 27} + 11h);
  }
  static std::string local(std::string_view text) { return format_time(must(parsed(text)), "%m-%d %H:%M"); }
};

TEST_F(Times, FromNow) {
  EXPECT_EQ(local("now"), "03-27 12:00");
  for (const char* text : {"now+2h", "NOW + 2 hours", "+2h", "2h", "14:00", "today 14:00", "13:00Z"}) {
    EXPECT_EQ(local(text), "03-27 14:00") << text;
  }
  EXPECT_EQ(local("08:00"), "03-28 08:00");
  EXPECT_EQ(local("tomorrow"), "03-28 00:00");
  EXPECT_EQ(local("+1d"), "03-28 13:00");
}

TEST_F(Times, OnTheCalendar) {
  for (const char* text :
       {"2027-01-15 09:00", "2027/1/15 9:00:00", "2027-01-15T08:00:00Z", "2027-01-15 03:00 -05:00", "@1800000000"}) {
    EXPECT_EQ(unix_seconds(must(parsed(text))), 1'800'000'000) << text;
  }
  for (const char* text : {"", "2027-02-30", "01/02/2027", "25:00", "2027-01-15 9", "9999-01-01", "@1e99", "nowish"}) {
    EXPECT_FALSE(parsed(text)) << text;
  }
}

}  // namespace
}  // namespace allot
