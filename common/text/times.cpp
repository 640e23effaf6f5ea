#include <algorithm>
#include <array>
#include <ctime>
#include <optional>

#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {

namespace {

using FractionalSpan = std::chrono::duration<double, Duration::period>;

struct TimeUnit {
  Duration length;
  std::array<std::string_view, 5> names;  // the first is the one we write
};

constexpr std::array<TimeUnit, 7> time_units{{
    {std::chrono::weeks{1}, {"w", "wk", "week", "weeks"}},
    {std::chrono::days{1}, {"d", "day", "days"}},
    {std::chrono::hours{1}, {"h", "hr", "hrs", "hour", "hours"}},
    {std::chrono::minutes{1}, {"m", "min", "mins", "minute", "minutes"}},
    {std::chrono::seconds{1}, {"s", "sec", "secs", "second", "seconds"}},
    {std::chrono::milliseconds{1}, {"ms", "msec", "millisecond", "milliseconds"}},
    {Duration{1}, {"us", "usec", "microsecond", "microseconds"}},
}};
constexpr auto written_time_units = std::span{time_units}.subspan<1>();

std::optional<double> take_decimal(Scanner& in) {
  const auto number = parse_number(in.take_while([](char c) { return is_digit(c) || c == '.'; }));
  return number ? std::optional{*number} : std::nullopt;
}

// "1h30m", "1.5 hours"
std::optional<FractionalSpan> span_in_units(std::string_view text) {
  Scanner in{text};
  FractionalSpan sum{};
  do {
    const auto number = take_decimal(in);
    in.skip_blanks();
    const std::string_view name = in.take_while(is_letter);
    const auto* unit = std::ranges::find_if(
        time_units, [&](const TimeUnit& known) { return std::ranges::find(known.names, name) != known.names.end(); });
    if (!number || name.empty() || unit == time_units.end()) {
      return std::nullopt;
    }
    sum += *number * unit->length;
    in.skip_blanks();
  } while (!in.done());
  return sum;
}

// "H:M:S", "D:H:M:S", "D-H[:M[:S]]"
std::optional<FractionalSpan> span_as_clock(std::string_view text) {
  Scanner in{text};
  std::vector<double> fields;
  bool has_days = false;
  do {
    const auto number = take_decimal(in);
    if (!number || fields.size() == 4) {
      return std::nullopt;
    }
    fields.push_back(*number);
    has_days = has_days || (fields.size() == 1 && in.peek() == '-');
  } while (in.take(has_days && fields.size() == 1 ? "-" : ":"));
  if (!in.done() || (!has_days && fields.size() < 3)) {
    return std::nullopt;
  }
  FractionalSpan sum{};
  for (std::size_t unit = has_days || fields.size() == 4 ? 0 : 1; const double field : fields) {
    sum += field * written_time_units[unit++].length;
  }
  return sum;
}

std::string span_text(Duration span, std::size_t most_units) {
  std::string text = span < Duration::zero() ? "-" : "";
  span = std::chrono::abs(span);
  for (std::size_t used = 0; const TimeUnit& unit : written_time_units) {
    const std::int64_t count = span / unit.length;
    if (used > 0 || count > 0) {
      ++used;
    }
    if (count > 0 && used <= most_units) {
      text += fmt::format("{}{}", count, unit.names.front());
    }
    span %= unit.length;
  }
  return text.empty() ? "0s" : text;
}

std::optional<int> take_field(Scanner& in, int least, int most) {
  const auto number = parse_integer(in.take_while(is_digit), least, most);
  return number ? std::optional{static_cast<int>(*number)} : std::nullopt;
}

// "2027-01-05", "2027/01/05"
bool take_date(Scanner& in, std::tm& fields) {
  Scanner ahead = in;
  const auto separator = [&] { return ahead.take("-") || ahead.take("/"); };
  const auto year = take_field(ahead, 1970, 9999);
  const auto month = year && separator() ? take_field(ahead, 1, 12) : std::nullopt;
  const auto day = month && separator() ? take_field(ahead, 1, 31) : std::nullopt;
  if (!day || !(std::chrono::year{*year} / *month / *day).ok()) {
    return false;
  }
  fields.tm_year = *year - 1900;
  fields.tm_mon = *month - 1;
  fields.tm_mday = *day;
  in = ahead;
  return true;
}

// "08:00", "08:00:30.5", "noon", "midnight"
bool take_time_of_day(Scanner& in, std::tm& fields) {
  if (in.take("noon")) {
    fields.tm_hour = 12;
    return true;
  }
  if (in.take("midnight")) {
    return true;
  }
  const auto hour = take_field(in, 0, 23);
  const auto minute = hour && in.take(":") ? take_field(in, 0, 59) : std::nullopt;
  const auto second = in.take(":") ? take_field(in, 0, 59) : 0;
  if (!minute || !second) {
    return false;
  }
  if (in.take(".")) {
    in.take_while(is_digit);
  }
  fields.tm_hour = *hour;
  fields.tm_min = *minute;
  fields.tm_sec = *second;
  return true;
}

// "z", "utc", "+01:00", "-0500", "+01"
std::optional<Duration> utc_offset(std::string_view text) {
  if (text == "z" || text == "utc") {
    return Duration::zero();
  }
  std::string digits{text.substr(1)};
  std::erase(digits, ':');
  const auto clock = parse_integer(digits.size() == 2 ? digits + "00" : digits, 0, 2359);
  if ((text.front() != '+' && text.front() != '-') || (digits.size() != 2 && digits.size() != 4) || !clock ||
      *clock % 100 > 59) {
    return std::nullopt;
  }
  return std::chrono::minutes{*clock / 100 * 60 + *clock % 100} * (text.front() == '-' ? -1 : 1);
}

std::tm local_fields(Time time) {
  const std::time_t seconds = whole_seconds(time.time_since_epoch());
  std::tm fields{};
  localtime_r(&seconds, &fields);
  return fields;
}

// Local time, unless there is an offset from UTC.
Time time_from_fields(std::tm fields, std::optional<Duration> offset) {
  fields.tm_isdst = -1;
  return Time{std::chrono::seconds{offset ? timegm(&fields) : std::mktime(&fields)}} - offset.value_or(Duration{});
}

// "tuesday" or "tue". Sunday is 0.
std::optional<int> take_weekday(Scanner& in) {
  constexpr std::array<std::string_view, 7> names{"sunday",   "monday", "tuesday", "wednesday",
                                                  "thursday", "friday", "saturday"};
  for (int day = 0; day < std::ssize(names); ++day) {
    if (in.take(names.at(day)) || in.take(names.at(day).substr(0, 3))) {
      return day;
    }
  }
  return std::nullopt;
}

std::optional<Time> calendar_time(std::string_view text, Time now) {
  std::tm fields = local_fields(now);
  fields.tm_hour = fields.tm_min = fields.tm_sec = 0;
  Scanner in{text};
  const bool tomorrow = in.take("tomorrow");
  const std::optional<int> weekday = tomorrow ? std::nullopt : take_weekday(in);
  const bool has_day = tomorrow || weekday || in.take("today") || take_date(in, fields);
  fields.tm_mday += tomorrow ? 1 : weekday ? (*weekday + 7 - fields.tm_wday) % 7 : 0;
  if (has_day && !in.take("t")) {
    in.skip_blanks();
  }
  if (!(has_day && in.done()) && !take_time_of_day(in, fields)) {
    return std::nullopt;
  }
  in.skip_blanks();
  const auto offset = in.done() ? std::nullopt : utc_offset(in.rest());
  if (!in.done() && !offset) {
    return std::nullopt;
  }
  if (!has_day) {
    // With an offset, the next such time may fall on yesterday's local date.
    --fields.tm_mday;
    while (time_from_fields(fields, offset) <= now) {
      ++fields.tm_mday;
    }
  }
  fields.tm_mday += weekday && time_from_fields(fields, offset) <= now ? 7 : 0;
  return time_from_fields(fields, offset);
}

Result<Time> unbounded_time(std::string_view text, Time now) {
  const std::string lowered = lower(trim(text));
  Scanner in{lowered};
  const bool from_now = in.take("now");
  in.skip_blanks();
  if (from_now && in.done()) {
    return now;
  }
  if (in.take("+")) {
    return now + TRY(parse_duration(in.rest()));
  }
  if (!from_now && in.take("@")) {
    if (const auto seconds = take_decimal(in); seconds && in.done()) {
      return Time{std::chrono::round<Duration>(
          std::chrono::duration<double>{std::min(*seconds, unix_seconds(latest_time) + 1)})};
    }
  }
  if (const auto time = calendar_time(lowered, now)) {
    return *time;
  }
  if (span_in_units(lowered)) {
    return now + TRY(parse_duration(lowered));
  }
  return fail({.cause = fmt::format("{} is not a time", in_quotes(text)),
               .remedy = "write, for example, now+2h, 16:00, 'tomorrow 08:00' or '2027-01-05 08:00'"});
}

}  // namespace

