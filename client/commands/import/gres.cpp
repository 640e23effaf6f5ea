#include "client/commands/import/gres.h"

#include <algorithm>

#include "client/commands/import/table.h"
#include "client/dialects/slurm/shape.h"
#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/text/strings.h"

namespace allot::importing {
namespace {

bool is_part_of_a_gpu(std::string_view name) {
  return equal_ignoring_case(name, "mps") || equal_ignoring_case(name, "shard");
}

void add_gpus(Source& source, const Entry& entry, const slurm::Gres& gres, NodeGroup& group) {
  group.gpus += gres.gpus.amount.value / one_gpu.value;
  if (!gres.gpus.model.empty()) {
    group.gpu_model = group.gpu_model.empty() ? gres.gpus.model : group.gpu_model;
    source.remark(entry, "a job's type of GPU must match the model that the node finds, as `allot nodes` shows it");
  }
}

void add_counted(Source& source, const Entry& entry, const Counts& counts, NodeGroup& group) {
  for (const auto& [name, count] : counts) {
    if (!is_site_name(name)) {
      source.remark(entry, fmt::format("{} cannot name a resource", in_quotes(name)));
    } else if (count > limits::quantity) {
      source.remark(entry, fmt::format("a node may have at most {} of {}", limits::quantity, in_quotes(name)));
    } else {
      group.resources[name] = count;
      if (name.contains(':')) {
        source.remark(entry, fmt::format("jobs must ask for {} with its type", in_quotes(name)));
      }
    }
  }
}

Result<> add_gres(Source& source, const Entry& entry, const std::string& item, NodeGroup& group) {
  if (lower(item).starts_with("shard:")) {
    group.shards += TRY(from(entry, slurm::parse_gres(item))).shards;
  } else if (is_part_of_a_gpu(item.substr(0, item.find(':')))) {
    source.remark(entry, "mps needs no declaring: a job may ask for a fraction of any GPU");
  } else if (lower(item).contains(":no_consume")) {
    source.remark(entry, fmt::format("{} is left out: give the nodes a feature for it", in_quotes(item)));
  } else {
    const slurm::Gres gres = TRY(from(entry, slurm::parse_gres(item)));
    add_gpus(source, entry, gres, group);
    add_counted(source, entry, gres.others, group);
  }
  return {};
}

// A line of gres.conf without NodeName holds for every node.
Result<std::set<std::size_t>> groups_described(Source& source, const Record& record, const Nodes& nodes) {
  std::set<std::size_t> groups;
  if (const Entry* named = source.take(record, "NodeName")) {
    for (const std::string& name : TRY(source.hosts(*named, named->value))) {
      if (const auto found = nodes.group_of.find(name); found != nodes.group_of.end()) {
        groups.insert(found->second);
      }
    }
    return groups;
  }
  TRY(source.spend(*record.head, nodes.groups.size()));
  while (groups.size() < nodes.groups.size()) {
    groups.insert(groups.size());
  }
  return groups;
}

bool has_resource(const NodeGroup& group, const std::string& name) {
  const auto typed = group.resources.lower_bound(name + ":");
  return group.resources.contains(name) || (typed != group.resources.end() && typed->first.starts_with(name + ":"));
}

Result<> read_gres_line(Source& source, const Record& record, Nodes& nodes) {
  const std::set<std::size_t> groups = TRY(groups_described(source, record, nodes));
  const Entry* name = source.take(record, "Name");
  const Entry* type = source.take(record, "Type");
  const Entry* file = source.take(record, "File");
  source.take(record, "Count");
  if (name == nullptr || is_part_of_a_gpu(name->value)) {
    return {};
  }
  const bool is_gpu = equal_ignoring_case(name->value, "gpu");
  if (file != nullptr) {
    source.remark(*file, is_gpu ? "a node offers all its GPUs, unless `only_gpus` or `exclude_gpus` says otherwise"
                                : "the resource is counted, but a job is not given a device of its own");
  }
  const auto has_it = [&](std::size_t group) { return has_resource(nodes.groups[group], name->value); };
  if (!is_gpu && std::ranges::none_of(groups, has_it)) {
    source.remark(*name, "no node gets it from its Gres= in slurm.conf");
  }
  for (const std::size_t group : groups) {
    if (is_gpu && type != nullptr && is_site_name(type->value) && nodes.groups[group].gpu_model.empty()) {
      nodes.groups[group].gpu_model = type->value;
    }
  }
  return {};
}

}  // namespace

Result<> read_gres(Source& source, NodeGroup& group) {
  if (const Entry* entry = source.take(group.record, "Gres")) {
    for (const std::string& item : words(entry->value, ", ")) {
      TRY(add_gres(source, *entry, item, group));
    }
  }
  return {};
}

std::string shards_text(Source& source, const Nodes& nodes) {
  std::int64_t most = 0;
  for (const NodeGroup& group : nodes.groups) {
    most = std::max(most, group.gpus == 0 ? 0 : std::min(group.shards / group.gpus, one_gpu.value));
  }
  for (const NodeGroup& group : nodes.groups) {
    if (group.shards > 0 && (most == 0 || group.shards != most * group.gpus)) {
      source.remark(*group.record.head, "its shards are not carried over: a shard is the same part of every GPU");
    }
  }
  TomlTable table{"[old_names]"};
  if (most > 0) {
    table.add_toml("shards_per_gpu", std::to_string(most));
  }
  return table.text();
}

Result<> read_gres_conf(Source& source, Nodes& nodes) {
  for (const Record& record : TRY(source.records(Section::gres))) {
    TRY(read_gres_line(source, record, nodes));
  }
  return {};
}

}  // namespace allot::importing
