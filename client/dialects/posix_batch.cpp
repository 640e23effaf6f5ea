#include "client/dialects/posix_batch.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "client/library/context.h"
#include "client/output/table.h"
#include "common/model/limits.h"
#include "common/model/selector.h"
#include "common/model/try.h"
#include "common/system/assumed_shell.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/pattern.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::posix_batch {
namespace {

// These schedulers start a login shell, whose profile defines `module`. Here its definition travels with the job.
constexpr auto module_system_variables = std::to_array<std::string_view>({
    "BASH_FUNC_module%%",
    "BASH_FUNC_ml%%",
    "BASH_FUNC__module_raw%%",
    "MODULEPATH",
    "MODULESHOME",
    "MODULES_CMD",
    "LMOD_CMD",
    "LMOD_DIR",
    "LMOD_PKG",
});

std::optional<Uid> owner_of_directory(const std::string& path) {
  struct stat status{};
  const bool found = ::stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
  return found ? std::optional{Uid{status.st_uid}} : std::nullopt;
}

// `digits` is CCYYMMDDhhmm, or its end.
Result<Time> time_of_digits(std::string_view digits, std::string_view seconds, Time now) {
  std::string full = format_time(now, "%Y%m%d%H%M");
  full.replace(full.size() - digits.size(), digits.size(), digits);
  return parse_time(fmt::format("{}-{}-{} {}:{}:{}", full.substr(0, 4), full.substr(4, 2), full.substr(6, 2),
                                full.substr(8, 2), full.substr(10, 2), seconds),
                    now);
}

std::string pattern_from_dollars(std::string_view text, const Labels& patterns) {
  std::string pattern;
  for (Scanner in{text}; !in.done();) {
    pattern += pattern_literal(in.take_while([](char letter) { return letter != '$'; }));
    if (!in.take("$")) {
      break;
    }
    Scanner ahead = in;
    const bool braced = ahead.take("{");
    const std::string name{ahead.take_while([](char c) { return is_letter(c) || is_digit(c) || c == '_'; })};
    const auto known = patterns.find(name);
    if (known != patterns.end() && (!braced || ahead.take("}"))) {
      pattern += known->second;
      in = ahead;
    } else {
      pattern += '$';
    }
  }
  return pattern;
}

// Empty if the pattern has a placeholder that only the job's start fills.
std::string as_known_now(const std::string& pattern) {
  const std::string user = find_account(own_uid()).value_or(Account{}).name;
  return expand_pattern(pattern, {.values = {{"user", user}}}).value_or("");
}

}  // namespace

Result<Script> read_script_operand(const Words& operands) {
  // The job's shell, directory and file names come from the account, and must not change because a lookup fails.
  if (const auto account = find_account(own_uid()); !account && account.error().fault != Fault::not_found) {
    return fail(account.error());
  }
  return read_script(operands.empty() ? "-" : operands.front());
}

std::string default_job_name(const Script& script) { return script.path.empty() ? "STDIN" : base_name(script.path); }

Result<Time> parse_date_time(std::string_view text, Time now) {
  Scanner in{trim(text)};
  const std::string_view digits = in.take_while(is_digit);
  const std::string_view seconds = in.take(".") ? in.take_while(is_digit) : "00";
  if (!in.done()) {
    return parse_time(text, now);
  }
  const Error malformed{.cause = fmt::format("{} is not a time", in_quotes(text)),
                        .remedy = "write [[CC]YY]MMDDhhmm[.SS] or hhmm"};
  if (digits.size() < 4 || digits.size() > 12 || digits.size() % 2 != 0 || seconds.size() != 2) {
    return fail(malformed);
  }
  const int days_to_try = digits.size() <= 6 ? 62 : 0;  // two months hold every day of a month
  for (int day = 0; day <= days_to_try; ++day) {
    const Result<Time> time = time_of_digits(digits, seconds, now + std::chrono::days{day});
    if (time && (days_to_try == 0 || *time + std::chrono::minutes{1} > now)) {
      return time;
    }
  }
  return fail(malformed);
}

Result<Time> parse_date_time_now(std::string_view text) { return parse_date_time(text, wall_clock()); }

Result<std::int32_t> parse_priority(std::string_view text) {
  return static_cast<std::int32_t>(TRY(parse_integer(text, -1024, 1024)));
}

