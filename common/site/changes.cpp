#include <map>
#include <utility>

#include "common/site/sections.h"
#include "common/site/site.h"
#include "common/site/webhook.h"
#include "common/text/host_list.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {

namespace {

std::string shown(const std::string& text) { return printable(text); }
std::string shown(bool truth) { return truth ? "true" : "false"; }
std::string shown(double number) { return fmt::format("{}", number); }
std::string shown(std::int64_t number) { return std::to_string(number); }
std::string shown(Cpus cpus) { return std::to_string(cpus.value); }
std::string shown(Gpus gpus) { return format_gpus(gpus); }
std::string shown(Megabytes size) { return format_size(size); }
std::string shown(Duration span) { return format_duration(span); }
std::string shown(const Selector& selector) { return printable(selector.text()); }
std::string shown(const std::vector<std::string>& names) { return '[' + printable(join(names, ", ")) + ']'; }
std::string shown(const People& people) { return shown(people.names); }

// Settings by their dotted key. What is unset or empty has no entry.
struct FlatSettings {
  Labels values;
  std::string prefix;

  template <class T>
  void add(const std::string& key, const T& value) {
    if (std::string text = shown(value); !text.empty()) {
      values[prefix + printable(key)] = std::move(text);
    }
  }
  template <class T>
  void add(const std::string& key, const std::optional<T>& value) {
    if (value) {
      add(key, *value);
    }
  }
  template <class T>
  void add(const std::string& key, const std::map<std::string, T>& table) {
    for (const auto& [name, value] : table) {
      add(fmt::format("{}.{}", key, name), value);
    }
  }
  template <class Enum>
  void add(const std::string& key, Enum value, std::span<const std::string_view> words) {
    add(key, std::string{words[std::to_underlying(value)]});
  }
};

void flatten(const Hardware& hardware, FlatSettings& flat) {
  flat.prefix += "hardware.";
  flat.add("cpus", hardware.cpus);
  flat.add("memory", hardware.memory);
  flat.add("scratch", hardware.scratch);
  flat.add("sockets", std::int64_t{hardware.sockets});
  flat.add("threads_per_core", std::int64_t{hardware.threads_per_core});
  flat.add("numa_nodes", std::int64_t{hardware.numa_nodes});
  flat.add("gpus", hardware.total().gpus);
  if (!hardware.gpus.empty()) {
    flat.add("gpu_model", hardware.gpus.front().model);
    flat.add("gpu_memory", hardware.gpus.front().memory);
  }
}

Labels flat_node(const SiteNode& node) {
  FlatSettings flat;
  flat.add("features", node.features);
  flat.add("attributes", node.attributes);
  flat.add("resources", node.resources);
  flat.add("chunk.cpus", node.chunk.cpus);
  flat.add("chunk.memory", node.chunk.memory);
  flat.add("reserved_memory", node.reserved_memory);
  flat.add("only_gpus", node.gpus.only);
  flat.add("exclude_gpus", node.gpus.excluded);
  flat.add("trusted", node.trusted);
  flat.add("single_node", node.single_node);
  flat.add("owners", node.owners);
  flat.add("lend_when_idle", node.lend_when_idle);
  if (const auto& rollout = node.rollout) {
    flat.add("rollout.phase", rollout->phase, settings::phase_words);
    flat.add("rollout.testers", rollout->testers);
    flat.add("rollout.portion", rollout->portion);
  }
  if (node.hardware) {
    flatten(*node.hardware, flat);
  }
  return flat.values;
}

void flatten(const SiteQueue& queue, FlatSettings& flat) {
  flat.prefix = fmt::format("queues.{}.", queue.name);
  flat.add("default", queue.is_default);
  flat.add("nodes", queue.nodes);
  flat.add("default_time", queue.default_time);
  flat.add("max_time", queue.max_time);
  flat.add("users", queue.users);
  flat.add("max_running_per_user", queue.max_running_per_user);
  flat.add("max_cpus_per_user", queue.max_cpus_per_user);
  flat.add("max_gpus_per_user", queue.max_gpus_per_user);
  flat.add("tier", queue.tier == normal_tier ? "" : queue.tier);
}

void flatten(const SiteTier& tier, FlatSettings& flat) {
  flat.prefix = fmt::format("tiers.{}.", tier.name);
  flat.add("rank", tier.rank);
  flat.add("users", tier.users);
  flat.add("yields_by", tier.yields_by, settings::yields_by_words);
  flat.add("grace", tier.grace);
}

void flatten(const std::vector<SiteLimit>& limits, FlatSettings& flat) {
  for (int nth = 0; const SiteLimit& limit : limits) {
    flat.prefix = fmt::format("limits#{}.", ++nth);
    flat.add("users", limit.users);
    flat.add("gpus", limit.gpus);
    flat.add("cpus", limit.cpus);
    flat.add("memory", limit.memory);
    flat.add("jobs", limit.jobs);
    flat.add("together", limit.together);
  }
}

void flatten(const FairShare& fairshare, FlatSettings& flat) {
  flat.prefix = "fairshare.";
  flat.add("half_life", fairshare.half_life);
  flat.add("zero_shares", fairshare.zero_shares, settings::zero_shares_words);
  flat.add("default_shares", fairshare.default_shares);
  flat.add("charge", fairshare.charge, settings::charge_words);
  flat.add("weights.cpus", fairshare.weights.cpus);
  flat.add("weights.memory", fairshare.weights.memory);
  flat.add("weights.gpus", fairshare.weights.gpus);
  flat.add("default_accounts", fairshare.default_accounts);
  for (const ShareEntry& entry : fairshare.shares) {
    flat.add("shares." + entry.path, entry.shares);
  }
}

void flatten(const std::vector<Incompatibility>& rules, FlatSettings& flat) {
  std::map<std::string, int> rules_for;
  for (const Incompatibility& rule : rules) {
    const int nth = ++rules_for[rule.module];
    flat.prefix = fmt::format("incompatible.{}{}.", rule.module, nth == 1 ? "" : fmt::format("#{}", nth));
    flat.add("nodes", rule.nodes);
    flat.add("below", rule.below);
    flat.add("multi_node", rule.multi_node);
    flat.add("message", rule.message);
  }
}

void flatten(const SiteOverflow& entry, FlatSettings& flat) {
  flat.prefix = fmt::format("overflow.{}.", entry.name);
  flat.add("submit", entry.submit);
  flat.add("max_workers", entry.max_workers);
  flat.add("features", entry.features);
  flat.add("lifetime", entry.lifetime);
  flat.add("idle_time", entry.idle_time);
  flat.add("max_wait", entry.max_wait);
  flat.add("listen", entry.listen);
  flat.add("host", entry.host);
  if (entry.hardware) {
    flatten(*entry.hardware, flat);
  }
}

void flatten(const SitePower& power, FlatSettings& flat) {
  flat.prefix = "power.";
  flat.add("idle", power.idle);
  flat.add("sleep", power.sleep);
  flat.add("wake", power.wake);
  flat.add("nodes", power.nodes);
  flat.add("timeout", power.timeout);
}

void flatten(const std::vector<SiteNotify>& entries, FlatSettings& flat) {
  for (int nth = 0; const SiteNotify& entry : entries) {
    flat.prefix = fmt::format("notify#{}.", ++nth);
    flat.add("webhook", std::string{hidden_webhook});
    flat.add("jobs", entry.jobs);
    flat.add("users", entry.users);
    flat.add("alerts", entry.alerts);
  }
}

void flatten(const OldNames& names, FlatSettings& flat) {
  flat.prefix = "old_names.";
  flat.add("gpu_queues", names.gpu_queues);
  flat.add("gpu_environments", names.gpu_environments);
  flat.add("one_node_environments", names.one_node_environments);
  flat.add("lsf_unit", names.lsf_unit);
  flat.add("shards_per_gpu", names.shards_per_gpu);
  flat.add("resource_aliases", names.resource_aliases);
  flat.add("ignored_resources", names.ignored_resources);
}

// All but its nodes.
Labels flat_site(const Site& site) {
  FlatSettings flat;
  flat.add("name", site.name);
  flat.add("admins", site.admins);
  flat.add("bookers", site.bookers);
  flat.add("node_timeout", site.node_timeout);
  flat.add("requeue_on_silence", site.requeue_on_silence);
  flat.add("kill_grace", site.kill_grace);
  flat.add("default_memory_per_cpu", site.default_memory_per_cpu);
  flat.add("max_queued_per_user", site.max_queued_per_user);
  flat.add("keep_finished", site.keep_finished ? format_duration(*site.keep_finished) : "forever");
  flat.add("node_login", site.node_login, settings::node_login_words);
  flat.add("scratch_directory", site.scratch_directory);
  flat.add("resources", site.resources);
  flat.add("labels", site.labels);
  flat.add("failover.etcd", join(site.failover.etcd, ", "));
  flat.add("mail.sendmail", site.mail.sendmail);
  flat.add("mail.from", site.mail.from);
  flat.add("mail.list", site.mail.list);
  const auto or_never = [](std::optional<Duration> span) { return span ? format_duration(*span) : "never"; };
  flat.add("idle_gpus.warn", or_never(site.idle_gpus.warn));
  flat.add("idle_gpus.end", or_never(site.idle_gpus.end));
  flat.add("notices.mail", site.notices.mail);
  flat.add("notices.shortest_limit", or_never(site.notices.shortest_limit));
  flat.add("hooks.prolog", site.hooks.prolog);
  flat.add("hooks.epilog", site.hooks.epilog);
  flat.add("hooks.health", site.hooks.health);
  flat.add("hooks.fence", site.hooks.fence);
  flat.add("hooks.health_interval", site.hooks.health_interval);
  flat.add("hooks.timeout", site.hooks.timeout);
  for (const SiteQueue& queue : site.queues) {
    flatten(queue, flat);
  }
  for (const SiteOverflow& entry : site.overflow) {
    flatten(entry, flat);
  }
  if (site.power) {
    flatten(*site.power, flat);
  }
  for (const SiteTier& tier : site.tiers) {
    flatten(tier, flat);
  }
  flatten(site.limits, flat);
  flatten(site.notify, flat);
  flatten(site.fairshare, flat);
  flatten(site.incompatible, flat);
  flatten(site.old_names, flat);
  return flat.values;
}

std::vector<std::string> differences(const Labels& before, const Labels& after) {
  const std::string unset = "(none)";
  std::map<std::string, std::pair<std::string, std::string>> both;
  for (const auto& [key, value] : before) {
    both[key] = {value, unset};
  }
  for (const auto& [key, value] : after) {
    both.try_emplace(key, unset, unset).first->second.second = value;
  }
  std::vector<std::string> lines;
  for (const auto& [key, values] : both) {
    if (values.first != values.second) {
      lines.push_back(fmt::format("{}: {} -> {}", key, values.first, values.second));
    }
  }
  return lines;
}

// Nodes that change alike share a line.
std::vector<std::string> node_differences(const Site& before, const Site& after) {
  std::map<std::string, std::vector<std::string>> nodes_with;
  for (const SiteNode& node : before.nodes) {
    if (const SiteNode* later = after.node(node.name); later == nullptr) {
      nodes_with[": removed"].push_back(node.name);
    } else if (*later != node) {
      for (const std::string& line : differences(flat_node(node), flat_node(*later))) {
        nodes_with['.' + line].push_back(node.name);
      }
    }
  }
  for (const SiteNode& node : after.nodes) {
    if (before.node(node.name) == nullptr) {
      nodes_with[": added"].push_back(node.name);
    }
  }
  return transformed(nodes_with, [](const auto& each) { return "nodes." + compress_hosts(each.second) + each.first; });
}

}  // namespace

std::vector<std::string> describe_changes(const Site& before, const Site& after) {
  std::vector<std::string> lines = differences(flat_site(before), flat_site(after));
  for (std::size_t place = 0; place < std::min(before.notify.size(), after.notify.size()); ++place) {
    if (const std::string& url = after.notify[place].webhook;
        url != before.notify[place].webhook && url != hidden_webhook) {
      lines.push_back(fmt::format("notify#{}.webhook: {} -> another", place + 1, hidden_webhook));
    }
  }
  extend(lines, node_differences(before, after));
  return lines;
}

}  // namespace allot
