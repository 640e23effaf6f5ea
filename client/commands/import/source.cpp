#include "client/commands/import/source.h"

#include "common/model/try.h"
#include "common/text/host_list.h"
#include "common/text/lists.h"

namespace allot::importing {
namespace {

constexpr std::size_t most_work = 2'000'000;
constexpr std::size_t bytes_per_work = 8;

std::string plain_key(std::string_view key) {
  static const std::map<std::string, std::string> synonyms{{"feature", "features"}, {"procs", "cpus"}};
  const auto found = synonyms.find(lower(key));
  return found == synonyms.end() ? lower(key) : found->second;
}

void overlay(Record& record, const Line& line) {
  for (const Entry& entry : line) {
    record.entries[plain_key(entry.key)] = &entry;
  }
}

std::size_t work_of(const Record& record) {
  return summed(record.entries, [](const auto& keyed) { return 1 + keyed.second->value.size() / bytes_per_work; });
}

}  // namespace

Section section_of(const Line& line) {
  static const std::map<std::string, Section> sections{{"nodename", Section::node},
                                                       {"nodeset", Section::node_set},
                                                       {"partitionname", Section::partition},
                                                       {"downnodes", Section::other},
                                                       {"frontendname", Section::other}};
  const auto found = sections.find(lower(line.front().key));
  return found == sections.end() ? Section::cluster : found->second;
}

Record Source::cluster() const {
  Record record;
  for (const Line& line : conf_) {
    if (section_of(line) == Section::cluster) {
      overlay(record, line);
    }
  }
  return record;
}

Result<std::vector<Record>> Source::records(Section section) {
  std::vector<Record> all;
  Record defaults{.section = section};
  for (const Line& line : section == Section::gres ? gres_ : conf_) {
    if (section != Section::gres && section_of(line) != section) {
      continue;
    }
    const bool has_defaults = section == Section::node || section == Section::partition;
    Record& record =
        has_defaults && equal_ignoring_case(line.front().value, "DEFAULT") ? defaults : all.emplace_back(defaults);
    record.head = &line.front();
    overlay(record, line);
    if (section != Section::gres) {
      take(record, record.head->key);
    }
    TRY(spend(*record.head, work_of(record)));
  }
  return all;
}

const Entry* Source::take(const Record& record, std::string_view key) {
  const std::string plain = plain_key(key);
  taken_.emplace(record.section, plain);
  const auto found = record.entries.find(plain);
  return found == record.entries.end() || found->second->value.empty() ? nullptr : found->second;
}

std::vector<const Entry*> Source::take_all(std::string_view key) {
  taken_.emplace(Section::cluster, plain_key(key));
  std::vector<const Entry*> all;
  for (const Line& line : conf_) {
    const bool of_cluster = section_of(line) == Section::cluster;
    for (const Entry& entry : line) {
      if (of_cluster && equal_ignoring_case(entry.key, key) && !entry.value.empty()) {
        all.push_back(&entry);
      }
    }
  }
  return all;
}

bool Source::was_taken(Section section, const Entry& entry) const {
  return taken_.contains({section, plain_key(entry.key)});
}

std::string Source::remarks_on(const Entry& entry) const {
  const auto found = remarks_.find(&entry);
  return found == remarks_.end() ? "" : join(found->second, "; ", std::identity{});
}

Result<> Source::spend(const Entry& entry, std::size_t work) {
  work_ += work;
  if (work_ > most_work) {
    return fail("{}: written out, the lines come to more than {} names and settings", entry.place, most_work);
  }
  return {};
}

Result<std::vector<std::string>> Source::hosts(const Entry& entry, std::string_view list) {
  std::vector<std::string> names = TRY(from(entry, expand_hosts(list)));
  TRY(spend(entry, names.size()));
  return names;
}

}  // namespace allot::importing
