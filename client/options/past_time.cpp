#include "client/options/past_time.h"

#include <algorithm>
#include <string>

#include "common/model/try.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {
namespace {

constexpr std::size_t digits_of_a_year = 4;
constexpr std::size_t digits_of_unix_seconds = 9;  // at least, since 1973

Result<Time> time_ago(std::string_view span, Time now) { return std::max(now - TRY(parse_duration(span)), Time{}); }

// From noon, which a change to or from summer time cannot move to another day.
Result<Time> noon_yesterday(Time now) { return TRY(parse_time("today noon", now)) - std::chrono::days{1}; }

Result<Time> past_time(const std::string& text, Time now, std::optional<Time> after) {
  Scanner in{text};
  if (in.take("yesterday")) {
    return parse_time("today" + std::string{in.rest()}, TRY(noon_yesterday(now)));
  }
  const bool from_now = in.take("now");
  in.skip_blanks();
  if (in.take("-")) {
    return time_ago(in.rest(), now);
  }
  if (text.ends_with("ago")) {
    return time_ago(text.substr(0, text.rfind("ago")), now);
  }
  const std::size_t digits = from_now ? 0 : in.take_while(is_digit).size();
  if (digits >= digits_of_unix_seconds && parse_number(text)) {
    return parse_time("@" + text, now);
  }
  if (digits == digits_of_a_year && in.done()) {
    return parse_time(text + "-01-01", now);
  }
  if (const auto month = parse_time(text + "-01", now); month && digits == digits_of_a_year && !text.contains(':')) {
    return month;
  }
  if ((digits > 0 && in.peek() == ':') || text.starts_with("noon") || text.starts_with("midnight")) {
    return parse_time(text, after.value_or(now - std::chrono::days{1}));
  }
  const bool is_date = digits == digits_of_a_year && in.peek() == '-';  // and not so many days and hours
  return !is_date && parse_duration(text) ? time_ago(text, now) : parse_time(text, now);
}

}  // namespace

Result<Time> parse_past_time(std::string_view text, Time now, std::optional<Time> after) {
  const auto time = past_time(lower(trim(text)), now, after);
  if (!time) {
    return fail({.cause = fmt::format("{} is not a time between the years 1970 and 2199", in_quotes(text)),
                 .remedy = "write, for example, 30d, yesterday, 08:00, 2027-01 or '2027-01-05 08:00'",
                 .fault = Fault::usage});
  }
  return time;
}

}  // namespace allot
