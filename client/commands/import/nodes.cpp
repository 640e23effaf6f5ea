#include "client/commands/import/nodes.h"

#include <algorithm>

#include "client/commands/import/gres.h"
#include "client/commands/import/table.h"
#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/text/host_list.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::importing {
namespace {

constexpr std::int64_t most_of_a_part = 65'535;

std::vector<std::string> features_of(Source& source, const Record& record) {
  const Entry* entry = source.take(record, "Features");
  std::vector<std::string> features;
  for (const std::string& name : entry == nullptr ? std::vector<std::string>{} : words(entry->value, ", ")) {
    if (is_site_name(name)) {
      features.push_back(name);
    } else {
      source.remark(*entry, fmt::format("{} cannot name a feature", in_quotes(name)));
    }
  }
  return features;
}

Result<NodeGroup> read_group(Source& source, const Record& record) {
  NodeGroup group{.record = record, .features = features_of(source, record)};
  group.names = TRY(source.hosts(*record.head, record.head->value));
  if (group.names.empty()) {
    return fail("{}: NodeName names no node", record.head->place);
  }
  if (const Entry* host = source.take(record, "NodeHostname"); host != nullptr && host->value != record.head->value) {
    source.remark(*host, "start such a node with `allot join --name NODE`");
  }
  TRY(read_gres(source, group));
  return group;
}

// Zero if it is not given.
Result<std::int64_t> parts(Source& source, const Record& record, std::string_view key) {
  const Entry* entry = source.take(record, key);
  return entry == nullptr ? 0 : from(*entry, parse_integer(entry->value, 0, most_of_a_part));
}

Result<> add_size(Source& source, const Record& record, std::string_view key, TomlTable& table, std::string_view as) {
  if (const Entry* entry = source.take(record, key)) {
    if (const Megabytes size = TRY(from(*entry, parse_size(entry->value)))) {
      table.add_text(as, format_size(size));
    }
  }
  return {};
}

// Only as much of the layout as agrees with the count of cpus.
struct CpuLayout {
  std::int64_t cpus = 1;
  std::int64_t sockets = 1;
  std::int64_t threads_per_core = 1;
};

Result<CpuLayout> cpu_layout(Source& source, const Record& record) {
  const auto at_least_one = [](std::int64_t count) { return std::max<std::int64_t>(count, 1); };
  const std::int64_t boards = at_least_one(TRY(parts(source, record, "Boards")));
  const std::int64_t on_a_board = TRY(parts(source, record, "SocketsPerBoard"));
  const std::int64_t in_all = TRY(parts(source, record, "Sockets"));
  const std::int64_t sockets = std::min(std::max(in_all, boards * at_least_one(on_a_board)), most_of_a_part);
  const std::int64_t cores = at_least_one(TRY(parts(source, record, "CoresPerSocket")));
  const std::int64_t threads = at_least_one(TRY(parts(source, record, "ThreadsPerCore")));
  const std::int64_t stated = TRY(parts(source, record, "CPUs"));
  const std::int64_t cpus = stated > 0 ? stated : sockets * cores * threads;
  const bool counts_threads = cpus % (sockets * cores * threads) == 0;  // CPUs may count cores alone
  return CpuLayout{
      .cpus = cpus, .sockets = cpus % sockets == 0 ? sockets : 1, .threads_per_core = counts_threads ? threads : 1};
}

// The key is not taken, so that the report still lists its other flags.
bool gives_whole_cores(const Record& cluster) {
  const auto found = cluster.entries.find("selecttypeparameters");
  return found != cluster.entries.end() &&
         std::ranges::any_of(words(lower(found->second->value), ","),
                             [](const std::string& flag) { return flag == "cr_core" || flag == "cr_core_memory"; });
}

Result<std::string> hardware_text(Source& source, const NodeGroup& group, const CpuLayout& layout) {
  TomlTable table;
  table.add_toml("cpus", std::to_string(layout.cpus));
  if (layout.sockets > 1) {
    table.add_toml("sockets", std::to_string(layout.sockets));
  }
  if (layout.threads_per_core > 1) {
    table.add_toml("threads_per_core", std::to_string(layout.threads_per_core));
  }
  TRY(add_size(source, group.record, "RealMemory", table, "memory"));
  TRY(add_size(source, group.record, "TmpDisk", table, "scratch"));
  if (group.gpus > 0) {
    table.add_toml("gpus", std::to_string(group.gpus));
  }
  if (group.gpus > 0 && is_site_name(group.gpu_model)) {
    table.add_text("gpu_model", group.gpu_model);
  }
  return table.inline_text();
}

}  // namespace

Result<Nodes> read_nodes(Source& source) {
  Nodes nodes;
  for (const Record& record : TRY(source.records(Section::node))) {
    NodeGroup group = TRY(read_group(source, record));
    for (const std::string& name : group.names) {
      if (!nodes.group_of.emplace(name, nodes.groups.size()).second) {
        return fail("{}: the node {} is defined twice", record.head->place, in_quotes(name));
      }
    }
    if (nodes.group_of.size() > limits::host_names) {
      return fail("{}: a site may have at most {} nodes", record.head->place, limits::host_names);
    }
    nodes.groups.push_back(std::move(group));
  }
  TRY(read_gres_conf(source, nodes));
  return nodes;
}

Result<std::string> nodes_text(Source& source, const Nodes& nodes, bool with_hardware) {
  const bool whole_cores = gives_whole_cores(source.cluster());
  std::string text;
  for (const NodeGroup& group : nodes.groups) {
    TomlTable table{"[[nodes]]"};
    table.add_text("names", compress_hosts(group.names));
    table.add_list("features", group.features);
    table.add_counts("resources", group.resources);
    TRY(add_size(source, group.record, "MemSpecLimit", table, "reserved_memory"));
    const CpuLayout layout = TRY(cpu_layout(source, group.record));
    if (whole_cores && layout.threads_per_core > 1) {
      table.add_toml("chunk", fmt::format("{{ cpus = {} }}", layout.threads_per_core));
    }
    if (with_hardware) {
      table.add_toml("hardware", TRY(hardware_text(source, group, layout)));
    }
    text += table.text();
  }
  return text;
}

}  // namespace allot::importing
