#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/model/error.h"
#include "common/model/resources.h"
#include "common/model/time.h"

// Each parser ignores surrounding blanks and letter case, quotes the text in its error, and refuses what is past
// common/model/limits.h.
namespace allot {

Result<std::int64_t> parse_integer(std::string_view text, std::int64_t least, std::int64_t most);
Result<std::uint32_t> parse_count(std::string_view text, std::uint32_t least = 0);
// From 1 to as many tasks as a part of a job may have.
Result<std::uint32_t> parse_positive(std::string_view text);
Result<double> parse_number(std::string_view text);
// true, yes, y, on, 1 and their opposites.
Result<bool> parse_boolean(std::string_view text);

enum class SizeUnit { bytes, kilobytes, megabytes, gigabytes };

// "512M", "4G", "4 GB", "2.5GiB", in powers of 1024, rounded up. A bare number is in `bare`.
Result<std::int64_t> parse_bytes(std::string_view text, SizeUnit bare);
Result<Megabytes> parse_size(std::string_view text, SizeUnit bare = SizeUnit::megabytes);
inline Result<Megabytes> parse_megabytes(std::string_view text) { return parse_size(text); }
Megabytes megabytes_holding(std::int64_t bytes);
// Exact: "4G", "64322M".
std::string format_size(Megabytes size);
// For reading: "62.8G".
std::string format_size_roughly(Megabytes size);

// "2", or a fraction of one card: "0.5".
Result<Gpus> parse_gpus(std::string_view text);
std::string format_gpus(Gpus gpus);

// "90s", "2h", "1h30m", "1.5 hours", "28d", "250ms", "1:30:00", "2-12:00:00". A bare number other than 0, and "1:30",
// mean different things to different schedulers and are refused as ambiguous.
Result<Duration> parse_duration(std::string_view text);
// Exact, and parses back: "2h", "1d12h", "1m30s".
std::string format_duration(Duration span);
// The two largest units: "3h12m".
std::string format_duration_roughly(Duration span);
// Likewise, rounded down to seconds, and never negative.
std::string format_whole_seconds(Duration span);

inline constexpr Time latest_time = std::chrono::sys_days{std::chrono::year{2200} / 1 / 1};

// "now", "now+2h", "+2h", "2h", "tomorrow", "tomorrow 08:00", "16:00" or "tuesday 09:00" (the next one), "2027-01-05",
// "2027-01-05 08:00[:00]" (also with T, slashes, Z or an offset), "@1800000000". Local time unless it says otherwise.
Result<Time> parse_time(std::string_view text, Time now);
// The same local time of day, whatever daylight saving does between.
Time a_week_after(Time time);
// Local time, by strftime.
std::string format_time(Time time, const char* layout = "%Y-%m-%d %H:%M:%S");

// "USR1", "SIGUSR1", "10"
Result<int> parse_signal(std::string_view text);
// "SIGUSR1"
std::string signal_name(int signal);

}  // namespace allot
