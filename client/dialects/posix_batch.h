#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client/dialects/site_names.h"
#include "client/library/client.h"
#include "client/library/script.h"
#include "client/library/task_rows.h"
#include "common/model/job.h"
#include "common/options/option.h"
#include "common/site/site.h"
#include "common/text/lists.h"

// What TORQUE and Grid Engine both take from the batch utilities of POSIX.
namespace allot::posix_batch {

// Names and values in the order that a listing shows them.
using Fields = std::vector<std::pair<std::string, std::string>>;

// Submitting

// The first operand, or standard input if there is none.
Result<Script> read_script_operand(const Words& operands);
// The script's file name, or STDIN.
std::string default_job_name(const Script& script);

// "[[[[CC]YY]MM]DD]hhmm[.SS]" in local time, or what parse_time() takes. With no day or month it is the next such time.
Result<Time> parse_date_time(std::string_view text, Time now);
Result<Time> parse_date_time_now(std::string_view text);
Result<std::int32_t> parse_priority(std::string_view text);
// Seconds in fields with colons between, from the right: seconds, minutes, hours and days. A field may be empty or
// overflow. Anything else is left to parse_duration().
Result<Duration> parse_clock(std::string_view text);
// Of -m: letters among a, b, e and n, and the dialect's `others`.
Result<> set_mail_events(MailRequest& mail, std::string_view letters, std::string_view others);

// The -h of qhold and qrls.
Option hold_types_option();

// The items of "a=1,b='x,y'", without blanks around them or quotes in them.
Words list_items(std::string_view list);
Handler append_items(Words& target);
// An item of -l or -W, "name=value" or "name", as the use of an option with that name in lower case.
Given as_setting(std::string_view item);
// Applies one setting from the value of `option`, whose place then leads any warning.
Result<> apply_setting(const Options& table, const Given& setting, const Given& option, Remarks& remarks);

// An item of -l under the name that the site gives it, if `table` lacks or refuses its own. None if the site ignores
// it.
std::optional<Given> as_resource(const Options& table, std::string_view item, SiteNames& names);
// As apply_setting(). If `table` lacks or refuses the name, the error says how the site can give it a meaning.
Result<> apply_resource(const Options& table, const Given& setting, const Given& option, Remarks& remarks);

// The selector for a feature, or for an attribute's value, whatever characters they hold.
Result<std::string> feature_selector(std::string_view name);
std::string attribute_selector(std::string_view name, std::string_view value);
// A node's name has no domain.
std::string node_named(std::string_view host);

// The path in "[HOST:]PATH". Files are opened on the job's node, so the host has no say.
std::string without_host(std::string_view path);
// The absolute pattern for a path with ~, $HOME, $USER and the `known` variables in it. Other names stay as they are.
std::string path_pattern(const std::string& directory, std::string_view path, Labels known);
// Whether such a pattern names a directory for the usual file, and not the file itself.
bool names_directory(const std::string& pattern);
// The pattern for the job's name within a file's name.
std::string name_in_file(std::string_view name);

// Where a job starts unless it says otherwise.
std::string home_directory();
// The absolute path of a directory, in which ~ and $HOME may stand.
std::string directory_from(const std::string& here, std::string_view path);
// The environment of a fresh login, or with `inherit` this process's, and then the `exports` of -v. It also has
// HOME, PATH and others of this process under `origin_prefix`, "PBS_O_".
Result<Context> job_context(bool inherit, const Words& exports, std::string_view origin_prefix);

// Listing

// "h_rt=300,h_vmem=1G"
std::string list_text(const auto& fields) {
  return join(fields, ",", [](const auto& field) { return fmt::format("{}={}", field.first, field.second); });
}
// Printable, cut to `width`, and with _ for blanks: programs split these listings into words.
std::string column_word(std::string_view text, std::size_t width);
// The same, padded to `width`.
std::string column(std::string_view text, std::size_t width);
// "abe", or empty.
std::string mail_events_text(const MailRequest& mail);
// The path of a job's stream, with `index` for a task's, and * for whatever else only its start decides.
std::string stream_text(const JobView& job, Stream stream, const std::string& index, std::string_view cluster = "*");
// "100:05:00"
std::string clock_text(Duration span);
// "Fri Dec 25 12:46:37 2026"
std::string date_text(Time time);

}  // namespace allot::posix_batch
