#include "client/dialects/slurm/control/updates.h"

#include <algorithm>

#include "client/dialects/reservations.h"
#include "client/dialects/slurm/output/job_row.h"
#include "client/dialects/slurm/output/nodes.h"
#include "client/dialects/slurm/shape.h"
#include "client/library/cluster.h"
#include "client/library/jobs.h"
#include "client/library/task_rows.h"
#include "client/library/windows.h"
#include "client/output/console.h"
#include "common/model/try.h"
#include "common/system/host.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::slurm {
namespace {

using Settings = std::vector<Given>;

struct Key {
  std::string_view name;
  Handler handler;
};

// "job 12" is taken for "JobId=12", and so is any key with a number.
Result<Settings> settings_of(std::span<const std::string> words) {
  Settings settings;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string& word = words[at];
    if (const std::size_t equals = word.find('='); equals != std::string::npos) {
      settings.push_back({.name = word.substr(0, equals), .values = {word.substr(equals + 1)}});
    } else if (at + 1 < words.size() && (at == 0 || all_digits(words[at + 1]))) {
      settings.push_back({.name = word, .values = {words[at + 1].contains('=') ? "" : words[++at]}});
    } else {
      return fail({.cause = fmt::format("Invalid input: {}", word), .remedy = "write Key=Value"});
    }
  }
  return settings;
}

Result<> apply_settings(const std::vector<Key>& keys, const Settings& settings) {
  for (Given setting : settings) {
    // "TimeLimit+=30"
    if (setting.name.ends_with('+') || setting.name.ends_with('-')) {
      setting.values.front().insert(0, 1, setting.name.back());
      setting.name.pop_back();
    }
    const auto key = std::ranges::find_if(keys, [&](const Key& k) { return abbreviates(setting.name, k.name); });
    if (key == keys.end()) {
      return fail({.cause = fmt::format("{} cannot be set", in_quotes(setting.name)),
                   .remedy = "choose from " + join(keys, ", ", &Key::name)});
    }
    TRY(within(key->name, key->handler(setting)));
  }
  return {};
}

const Given* find_setting(const Settings& settings, std::string_view key) {
  constexpr std::size_t shortest = 3;
  const auto found = std::ranges::find_if(
      settings, [&](const Given& s) { return s.name.size() >= shortest && abbreviates(s.name, key); });
  return found == settings.end() ? nullptr : &*found;
}

Result<Time> parse_start(const std::string& text) { return parse_moment(text, wall_clock()); }

// To the master an empty list may mean all nodes or the default queue, and a variable that is not set gives one.
Result<Words> at_least_one(Result<Words> names) {
  if (names && names->empty()) {
    return fail("the value is empty");
  }
  return names;
}

Result<Words> parse_some_nodes(const std::string& text) { return at_least_one(parse_node_list(text)); }
Result<Words> parse_some_names(const std::string& text) { return at_least_one(parse_names(text)); }

// The edit that a list of settings means for one job.
class JobUpdate {
 public:
  JobUpdate(JobRef job, const TaskRow& row, const SiteLicenses& site, bool by_admin)
      : edit_{.job = std::move(job)},
        demand_(demand_to_edit(*row.listed)),
        shape_(shape_of(demand_.parts.front())),
        licenses_(site.licenses_in(demand_.counted)),
        gres_(site.gres_in(demand_.counted)),
        limit_(row.time_limit()),
        by_admin_(by_admin) {}

  Result<api::EditJob> edit(const Settings& settings) {
    const Demand before = demand_;
    const Shape shape_before = shape_;
    TRY(apply_settings(keys(), settings));
    if (shape_ != shape_before) {
      if (demand_.parts.size() > 1) {
        return fail({.cause = "the job has several parts", .remedy = "change them with `allot edit`"});
      }
      Words warnings;
      demand_.parts = TRY(parts_of(shape_, warnings));
      std::ranges::for_each(warnings, warn);
    }
    demand_.counted = licenses_;
    demand_.counted.insert(gres_.begin(), gres_.end());
    edit_.demand = demand_ == before ? std::nullopt : std::optional{demand_};
    return edit_;
  }

