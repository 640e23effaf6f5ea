#include "client/commands/import/partitions.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "client/commands/import/table.h"
#include "client/dialects/slurm/values.h"
#include "common/model/try.h"
#include "common/text/host_list.h"
#include "common/text/lists.h"

namespace allot::importing {
namespace {

// Turns the Nodes= of partitions into names. It works on the nodes' places in the file, which sort quickly.
class NodeLists {
 public:
  NodeLists(Source& source, const Nodes& nodes) : source_(source), nodes_(nodes) {
    for (const NodeGroup& group : nodes.groups) {
      for (const std::string& name : group.names) {
        places_.emplace(name, names_.size());
        names_.push_back(name);
      }
    }
  }

  Result<> add_set(const Record& record) {
    Places places = TRY(places_in(source_.take(record, "Nodes")));
    if (const Entry* feature = source_.take(record, "Feature")) {
      for (const NodeGroup& group : nodes_.groups) {
        const bool has_it = std::ranges::count(group.features, feature->value) > 0;
        TRY(source_.spend(*feature, 1 + group.features.size() + (has_it ? group.names.size() : 0)));
        extend(places, has_it ? places_of(*feature, group.names) : Places{});
      }
    }
    sets_[record.head->value] = std::move(places);
    return {};
  }

  // In the file's order, each once.
  Result<Words> names_in(const Entry* entry) {
    Places places = TRY(places_in(entry));
    if (!std::ranges::is_sorted(places)) {
      std::ranges::sort(places);
    }
    places.erase(std::unique(places.begin(), places.end()), places.end());
    return transformed(places, [&](std::size_t place) { return names_[place]; });
  }

 private:
  using Places = std::vector<std::size_t>;

  Result<Places> places_in(const Entry* entry) {
    Places places;
    for (const std::string& item : entry == nullptr ? Words{} : slurm::split_list(entry->value)) {
      extend(places, TRY(expand(*entry, item)));
    }
    return places;
  }

  Result<Places> expand(const Entry& entry, const std::string& item) {
    if (const auto set = sets_.find(item); set != sets_.end()) {
      TRY(source_.spend(entry, set->second.size()));
      return set->second;
    }
    if (equal_ignoring_case(item, "ALL")) {
      TRY(source_.spend(entry, names_.size()));
      return places_of(entry, names_);
    }
    return places_of(entry, TRY(source_.hosts(entry, item)));
  }

  Places places_of(const Entry& entry, const Words& names) {
    Places places;
    for (const std::string& name : names) {
      if (const auto found = places_.find(name); found != places_.end()) {
        places.push_back(found->second);
      } else {
        source_.remark(entry, "nodes that no NodeName line defines are left out");
      }
    }
    return places;
  }

  Source& source_;
  const Nodes& nodes_;
  Words names_;
  std::unordered_map<std::string, std::size_t> places_;
  std::map<std::string, Places> sets_;
};

Result<bool> is_on(const Entry* entry) { return entry == nullptr ? false : from(*entry, parse_boolean(entry->value)); }

Result<std::optional<Duration>> time_limit(const Entry* entry) {
  if (entry == nullptr || equal_ignoring_case(entry->value, "NONE")) {
    return std::nullopt;
  }
  return from(*entry, slurm::parse_time_limit(entry->value));
}

Result<> add_times(Source& source, const Record& record, TomlTable& queue) {
  const Entry* default_entry = source.take(record, "DefaultTime");
  const std::optional<Duration> most = TRY(time_limit(source.take(record, "MaxTime")));
  const std::optional<Duration> usual = TRY(time_limit(default_entry));
  if (most && usual > most) {
    source.remark(*default_entry, "cut to MaxTime where that is shorter");
  }
  if (usual) {
    queue.add_text("default_time", format_duration(std::min(*usual, most.value_or(*usual))));
  }
  if (most) {
    queue.add_text("max_time", format_duration(*most));
  }
  return {};
}

// Empty for everyone.
Result<Words> users_of(Source& source, const Record& record) {
  const Entry* groups = source.take(record, "AllowGroups");
  if (TRY(is_on(source.take(record, "RootOnly")))) {
    return Words{"root"};
  }
  if (groups == nullptr || equal_ignoring_case(groups->value, "ALL")) {
    return Words{};
  }
  if (printable(groups->value) != groups->value) {
    return fail("{}: {} is not a list of groups", groups->place, in_quotes(groups->value));
  }
  return transformed(words(groups->value, ","), [](const std::string& name) { return "@" + std::string{trim(name)}; });
}

// The table that gives the queue's nodes their feature, if it needs one.
Result<std::string> select_nodes(const Entry* entry, const std::string& name, NodeLists& lists, TomlTable& queue) {
  if (entry != nullptr && equal_ignoring_case(entry->value, "ALL")) {
    return "";
  }
  const std::array feature{"partition:" + name};
  queue.add_text("nodes", feature.front());
  const Words names = TRY(lists.names_in(entry));
  TomlTable members{"[[nodes]]"};
  if (!names.empty()) {
    members.add_text("names", compress_hosts(names));
    members.add_list("features", feature);
  }
  return members.text();
}

Result<std::string> queue_text(Source& source, const Record& record, NodeLists& lists, bool is_default) {
  TomlTable queue{"[[queues]]"};
  queue.add_text("name", record.head->value);
  if (is_default) {
    queue.add_toml("default", "true");
  }
  const std::string members = TRY(select_nodes(source.take(record, "Nodes"), record.head->value, lists, queue));
  TRY(add_times(source, record, queue));
  queue.add_list("users", TRY(users_of(source, record)));
  return queue.text() + members;
}

Result<std::vector<Record>> usable_partitions(Source& source) {
  std::vector<Record> usable;
  std::set<std::string> names;
  for (Record& record : TRY(source.records(Section::partition))) {
    if (!is_site_name(record.head->value)) {
      source.remark(*record.head, "left out: a queue's name has only letters, digits and _ . - + : / @");
    } else if (!names.insert(lower(record.head->value)).second) {
      source.remark(*record.head, "left out: an earlier queue has this name, in which letter case does not count");
    } else {
      usable.push_back(std::move(record));
    }
  }
  return usable;
}

// Of several, the last.
Result<const Record*> default_partition(Source& source, const std::vector<Record>& partitions) {
  const Record* chosen = nullptr;
  for (const Record& record : partitions) {
    chosen = TRY(is_on(source.take(record, "Default"))) ? &record : chosen;
  }
  if (chosen == nullptr && !partitions.empty()) {
    source.remark(*partitions.front().head, "no partition is the default, so jobs that name none go to this one");
  }
  return chosen;
}

}  // namespace

Result<std::string> partitions_text(Source& source, const Nodes& nodes) {
  NodeLists lists{source, nodes};
  for (const Record& record : TRY(source.records(Section::node_set))) {
    TRY(lists.add_set(record));
  }
  const std::vector<Record> partitions = TRY(usable_partitions(source));
  const Record* chosen = TRY(default_partition(source, partitions));
  std::string text;
  for (const Record& record : partitions) {
    text += TRY(queue_text(source, record, lists, &record == chosen));
  }
  return text;
}

}  // namespace allot::importing
