#include "client/dialects/gridengine/qconf/settings.h"

#include <algorithm>
#include <set>

#include "client/dialects/gridengine/qconf/records.h"
#include "client/dialects/gridengine/submit/resources.h"
#include "client/dialects/posix_batch.h"
#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::gridengine {
namespace {

struct Parameter {
  std::string_view key;
  // One that means nothing here has a usual value, and perhaps a reason why no other is taken.
  std::string_view usual;
  std::string_view refusal;
  // One that stands for a key of the site file has these.
  std::string (*get)(const Site& site) = nullptr;
  Result<> (*set)(Site& site, const std::string& value) = nullptr;
};

std::string halftime_of(const Site& site) { return fmt::format("{}", in_seconds(site.fairshare.half_life) / 3600); }

Result<> set_halftime(Site& site, const std::string& value) {
  site.fairshare.half_life = TRY(parse_duration(parse_number(value) ? value + 'h' : value));
  return {};
}

std::string usage_weights_of(const Site& site) {
  return fmt::format("cpu={:.6f},mem={:.6f},io=0.000000", site.fairshare.weights.cpus, site.fairshare.weights.memory);
}

Result<> set_usage_weights(Site& site, const std::string& value) {
  for (const std::string& item : words(value, ", ")) {
    const Given weight = posix_batch::as_setting(item);
    const double amount = TRY(parse_number(weight.value()));
    if (weight.name == "cpu" || weight.name == "mem") {
      (weight.name == "cpu" ? site.fairshare.weights.cpus : site.fairshare.weights.memory) = amount;
    } else if (amount != 0) {
      return fail("{} is not measured, so its weight must be 0", in_quotes(weight.name));
    }
  }
  return {};
}

// A hook runs as its worker's user. Grid Engine runs one as the job's owner unless it names another user.
template <std::string Hooks::* hook>
std::string hook_of(const Site& site) {
  return (site.hooks.*hook).empty() ? "none" : "root@" + join(words(printable(site.hooks.*hook)), " ");
}

template <std::string Hooks::* hook>
Result<> set_hook(Site& site, const std::string& value) {
  constexpr std::string_view as_root = "root@";
  if (!equal_ignoring_case(value, "none") && !value.starts_with(as_root)) {
    return fail({.cause = "it would run as the node's worker does, not as the job's owner",
                 .remedy = "if that is meant, put root@ before it"});
  }
  site.hooks.*hook = value.starts_with(as_root) ? value.substr(as_root.size()) : "";
  return {};
}

std::string unheard_of(const Site& site) { return posix_batch::clock_text(site.node_timeout); }

Result<> set_unheard(Site& site, const std::string& value) {
  site.node_timeout = TRY(parse_time_limit(value));
  return {};
}

std::string user_jobs_of(const Site& site) {
  return std::to_string(site.max_queued_per_user == Site{}.max_queued_per_user ? 0 : site.max_queued_per_user);
}

Result<> set_user_jobs(Site& site, const std::string& value) {
  const std::int64_t most = TRY(parse_integer(value, 0, limits::quantity));
  site.max_queued_per_user = most == 0 ? Site{}.max_queued_per_user : most;
  return {};
}

constexpr auto scheduler_parameters = std::to_array<Parameter>({
    {"algorithm", "default"},
    {"schedule_interval", "0:0:15"},
    {"maxujobs", "0", "set max_running_per_user of a queue in the site file"},
    {"queue_sort_method", "load"},
    {"job_load_adjustments", "np_load_avg=0.50"},
    {"load_adjustment_decay_time", "0:7:30"},
    {"load_formula", "np_load_avg"},
    {"schedd_job_info", "true"},
    {"flush_submit_sec", "0"},
    {"flush_finish_sec", "0"},
    {"params", "none"},
    {"reprioritize_interval", "0:0:0"},
    {.key = "halftime", .get = halftime_of, .set = set_halftime},
    {.key = "usage_weight_list", .get = usage_weights_of, .set = set_usage_weights},
    {"compensation_factor", "5.000000"},
    {"weight_user", "0.250000"},
    {"weight_project", "0.250000"},
    {"weight_department", "0.250000"},
    {"weight_job", "0.250000"},
    {"weight_tickets_functional", "0"},
    {"weight_tickets_share", "10000"},
    {"share_override_tickets", "TRUE"},
    {"share_functional_shares", "TRUE"},
    {"max_functional_jobs_to_schedule", "200"},
    {"report_pjob_tickets", "TRUE"},
    {"max_pending_tasks_per_job", "50"},
    {"halflife_decay_list", "none"},
    {"policy_hierarchy", "OFS"},
    {"weight_ticket", "0.500000"},
    {"weight_waiting_time", "0.278000"},
    {"weight_deadline", "3600000.000000"},
    {"weight_urgency", "0.500000"},
    {"weight_priority", "0.000000"},
    {"max_reservation", "0"},
    {"default_duration", "INFINITY"},
});

constexpr std::string_view by_queue = "set users of a queue in the site file";

constexpr auto global_parameters = std::to_array<Parameter>({
    {"execd_spool_dir", "none"},
    {"mailer", "none"},
    {"xterm", "none"},
    {"load_sensor", "none"},
    {.key = "prolog", .get = hook_of<&Hooks::prolog>, .set = set_hook<&Hooks::prolog>},
    {.key = "epilog", .get = hook_of<&Hooks::epilog>, .set = set_hook<&Hooks::epilog>},
    {"shell_start_mode", "unix_behavior"},
    {"login_shells", "none"},
    {"min_uid", "0"},
    {"min_gid", "0"},
    {"user_lists", "none", by_queue},
    {"xuser_lists", "none", "give them no shares, and their jobs wait"},
    {"projects", "none", by_queue},
    {"xprojects", "none", by_queue},
    {"enforce_project", "false", "give users a default_project"},
    {"enforce_user", "auto"},
    {"load_report_time", "00:00:40"},
    {.key = "max_unheard", .get = unheard_of, .set = set_unheard},
    {"reschedule_unknown", "00:00:00"},
    {"loglevel", "log_warning"},
    {"administrator_mail", "none"},
    {"set_token_cmd", "none"},
    {"pag_cmd", "none"},
    {"token_extend_time", "none"},
    {"shepherd_cmd", "none"},
    {"qmaster_params", "none"},
    {"execd_params", "none"},
    {"reporting_params", "accounting=true reporting=false flush_time=00:00:15 joblog=false sharelog=00:00:00"},
    {"finished_jobs", "100"},
    {"gid_range", "none"},
    {"qlogin_command", "builtin"},
    {"qlogin_daemon", "builtin"},
    {"rlogin_command", "builtin"},
    {"rlogin_daemon", "builtin"},
    {"rsh_command", "builtin"},
    {"rsh_daemon", "builtin"},
    {"max_aj_instances", "0"},
    {"max_aj_tasks", "0"},
    {.key = "max_u_jobs", .get = user_jobs_of, .set = set_user_jobs},
    {"max_jobs", "0", "set max_u_jobs"},
    {"max_advance_reservations", "0"},
    {"auto_user_oticket", "0"},
    {"auto_user_fshare", "0"},
    {"auto_user_default_project", "none"},
    {"auto_user_delete_time", "86400"},
    {"delegated_file_staging", "false"},
    {"reprioritize", "0"},
    {"jsv_url", "none", "there are no submission verifiers"},
    {"jsv_allowed_mod", "ac,h,i,e,o,j,M,N,p,w"},
});

std::span<const Parameter> parameters_of(Configuration configuration) {
  return configuration == Configuration::scheduler ? std::span<const Parameter>{scheduler_parameters}
                                                   : global_parameters;
}

std::string label_for(const Parameter& parameter) { return fmt::format("gridengine.setting.{}", parameter.key); }

std::string value_of(const Site& site, const Parameter& parameter) {
  if (parameter.get != nullptr) {
    return parameter.get(site);
  }
  const auto kept = site.labels.find(label_for(parameter));
  return kept == site.labels.end() ? std::string{parameter.usual} : printable(kept->second);
}

Result<> change(Site& site, const Parameter& parameter, const std::string& value, Words& idle) {
  if (parameter.set != nullptr) {
    return parameter.set(site, value);
  }
  if (equal_ignoring_case(value, parameter.usual)) {
    site.labels.erase(label_for(parameter));
    return {};
  }
  if (!parameter.refusal.empty()) {
    return fail({.cause = "is not supported", .remedy = std::string{parameter.refusal}});
  }
  site.labels[label_for(parameter)] = value;
  // Any positive number turns the share tree on, which it always is.
  if (parameter.key != "weight_tickets_share" || TRY(parse_count(value)) == 0) {
    idle.emplace_back(parameter.key);
  }
  return {};
}

}  // namespace

