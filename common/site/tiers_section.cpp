#include <algorithm>
#include <set>

#include "common/model/try.h"
#include "common/site/sections.h"
#include "common/text/strings.h"

namespace allot::settings {
namespace {

// Every other tier lies above the spare one.
Result<std::int64_t> tier_rank(const Setting& setting) { return integer(setting, -999, 1'000'000); }

Result<> read_tier(const Setting& table, std::vector<SiteTier>& all, std::set<std::string>& seen) {
  std::string name;
  std::optional<std::int64_t> rank;
  std::optional<People> users;
  std::optional<YieldsBy> yields_by;
  std::optional<Duration> grace;
  TRY(read_table(table, {
                            {"name", name, word, Key::required},
                            {"rank", rank, tier_rank},
                            {"users", users, people},
                            {"yields_by", yields_by, one_of<YieldsBy>(yields_by_words)},
                            {"grace", grace, duration},
                        }));
  if (!seen.insert(lower(name)).second) {
    return refuse(table, "there is already a tier named '{}'", name);
  }
  auto tier = std::ranges::find(all, lower(name), &SiteTier::name);
  if (tier == all.end() && !rank) {
    return refuse(table, "the new tier '{}' needs a rank; normal has 0, and urgent 1000", name);
  }
  tier = tier == all.end() ? all.insert(tier, {.name = name}) : tier;
  if (tier->is_spare() && (rank || yields_by == YieldsBy::never)) {
    return refuse(table, "the spare tier always comes last, and always yields");
  }
  if (tier->name == normal_tier && users) {
    return refuse(table, "the normal tier is for everyone; a queue can have users");
  }
  tier->rank = rank.value_or(tier->rank);
  tier->users = users ? users : tier->users;
  tier->yields_by = yields_by.value_or(tier->yields_by);
  tier->grace = grace.value_or(tier->grace);
  return {};
}

}  // namespace

Result<std::vector<SiteTier>> tiers(const Setting& entries) {
  std::vector<SiteTier> all = usual_tiers();
  std::set<std::string> seen;
  for (const Setting& table : items_of(entries)) {
    TRY(read_tier(table, all, seen));
  }
  return all;
}

Result<SiteLimit> limit(const Setting& table) {
  const auto gpus_or_none = [](const Setting& setting) -> Result<Gpus> {
    return number(setting, 0) ? Gpus{} : gpus(setting);
  };
  SiteLimit read;
  TRY(read_table(table, {
                            {"users", read.users, people},
                            {"gpus", read.gpus, gpus_or_none},
                            {"cpus", read.cpus, cpus},
                            {"memory", read.memory, positive_size},
                            {"jobs", read.jobs, count},
                            {"together", read.together, boolean},
                        }));
  if (!read.gpus && !read.cpus && !read.memory && !read.jobs) {
    return refuse(table, "a limit needs one of gpus, cpus, memory and jobs");
  }
  return read;
}

}  // namespace allot::settings