Result<Duration> parse_clock(std::string_view text) {
  constexpr std::array<std::int64_t, 4> seconds_in{1, 60, 3600, 86400};
  const Words fields = split(trim(text), ':');
  if (fields.empty() || fields.size() > seconds_in.size() ||
      trim(text).find_first_not_of("0123456789:.") != std::string_view::npos) {
    return parse_duration(text);
  }
  double seconds = 0;
  for (std::size_t at = 0; at < fields.size(); ++at) {
    const double amount = fields[at].empty() ? 0 : TRY(parse_number(fields[at]));
    seconds += amount * static_cast<double>(seconds_in.at(fields.size() - 1 - at));
  }
  if (seconds > in_seconds(std::chrono::days{limits::duration_days})) {
    return fail("{} is too long: the most is {} days", in_quotes(text), limits::duration_days);
  }
  return std::chrono::round<Duration>(std::chrono::duration<double>{seconds});
}

Result<> set_mail_events(MailRequest& mail, std::string_view letters, std::string_view others) {
  const std::string events = lower(letters);
  if (events.empty() || events.find_first_not_of(fmt::format("aben,{}", others)) != std::string::npos) {
    return fail({.cause = fmt::format("{} is not a list of mail events", in_quotes(letters)),
                 .remedy = "use a (abort), b (begin), e (end) or n (none)"});
  }
  mail.on_begin = events.contains('b');
  mail.on_end = events.contains('e');
  mail.on_failure = events.find_first_of("aef") != std::string::npos;
  mail.for_each_task = events.contains('j');
  mail.no_notices = events == "n" || events == "p";
  return {};
}

Option hold_types_option() {
  return honoured("-h", "TYPES", "The hold: u, o and s are all the same here", [](const Given& given) {
    const std::string types = given.value();
    const bool known = !types.empty() && types.find_first_not_of("uos,") == std::string::npos;
    return known ? Result<>{} : fail("{} is not made of u, o and s", in_quotes(types));
  });
}

Words list_items(std::string_view list) {
  Words items(1);
  for (Scanner in{list}; !in.done();) {
    const char letter = in.next();
    const bool quotes = (letter == '"' || letter == '\'') && items.back().ends_with('=') && in.rest().contains(letter);
    if (quotes) {
      items.back() += in.take_while([&](char inner) { return inner != letter; });
      in.next();
    } else if (letter == ',') {
      items.emplace_back();
    } else {
      items.back() += letter;
    }
  }
  items = transformed<std::string>(items, trim);
  std::erase(items, "");
  return items;
}

Handler append_items(Words& target) {
  return effect([&target](const Given& given) { extend(target, list_items(given.value())); });
}

Given as_setting(std::string_view item) {
  const std::size_t equals = item.find('=');
  Given setting{.name = lower(trim(item.substr(0, equals)))};
  if (equals != std::string_view::npos) {
    setting.values.emplace_back(trim(item.substr(equals + 1)));
  }
  return setting;
}

namespace {

bool takes_resource(const Options& table, std::string_view name) {
  const Option* row = find_option(table, name);
  return row != nullptr && row->disposition != Disposition::refused;
}

}  // namespace

std::optional<Given> as_resource(const Options& table, std::string_view item, SiteNames& names) {
  Given setting = as_setting(item);
  const std::optional<std::string> name =
      takes_resource(table, setting.name) ? setting.name : names.resource(setting.name);
  if (!name) {
    return std::nullopt;
  }
  setting.name = lower(*name);
  return setting;
}

Result<> apply_resource(const Options& table, const Given& setting, const Given& option, Remarks& remarks) {
  Result<> applied = apply_setting(table, setting, option, remarks);
  if (applied || takes_resource(table, setting.name)) {
    return applied;
  }
  const bool is_time = setting.name == "time" || setting.name == "walltime";
  const std::string_view time_limit = takes_resource(table, "h_rt") ? "h_rt" : "walltime";
  return fail(with_resource_advice(applied.error(), setting.name, is_time ? time_limit : ""));
}

Result<> apply_setting(const Options& table, const Given& setting, const Given& option, Remarks& remarks) {
  const Option* row = find_option(table, setting.name);
  if (row == nullptr) {
    return fail("unknown name {}{}", in_quotes(setting.name), did_you_mean(setting.name, option_names(table)));
  }
  if (setting.value().empty() && !row->value.starts_with('[') && row->disposition != Disposition::refused) {
    return fail({.cause = fmt::format("{} needs a value", setting.name),
                 .remedy = fmt::format("write {}={}", setting.name, row->value)});
  }
  const std::size_t earlier = remarks.warnings.size();
  TRY(apply_options(table, {&setting, 1}, remarks));
  for (std::string& warning : std::span{remarks.warnings}.subspan(earlier)) {
    warning = fmt::format("{} {}", option.place(), warning);
  }
  return {};
}

