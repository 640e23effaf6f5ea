#include "client/library/months.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <ctime>
#include <string_view>

#include "common/system/files.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {
namespace {

constexpr std::int32_t months_in_a_year = 12;
constexpr std::size_t most_bytes_of_a_time_zone = 1U << 20U;

// A name and an offset, such as "EST5EDT" or "<+03>-3", for which the C library needs no file.
bool is_time_zone_rule(std::string_view text) {
  const auto letters = static_cast<std::size_t>(std::ranges::find_if_not(text, is_letter) - text.begin());
  const std::size_t name_end = text.starts_with('<') ? text.find('>') + 1 : letters;
  std::string_view offset = text.substr(name_end);
  offset.remove_prefix(offset.starts_with('+') || offset.starts_with('-') ? 1 : 0);
  return name_end >= 3 && !offset.empty() && is_digit(offset.front());
}

// The C library takes any other for UTC, and says nothing.
bool is_time_zone(const std::string& name) {
  if (name.empty() || name == "UTC" || name == "GMT" || name == "/etc/localtime" || is_time_zone_rule(name)) {
    return true;
  }
  const char* folder = std::getenv("TZDIR");
  const std::string path = path_from(folder != nullptr && *folder != 0 ? folder : "/usr/share/zoneinfo", name);
  return read_file(path, most_bytes_of_a_time_zone).value_or("").starts_with("TZif");
}

Result<std::string> find_time_zone_name() {
  ::tzset();
  const char* chosen = std::getenv("TZ");
  std::string name = chosen != nullptr ? chosen : "/etc/localtime";
  name.erase(0, name.starts_with(':') ? 1 : 0);
  if (!is_time_zone(name)) {
    return fail({.cause = fmt::format("TZ is {}, which is no time zone on this host", in_quotes(name)),
                 .remedy = "unset it, or give one such as Europe/Berlin"});
  }
  constexpr std::string_view folder = "zoneinfo/";
  if (std::array<char, PATH_MAX> target{};
      name.starts_with('/') && !name.contains(folder) && ::readlink(name.c_str(), target.data(), PATH_MAX - 1) > 0) {
    name = target.data();
  }
  if (const std::size_t at = name.rfind(folder); at != std::string::npos) {
    return name.substr(at + folder.size());
  }
  return name.empty() || name.starts_with('/') ? std::string{::tzname[0]} : name;
}

}  // namespace

Month Month::of(Time time) {
  const std::time_t seconds = whole_seconds(time.time_since_epoch());
  std::tm fields{};
  ::localtime_r(&seconds, &fields);
  return {(fields.tm_year * months_in_a_year) + fields.tm_mon};
}

Time Month::start() const {
  std::tm fields{
      .tm_mday = 1, .tm_mon = number % months_in_a_year, .tm_year = number / months_in_a_year, .tm_isdst = -1};
  return Time{std::chrono::seconds{std::mktime(&fields)}};
}

std::string Month::text() const {
  return fmt::format("{}-{:02}", 1900 + (number / months_in_a_year), (number % months_in_a_year) + 1);
}

const Result<std::string>& time_zone_name() {
  static const Result<std::string> name = find_time_zone_name();
  return name;
}

}  // namespace allot