 private:
  std::vector<Key> keys() {
    const auto label = [this](const char* name) -> Handler {
      return effect([this, name](const Given& given) { edit_.labels[name] = given.value(); });
    };
    const auto memory = [this](std::optional<Megabytes>& which) -> Handler {
      return [this, &which](const Given& given) {
        shape_.memory_per_node = shape_.memory_per_cpu = shape_.memory_per_gpu = std::nullopt;
        return store(which, parse_megabytes)(given);
      };
    };
    return {
        {"JobId", [](const Given&) { return Result<>{}; }},
        {"JobName", store(edit_.name)},
        {"Name", store(edit_.name)},
        {"Account", store(edit_.account, parse_account)},
        {"Partition", store(demand_.queues, parse_some_names)},
        {"TimeLimit", call(*this, &JobUpdate::set_time_limit)},
        {"StartTime", store(edit_.begin, parse_start)},
        {"EligibleTime", store(edit_.begin, parse_start)},
        {"Dependency", call(*this, &JobUpdate::set_dependencies)},
        {"Nice", call(*this, &JobUpdate::set_nice)},
        {"Priority", call(*this, &JobUpdate::set_priority)},
        {"ArrayTaskThrottle", store_count(edit_.array_limit)},
        {"Comment", label("comment")},
        {"QOS", store(demand_.tier)},
        {"ReservationName", store(demand_.booking)},
        {"WCKey", label("wckey")},
        {"NumNodes", store(shape_.nodes, parse_count_range)},
        {"NumTasks", store(shape_.tasks, parse_positive)},
        {"NumCPUs", call(*this, &JobUpdate::set_cpus)},
        {"TasksPerNode", store(shape_.tasks_per_node, parse_positive)},
        {"CPUsPerTask", store(shape_.cpus_per_task, parse_positive)},
        {"MinCPUsNode", store(shape_.least_cpus_per_node, parse_positive)},
        {"MinMemoryNode", memory(shape_.memory_per_node)},
        {"MinMemoryCPU", memory(shape_.memory_per_cpu)},
        {"MinTmpDiskNode", store(shape_.scratch, parse_megabytes)},
        {"Features", store(shape_.constraint, parse_constraint)},
        {"Gres", call(*this, &JobUpdate::set_gres)},
        {"Licenses", store(licenses_, parse_licenses)},
        {"ReqNodeList", store(shape_.node_list, parse_node_list)},
        {"ExcNodeList", store(shape_.excluded, parse_node_list)},
    };
  }

  // In Slurm this is how an admin lets a job pass other users' jobs.
  static Result<> no_passing() {
    return fail({.cause = "no number puts a job ahead of other users' jobs; fair share orders users",
                 .remedy = "QOS=urgent does, and `allot edit --priority` orders one user's jobs"});
  }

  Result<> set_priority(std::string_view text) {
    edit_.priority = TRY(parse_priority(text));
    return by_admin_ ? no_passing() : Result<>{};
  }

  Result<> set_nice(std::string_view text) {
    edit_.priority = TRY(parse_nice(text));
    return by_admin_ && edit_.priority > 0 ? no_passing() : Result<>{};
  }

  Result<> set_time_limit(std::string_view text) {
    if (!text.starts_with('+') && (!text.starts_with('-') || text == "-1")) {
      edit_.time_limit = TRY(parse_time_limit(text)).value_or(Duration{});
      return {};
    }
    const Duration change = TRY(parse_time_limit(text.substr(1))).value_or(Duration{});
    if (!limit_ || (text.starts_with('-') && change >= *limit_)) {
      return fail("the job has no time limit that could change by so much");
    }
    edit_.time_limit = *limit_ + (text.starts_with('-') ? -change : change);
    return {};
  }

