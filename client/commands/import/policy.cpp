#include "client/commands/import/policy.h"

#include "client/commands/import/table.h"
#include "client/dialects/slurm/values.h"
#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/text/strings.h"

namespace allot::importing {
namespace {

constexpr std::chrono::seconds slurms_kill_wait{30};

Result<Duration> seconds_in(const Entry& entry) {
  return std::chrono::seconds{TRY(from(entry, parse_count(entry.value)))};
}

Result<> add_timeouts(Source& source, const Record& cluster, TomlTable& table) {
  if (const Entry* entry = source.take(cluster, "SlurmdTimeout")) {
    if (const Duration timeout = TRY(seconds_in(*entry)); timeout > Duration::zero()) {
      table.add_text("node_timeout", format_duration(timeout));
    } else {
      source.remark(*entry, "a silent node always counts as unreachable after `node_timeout`");
    }
  }
  Duration grace = slurms_kill_wait;
  if (const Entry* entry = source.take(cluster, "KillWait")) {
    grace = TRY(seconds_in(*entry));
  }
  table.add_text("kill_grace", format_duration(grace));
  return {};
}

Result<Megabytes> memory_in(const Entry* entry) {
  if (entry == nullptr || equal_ignoring_case(entry->value, "UNLIMITED")) {
    return Megabytes{};
  }
  return from(*entry, parse_size(entry->value));
}

// That of the partitions if they all agree, and otherwise the cluster's.
Result<Megabytes> default_memory(Source& source, const Record& cluster) {
  const Megabytes of_cluster = TRY(memory_in(source.take(cluster, "DefMemPerCPU")));
  std::map<const Entry*, Megabytes> stated;
  std::set<Megabytes> sizes;
  for (const Record& partition : TRY(source.records(Section::partition))) {
    const Entry* entry = source.take(partition, "DefMemPerCPU");
    const Megabytes own = TRY(memory_in(entry));
    sizes.insert(own ? own : of_cluster);
    if (own) {
      stated[entry] = own;
    }
  }
  const Megabytes chosen = sizes.size() == 1 ? *sizes.begin() : of_cluster;
  for (const auto& [entry, size] : stated) {
    if (size != chosen) {
      source.remark(*entry, "there is one `default_memory_per_cpu`, for all queues");
    }
  }
  return chosen;
}

void add_name_and_scratch(Source& source, const Record& cluster, TomlTable& table) {
  if (const Entry* name = source.take(cluster, "ClusterName")) {
    if (name->value.size() <= limits::name_bytes && printable(name->value) == name->value) {
      table.add_text("name", lower(name->value));  // as Slurm has it
    } else {
      source.remark(*name, "this cannot name a cluster");
    }
  }
  if (const Entry* path = source.take(cluster, "TmpFS")) {
    if (path->value.starts_with('/') && printable(path->value) == path->value) {
      table.add_text("scratch_directory", path->value);
    } else {
      source.remark(*path, "`scratch_directory` must be an absolute path");
    }
  }
}

Result<Counts> licences(Source& source, const Record& cluster, const Nodes& nodes) {
  const Entry* entry = source.take(cluster, "Licenses");
  if (entry == nullptr) {
    return Counts{};
  }
  std::set<std::string> used;
  for (const NodeGroup& group : nodes.groups) {
    for (const auto& resource : group.resources) {
      used.insert(lower(resource.first));
    }
  }
  Counts kept;
  for (const auto& [name, count] : TRY(from(*entry, slurm::parse_licenses(entry->value)))) {
    if (is_site_name(name) && used.insert(lower(name)).second) {
      kept[name] = count;
    } else {
      source.remark(*entry, fmt::format("{} cannot name a resource, or names another", in_quotes(name)));
    }
  }
  return kept;
}

}  // namespace

Result<std::string> top_level_text(Source& source, const Nodes& nodes) {
  const Record cluster = source.cluster();
  TomlTable table;
  add_name_and_scratch(source, cluster, table);
  TRY(add_timeouts(source, cluster, table));
  if (const Megabytes memory = TRY(default_memory(source, cluster))) {
    table.add_text("default_memory_per_cpu", format_size(memory));
  }
  table.add_counts("resources", TRY(licences(source, cluster, nodes)));
  return table.text();
}

Result<std::string> fairshare_text(Source& source) {
  TomlTable table{"[fairshare]"};
  if (const Entry* entry = source.take(source.cluster(), "PriorityDecayHalfLife")) {
    const std::optional<Duration> half_life = TRY(from(*entry, slurm::parse_time_limit(entry->value)));
    table.add_text("half_life", format_duration(half_life.value_or(Duration::zero())));
  }
  return table.text();
}

}  // namespace allot::importing
