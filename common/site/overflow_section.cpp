
#include "common/model/try.h"
#include "common/site/sections.h"
#include "common/site/settings.h"
#include "common/text/address.h"
#include "common/text/host_list.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::settings {

namespace {

constexpr std::int64_t most_overflow_workers = 500;
constexpr Duration shortest_lifetime = std::chrono::seconds{5};

Result<std::string> overflow_name(const Setting& setting) {
  std::string name = TRY(word(setting));
  if (const auto usable = check_node_name(fmt::format("{}-{}", name, most_overflow_workers)); !usable) {
    return refuse(setting, usable.error());
  }
  return name;
}

Result<std::string> submit_command(const Setting& setting) {
  std::string command{trim(TRY(text(setting)))};
  if (command.empty()) {
    return refuse(setting, {.cause = "is empty", .remedy = "give a command that reads a script, such as \"sbatch\""});
  }
  return command;
}

Result<Duration> worker_lifetime(const Setting& setting) {
  const Duration lifetime = TRY(positive_duration(setting));
  if (lifetime < shortest_lifetime) {
    return refuse(setting, "leaves no time for a job; the least is {}", format_duration(shortest_lifetime));
  }
  return lifetime;
}

Result<std::string> listening_address(const Setting& setting) {
  std::string address = TRY(line(setting));
  if (const auto port = parse_integer(split_address(address, "0").port, 0, UINT16_MAX); !port) {
    return refuse(setting, port.error().within("its port"));
  }
  return address;
}

Result<SiteOverflow> overflow_entry(const Setting& table) {
  const auto workers = [](const Setting& setting) { return integer(setting, 0, most_overflow_workers); };
  SiteOverflow read;
  TRY(read_table(table, {
                            {"name", read.name, overflow_name},
                            {"submit", read.submit, submit_command, Key::required},
                            {"max_workers", read.max_workers, workers, Key::required},
                            {"hardware", read.hardware, hardware},
                            {"features", read.features, word_list},
                            {"lifetime", read.lifetime, worker_lifetime},
                            {"idle_time", read.idle_time, positive_duration},
                            {"max_wait", read.max_wait, positive_duration},
                            {"listen", read.listen, listening_address},
                            {"host", read.host, line},
                        }));
  return read;
}

}  // namespace

Result<std::vector<SiteOverflow>> overflow(const Setting& entries) {
  constexpr std::size_t most_entries = 32;
  std::vector<SiteOverflow> all;
  std::int64_t workers = 0;
  for (const Setting& table : items_of(entries)) {
    SiteOverflow entry = TRY(overflow_entry(table));
    workers += entry.max_workers;
    if (workers > most_overflow_workers || all.size() == most_entries) {
      return refuse(table, "there may be {} entries, with {} workers in all", most_entries, most_overflow_workers);
    }
    for (const SiteOverflow& other : all) {
      if (equal_ignoring_case(other.name, entry.name)) {
        return refuse(table, {.cause = fmt::format("there is already an entry named '{}'", other.name),
                              .remedy = "give each a `name` of its own"});
      }
      if (!other.listen.empty() && !entry.listen.empty() && other.listen != entry.listen) {
        return refuse(table, "the master has one port, and '{}' puts it on {}", other.name, other.listen);
      }
    }
    all.push_back(std::move(entry));
  }
  return all;
}

}  // namespace allot::settings