std::string configuration_text(const Site& site, Configuration configuration) {
  const bool global = configuration == Configuration::global;
  std::string text = global ? "#global:\n" : "";
  for (const Parameter& parameter : parameters_of(configuration)) {
    text += fmt::format("{:<{}} {}\n", parameter.key, global ? 28 : 33, value_of(site, parameter));
  }
  return text;
}

Result<> load_configuration(Site& site, Configuration configuration, std::string_view text, Words& warnings) {
  const std::span<const Parameter> parameters = parameters_of(configuration);
  std::set<std::string> seen;
  Words idle;
  for (const RecordLine& line : TRY(read_record_lines(text))) {
    const auto parameter = std::ranges::find(parameters, line.key, &Parameter::key);
    if (parameter == parameters.end()) {
      const Words keys = transformed<std::string>(parameters, &Parameter::key);
      return line.refuse({.cause = "there is no such setting" + did_you_mean(line.key, keys),
                          .remedy = line.key == "halftime" ? "it is among those of qconf -msconf" : ""});
    }
    if (!seen.insert(line.key).second) {
      return line.refuse({.cause = "is given twice"});
    }
    if (line.value == value_of(site, *parameter)) {
      continue;
    }
    if (const Result<> changed = change(site, *parameter, line.value, idle); !changed) {
      return line.refuse(changed.error());
    }
  }
  if (!idle.empty()) {
    warnings.push_back("kept, but of no effect here: " + join(idle, ", "));
  }
  return {};
}

}  // namespace allot::gridengine