Result<std::string> feature_selector(std::string_view name) {
  if (name.empty() || !std::ranges::all_of(name, is_word_character)) {
    return fail("{} cannot be the name of a node's feature", in_quotes(name));
  }
  return std::string{name};
}

std::string attribute_selector(std::string_view name, std::string_view value) {
  return Selector{.kind = Selector::Kind::comparison, .name = std::string{name}, .value = std::string{value}}.text();
}

std::string node_named(std::string_view host) { return std::string{host.substr(0, host.find('.'))}; }

std::string without_host(std::string_view path) {
  const std::size_t colon = path.find(':');
  return std::string{colon < path.find('/') ? path.substr(colon + 1) : path};
}

std::string path_pattern(const std::string& directory, std::string_view path, Labels known) {
  known.insert({{"HOME", pattern_literal(home_directory())}, {"USER", "{user}"}});
  const bool from_home = path == "~" || path.starts_with("~/");
  const std::string pattern =
      pattern_from_dollars(from_home ? fmt::format("$HOME{}", path.substr(1)) : std::string{path}, known);
  return path.empty() ? pattern_literal(directory) : path_from(pattern_literal(directory), pattern);
}

bool names_directory(const std::string& pattern) {
  return pattern.ends_with('/') || owner_of_directory(as_known_now(pattern)).has_value();
}

std::string name_in_file(std::string_view name) {
  return name.contains('/') ? pattern_literal(join(split(name, '/'), "_")) : "{name}";
}

std::string home_directory() {
  if (const AssumedShell* assumed = AssumedShell::present()) {
    return assumed->owner.home;
  }
  const std::string named = environment_variable("HOME").value_or("/");
  const Result<Account> account = find_account(own_uid());
  // After su or sudo, $HOME may still be another user's.
  const bool is_own = named.starts_with('/') && named != "/" && owner_of_directory(named) == own_uid();
  return is_own || !account ? named : account->home;
}

std::string directory_from(const std::string& here, std::string_view path) {
  return path == "." ? here : as_known_now(path_pattern(here, path, {{"PWD", pattern_literal(here)}}));
}

Result<Context> job_context(bool inherit, const Words& exports, std::string_view origin_prefix) {
  constexpr std::size_t most_exports = 10'000;
  if (exports.size() > most_exports) {
    return fail("-v may name at most {} variables", most_exports);
  }
  Context context = capture_context();
  if (!inherit) {
    drop_environment(context);
    set_variable(context, "HOME", home_directory());
    for (const std::string_view name : module_system_variables) {
      TRY(export_variable(context, name));
    }
  }
  for (const std::string& assignment : exports) {
    TRY(export_variable(context, assignment));
  }
  for (const char* name : {"HOME", "LANG", "LOGNAME", "MAIL", "PATH", "SHELL", "TZ"}) {
    if (const std::optional<std::string> value = environment_variable(name)) {
      context.variables[fmt::format("{}{}", origin_prefix, name)] = pattern_literal(*value);
    }
  }
  context.variables[fmt::format("{}HOST", origin_prefix)] = "{submit_host}";
  context.variables[fmt::format("{}WORKDIR", origin_prefix)] = pattern_literal(TRY(current_directory()));
  return context;
}

std::string column_word(std::string_view text, std::size_t width) {
  std::string word = clipped(printable(text), width);
  std::ranges::replace(word, ' ', '_');
  return word;
}

std::string column(std::string_view text, std::size_t width) { return padded(column_word(text, width), width); }

std::string mail_events_text(const MailRequest& mail) {
  return fmt::format("{}{}{}{}", mail.on_failure ? "a" : "", mail.on_begin ? "b" : "", mail.on_end ? "e" : "",
                     mail.for_each_task ? "j" : "");
}

std::string stream_text(const JobView& job, Stream stream, const std::string& index, std::string_view cluster) {
  const Run placeholder{.id = {job.job.id, first_attempt}, .queue = job.queue, .placement = {{.node = "*"}}};
  PatternValues values = pattern_values(job.job, placeholder, "*");
  values.values["cluster"] = cluster;
  if (job.job.request.array) {
    values.values["index"] = index;
    values.values["id"] = fmt::format("{}_{}", job.job.id, index);
    values.values["task"] = "*";
  }
  const Launch& launch = job.job.request.launch;
  const std::string& pattern = launch.file_for(stream);
  return path_from(launch.directory, expand_pattern(pattern, values).value_or(pattern));
}

std::string clock_text(Duration span) {
  const std::int64_t seconds = whole_seconds(span);
  return fmt::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

std::string date_text(Time time) { return format_time(time, "%a %b %e %H:%M:%S %Y"); }

}  // namespace allot::posix_batch