  Result<> set_dependencies(std::string_view text) {
    Prerequisites wanted = TRY(parse_dependencies(text));
    edit_.dependencies = std::move(wanted.dependencies);
    return wanted.singleton ? fail("singleton can only be given at submission") : Result<>{};
  }

  Result<> set_cpus(std::string_view text) {
    const std::uint32_t cpus = TRY(parse_count_range(text)).least;
    shape_.cpus_per_task = (cpus - 1) / shape_.tasks.value_or(demand_.parts.front().tasks) + 1;
    return {};
  }

  Result<> set_gres(std::string_view text) {
    const Gres gres = TRY(with_shards_as_gpus(TRY(parse_gres(text))));
    shape_.gpus = shape_.gpus_per_task = {};
    shape_.gres.gpus = gres.gpus;
    gres_ = gres.others;
    return {};
  }

  api::EditJob edit_;
  Demand demand_;
  Shape shape_;
  Counts licenses_;
  Counts gres_;
  std::optional<Duration> limit_;
  bool by_admin_;
};

Result<> update_jobs(Client& client, const Given& ids, const Settings& settings) {
  const std::vector<JobRef> jobs = TRY(parse_job_ids(ids.values));
  if (jobs.empty() || settings.size() == 1) {
    return fail({.cause = "No changes specified", .remedy = "for example: scontrol update JobId=12 TimeLimit=2:00:00"});
  }
  const bool by_admin = TRY(client.call(api::DescribeCluster{})).caller_is_admin;
  SiteLicenses licenses;
  for (const JobRef& job : jobs) {
    const std::vector<JobView> views = TRY(find_jobs(client, {job}, api::Detail::summary));
    const std::vector<TaskRow> rows = rows_of(views, Rows::folded);
    if (rows.empty()) {
      return fail(unknown_job(job));
    }
    TRY(licenses.read_for(client, views));
    TRY(client.call(TRY(JobUpdate{job, rows.front(), licenses, by_admin}.edit(settings))));
  }
  return {};
}

Result<> update_nodes(Client& client, const Settings& settings) {
  Words nodes;
  std::string state;
  std::string reason;
  TRY(apply_settings({{"NodeName", store(nodes, parse_some_nodes)}, {"State", store(state)}, {"Reason", store(reason)}},
                     settings));
  state = upper(state);
  if (state == "RESUME" || state == "UNDRAIN" || state == "IDLE" || state == "POWER_UP") {
    TRY(client.call(api::Resume{.nodes = nodes}));
    return {};
  }
  if (state != "DRAIN" && state != "DOWN" && state != "FAIL") {
    return fail({.cause = fmt::format("Invalid node state specified: {}", in_quotes(state)),
                 .remedy = "write State=DRAIN or State=RESUME"});
  }
  if (reason.empty()) {
    return fail("You must specify a reason when DOWNING or DRAINING a node");
  }
  TRY(client.call(api::Drain{.nodes = nodes, .reason = reason}));
  if (state == "DOWN") {
    warn("the node is drained, so its jobs go on; `scontrol requeue` moves them");
  }
  return {};
}

// A cpu is a thread. Where the nodes differ, it is enough for those with the most threads.
Result<Cpus> cpus_of_cores(Client& client, const Window& window, std::int64_t cores) {
  const api::NodeList list = TRY(list_compute_nodes(client));
  std::uint32_t threads = 1;
  for (const BookedNode& node : booked_nodes(window, list.nodes)) {
    threads = std::max(threads, node.view->hardware.threads_per_core);
  }
  return Cpus{cores * threads};
}

}  // namespace