Result<Duration> parse_duration(std::string_view text) {
  const std::string lowered = lower(trim(text));
  if (const auto bare = parse_number(lowered); bare && *bare >= 0) {
    if (*bare == 0) {
      return Duration::zero();
    }
    return fail({.cause = fmt::format("{} has no unit of time", in_quotes(text)),
                 .remedy = fmt::format("write {0}s, {0}m or {0}h", *bare)});
  }
  auto span = span_in_units(lowered);
  span = span ? span : span_as_clock(lowered);
  if (!span && std::ranges::count(lowered, ':') == 1 && span_as_clock(lowered + ":00")) {
    return fail({.cause = fmt::format("{} could be hours and minutes, or minutes and seconds", in_quotes(text)),
                 .remedy = fmt::format("write {0}:00 or 0:{0}", lowered)});
  }
  if (!span) {
    return fail({.cause = fmt::format("{} is not a duration", in_quotes(text)),
                 .remedy = "write, for example, 90s, 2h, 28d or 1:30:00"});
  }
  if (*span > std::chrono::days{limits::duration_days}) {
    return fail("{} is too long: the most is {} days", in_quotes(text), limits::duration_days);
  }
  return std::chrono::round<Duration>(*span);
}

std::string format_duration(Duration span) { return span_text(span, written_time_units.size()); }

std::string format_duration_roughly(Duration span) {
  const bool brief = std::chrono::abs(span) < std::chrono::seconds{1};
  return span_text(brief ? std::chrono::duration_cast<std::chrono::milliseconds>(span)
                         : std::chrono::duration_cast<std::chrono::seconds>(span),
                   2);
}

std::string format_whole_seconds(Duration span) {
  return format_duration_roughly(std::chrono::floor<std::chrono::seconds>(std::max(span, Duration{})));
}

Result<Time> parse_time(std::string_view text, Time now) {
  const Time time = TRY(unbounded_time(text, now));
  // East of Greenwich, 1970 began before the epoch.
  if (time < Time{} - std::chrono::hours{14} || time > latest_time) {
    return fail("{} is not between the years 1970 and 2199", in_quotes(text));
  }
  return std::max(time, Time{});
}

Time a_week_after(Time time) {
  std::tm fields = local_fields(time);
  fields.tm_mday += 7;
  return time_from_fields(fields, std::nullopt);
}

std::string format_time(Time time, const char* layout) {
  const std::tm fields = local_fields(time);
  std::array<char, 256> text{};
  return {text.data(), std::strftime(text.data(), text.size(), layout, &fields)};
}

}  // namespace allot
