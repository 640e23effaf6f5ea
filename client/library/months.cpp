#include "client/library/months.h"

#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <ctime>
#include <string_view>

#include "common/text/units.h"

namespace allot {
namespace {

constexpr std::int32_t months_in_a_year = 12;

std::string find_time_zone_name() {
  ::tzset();
  const char* chosen = std::getenv("TZ");
  std::string name = chosen != nullptr ? chosen : "/etc/localtime";
  name.erase(0, name.starts_with(':') ? 1 : 0);
  constexpr std::string_view folder = "zoneinfo/";
  if (std::array<char, PATH_MAX> target{};
      name.starts_with('/') && !name.contains(folder) && ::readlink(name.c_str(), target.data(), PATH_MAX - 1) > 0) {
    name = target.data();
  }
  if (const std::size_t at = name.rfind(folder); at != std::string::npos) {
    return name.substr(at + folder.size());
  }
  return name.empty() || name.starts_with('/') ? ::tzname[0] : name;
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

const std::string& time_zone_name() {
  static const std::string name = find_time_zone_name();
  return name;
}

}  // namespace allot