Result<> update(Client& client, std::span<const std::string> words) {
  const Settings settings = TRY(settings_of(words));
  if (const Given* ids = find_setting(settings, "JobId")) {
    return update_jobs(client, *ids, settings);
  }
  if (find_setting(settings, "NodeName") != nullptr) {
    return update_nodes(client, settings);
  }
  return fail(
      {.cause = "only a JobId= or a NodeName= can be updated", .remedy = "`allot config edit` changes partitions"});
}

Result<std::string> create_reservation(Client& client, std::span<const std::string> words) {
  const Settings settings = TRY(settings_of(words));
  Window window{.start = wall_clock()};
  std::optional<Duration> length;
  std::optional<Words> nodes;
  std::optional<std::uint32_t> cores;
  std::string name;
  std::string flags;
  std::string users;
  std::string groups;
  const auto parse_nodes = [](const std::string& text) {
    return upper(text) == "ALL" ? Words{} : parse_some_nodes(text);
  };
  TRY(apply_settings({{"ReservationName", store(name)},
                      {"StartTime", store(window.start, parse_start)},
                      {"EndTime", store(window.end, parse_start)},
                      {"Duration", store(length, parse_time_limit)},
                      {"Nodes", store(nodes, parse_nodes)},
                      {"Flags", store(flags)},
                      {"Users", store(users)},
                      {"Groups", store(groups)},
                      {"Comment", store(window.reason)},
                      {"CoreCnt", store(cores, parse_positive)},
                      {"TRES", store(window.amount, parse_reserved_tres)}},
                     settings));
  const bool is_booking = !upper(flags).contains("MAINT");
  for (const std::string& flag : split_list(upper(flags))) {
    window.weekly = window.weekly || flag == "WEEKLY";
    if (!flag.starts_with("MAINT") && flag != "IGNORE_JOBS" && flag != "OVERLAP" && !(is_booking && flag == "WEEKLY")) {
      return fail({.cause = fmt::format("the flag {} is not supported", in_quotes(flag)),
                   .remedy = "choose from MAINT or WEEKLY, IGNORE_JOBS and OVERLAP"});
    }
  }
  if (!length && window.end == Time{}) {
    return fail("give the reservation a Duration or an EndTime");
  }
  if (cores && window.amount.cpus) {
    return fail("both CoreCnt and TRES give a number of cpus");
  }
  window.nodes = nodes.value_or(Words{});
  if (cores) {
    window.amount.cpus = TRY(cpus_of_cores(client, window, *cores));
  }
  if (!is_booking && window.is_of_amount()) {
    return fail({.cause = "maintenance takes whole nodes", .remedy = "leave out CoreCnt and TRES"});
  }
  if (!nodes && !window.is_of_amount()) {
    return fail(
        {.cause = "the reservation names no nodes", .remedy = "add Nodes= with a list, Nodes=ALL, CoreCnt= or TRES="});
  }
  window.end = length ? window.start + *length : window.end;
  if (is_booking) {
    window.users = split_list(users);
    extend(window.users, transformed(split_list(groups), [](const std::string& group) { return "@" + group; }));
    if (window.users.empty()) {
      return fail({.cause = "the reservation is for nobody", .remedy = "add Users= or Groups=, or Flags=MAINT"});
    }
    window.name = name;
    return TRY(reserve(client, window)).name;
  }
  if ((!users.empty() && users != "root") || !groups.empty()) {
    warn("Users has no effect: nobody's jobs run during maintenance");
  }
  window.reason = !window.reason.empty() ? window.reason : !name.empty() ? name : "maintenance";
  return window_name(TRY(client.call(api::AddWindow{.window = window})));
}

Result<> delete_reservation(Client& client, std::span<const std::string> words) {
  std::string name;
  const Settings settings = TRY(settings_of(words));
  TRY(apply_settings({{"ReservationName", store(name)}}, settings));
  if (name.empty()) {
    return fail({.cause = "no reservation is named", .remedy = "`scontrol show reservations` lists them"});
  }
  TRY(remove_reservation(client, name));
  return {};
}

}  // namespace allot::slurm
