#include <array>
#include <set>

#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/site/sections.h"
#include "common/site/settings.h"
#include "common/site/site.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::settings {

namespace {

Result<SiteQueue> queue(const Setting& table) {
  SiteQueue read;
  TRY(read_table(table, {
                            {"name", read.name, word, Key::required},
                            {"default", read.is_default, boolean},
                            {"nodes", read.nodes, selector},
                            {"default_time", read.default_time, positive_duration},
                            {"max_time", read.max_time, positive_duration},
                            {"users", read.users, people},
                            {"max_running_per_user", read.max_running_per_user, count},
                            {"max_cpus_per_user", read.max_cpus_per_user, cpus},
                            {"max_gpus_per_user", read.max_gpus_per_user, gpus},
                            {"tier", read.tier, word},
                        }));
  if (read.max_time && read.default_time > read.max_time) {
    return refuse(table, "the default_time of {}, {}, is longer than its max_time, {}", read.name,
                  format_duration(*read.default_time), format_duration(*read.max_time));
  }
  return read;
}

Result<std::vector<SiteQueue>> queues(const Setting& entries) {
  std::vector<SiteQueue> all;
  std::set<std::string> names;
  bool has_default = false;
  for (const Setting& table : items_of(entries)) {
    const SiteQueue& added = all.emplace_back(TRY(queue(table)));
    if (!names.insert(lower(added.name)).second) {
      return refuse(table, "there is already a queue named '{}'", added.name);
    }
    if (added.is_default && std::exchange(has_default, true)) {
      return refuse(table, "'{}' is a second default queue, and there can be only one", added.name);
    }
  }
  if (!has_default && !all.empty()) {
    all.front().is_default = true;
  }
  return all;
}

Result<Incompatibility> incompatibility(const Setting& table) {
  Incompatibility read;
  TRY(read_table(table, {
                            {"nodes", read.nodes, selector},
                            {"module", read.module, word, Key::required},
                            {"below", read.below, word},
                            {"multi_node", read.multi_node, boolean},
                            {"message", read.message, text},
                        }));
  read.message = join(words(read.message), " ");
  if (read.message.empty()) {
    read.message = fmt::format("{}{} does not work {} these nodes", read.module,
                               read.below.empty() ? "" : " before " + read.below, read.multi_node ? "across" : "on");
  }
  return read;
}

Result<std::string> mail_address(const Setting& setting) {
  std::string address = TRY(line(setting));
  if (address.starts_with('-')) {
    return refuse(setting, "{} is not a mail address", in_quotes(address));
  }
  return address;
}

Result<SiteMail> mail(const Setting& table) {
  SiteMail read;
  TRY(read_table(table, {
                            {"sendmail", read.sendmail, absolute_path},
                            {"from", read.from, mail_address},
                            {"list", read.list, mail_address},
                        }));
  return read;
}

Result<Hooks> hooks(const Setting& table) {
  Hooks read;
  TRY(read_table(table, {
                            {"prolog", read.prolog, text},
                            {"epilog", read.epilog, text},
                            {"health", read.health, text},
                            {"fence", read.fence, text},
                            {"health_interval", read.health_interval, positive_duration},
                            {"timeout", read.timeout, positive_duration},
                        }));
  return read;
}

Result<std::string> cluster_name(const Setting& setting) {
  std::string name = TRY(line(setting));
  if (name.empty()) {
    return refuse(setting, "is empty");
  }
  return name;
}

Result<IdleGpus> idle_gpus(const Setting& table) {
  IdleGpus read;
  const Setting* warn = nullptr;
  TRY(read_table(table, {{"warn", warn, for_later}, {"end", read.end, duration_or_never}}));
  if (warn != nullptr) {
    read.warn = TRY(duration_or_never(*warn));
  } else if (read.end && read.end <= read.warn) {
    read.warn = *read.end / 2;
  }
  if (read.end && read.warn > read.end) {
    return refuse(table, "warn, {}, is longer than end, {}, so nobody would be warned", format_duration(*read.warn),
                  format_duration(*read.end));
  }
  return read;
}

Result<SiteNotices> notices(const Setting& table) {
  SiteNotices read;
  TRY(read_table(table, {{"mail", read.mail, boolean}, {"shortest_limit", read.shortest_limit, duration_or_never}}));
  return read;
}

Result<Labels> labels(const Setting& table) {
  TRY(expect_table(table));
  Labels read;
  for (const Setting& entry : table.children) {
    read[entry.key] = TRY(text(entry));
  }
  return read;
}

Result<std::string> lsf_unit(const Setting& setting) {
  static constexpr std::array<std::string_view, 4> units{"KB", "MB", "GB", "TB"};
  const std::string unit = TRY(text(setting));
  for (const std::string_view each : units) {
    if (equal_ignoring_case(each, unit)) {
      return std::string{each};
    }
  }
  return refuse(setting, "{} is not KB, MB, GB or TB", in_quotes(unit));
}

Result<std::int64_t> shards_per_gpu(const Setting& setting) { return integer(setting, 1, one_gpu.value); }

Result<Labels> resource_aliases(const Setting& table) {
  TRY(expect_table(table));
  Labels read;
  for (const Setting& entry : table.children) {
    if (!read.emplace(lower(entry.key), TRY(word(entry))).second) {
      return refuse(entry, "{} already has an alias", in_quotes(entry.key));
    }
  }
  return read;
}

Result<OldNames> old_names(const Setting& table) {
  OldNames read;
  TRY(read_table(table, {
                            {"gpu_queues", read.gpu_queues, word_list},
                            {"gpu_environments", read.gpu_environments, word_list},
                            {"one_node_environments", read.one_node_environments, word_list},
                            {"lsf_unit", read.lsf_unit, lsf_unit},
                            {"shards_per_gpu", read.shards_per_gpu, shards_per_gpu},
                            {"resource_aliases", read.resource_aliases, resource_aliases},
                            {"ignored_resources", read.ignored_resources, word_list},
                        }));
  for (const std::string& name : read.ignored_resources) {
    if (read.resource_aliases.contains(lower(name))) {
      return refuse(table, "'{}' is both ignored and an alias", name);
    }
  }
  return read;
}

Result<Counts> cluster_resources(const Setting& table, const std::vector<SiteNode>& site_nodes) {
  Counts amounts = TRY(counts(table));
  for (const SiteNode& node : site_nodes) {
    for (const auto& [name, amount] : node.resources) {
      if (amounts.contains(name)) {
        return refuse(table, "'{}' is counted both for the whole cluster and on {}", name, node.name);
      }
    }
  }
  return amounts;
}

Result<Site> site(const Setting& table) {
  Site read;
  const Setting* resources = nullptr;
  TRY(read_table(table, {
                            {"name", read.name, cluster_name},
                            {"admins", read.admins, people},
                            {"bookers", read.bookers, people},
                            {"node_timeout", read.node_timeout, positive_duration},
                            {"requeue_on_silence", read.requeue_on_silence, boolean},
                            {"kill_grace", read.kill_grace, duration},
                            {"default_memory_per_cpu", read.default_memory_per_cpu, positive_size},
                            {"max_queued_per_user", read.max_queued_per_user, count},
                            {"keep_finished", read.keep_finished, duration_or_forever},
                            {"node_login", read.node_login, one_of<NodeLogin>(node_login_words)},
                            {"scratch_directory", read.scratch_directory, absolute_path},
                            {"nodes", read.nodes, nodes},
                            {"queues", read.queues, queues},
                            {"tiers", read.tiers, tiers},
                            {"limits", read.limits, list_of(limit)},
                            {"resources", resources, for_later},
                            {"fairshare", read.fairshare, fairshare},
                            {"incompatible", read.incompatible, list_of(incompatibility)},
                            {"overflow", read.overflow, overflow},
                            {"power", read.power, power},
                            {"failover", read.failover, failover},
                            {"mail", read.mail, mail},
                            {"notify", read.notify, notify},
                            {"idle_gpus", read.idle_gpus, idle_gpus},
                            {"notices", read.notices, notices},
                            {"hooks", read.hooks, hooks},
                            {"old_names", read.old_names, old_names},
                            {"labels", read.labels, labels},
                        }));
  for (const SiteQueue& each : read.queues) {
    if (read.tier(each.tier) == nullptr) {
      return fail("queue {} has the tier {}, and there is none of that name", each.name, in_quotes(each.tier));
    }
  }
  if (resources != nullptr) {
    read.resources = TRY(cluster_resources(*resources, read.nodes));
  }
  return read;
}

}  // namespace

}  // namespace allot::settings

allot::Result<allot::Site> allot::parse_site(std::string_view text) {
  if (text.size() > limits::site_file_bytes) {
    return fail("a site file may be at most {} MB", limits::site_file_bytes >> 20U);
  }
  return settings::site(TRY(parse_toml(text)));
}
