#include "client/dialects/slurm/output/json_values.h"

#include "common/text/units.h"

namespace allot::slurm {
namespace {

Json flagged_number(bool set, bool infinite, std::int64_t number) {
  return Json::object({{"set", set}, {"infinite", infinite}, {"number", number}});
}

// "TERM". Those without a name go by their numbers.
std::string bare_signal_name(int signal) {
  const std::string name = signal_name(signal);
  return name.starts_with("SIG") ? name.substr(3) : std::to_string(signal);
}

}  // namespace

Json json_number(std::optional<std::int64_t> number) {
  return flagged_number(number.has_value(), false, number.value_or(0));
}

Json json_limit(std::optional<Duration> limit) {
  return limit ? json_number(std::chrono::ceil<std::chrono::minutes>(*limit).count()) : flagged_number(false, true, 0);
}

std::int64_t epoch_seconds(std::optional<Time> time) { return time ? whole_seconds(time->time_since_epoch()) : 0; }

Json json_exit_status(ExitStatus status) {
  const bool signalled = status.signal != 0;
  const Json unset = json_number(std::nullopt);
  const char* const by_code = status.code == 0 ? "SUCCESS" : "ERROR";
  return Json::object({
      {"status", Json::array({signalled ? "SIGNALED" : by_code})},
      {"return_code", signalled ? unset : json_number(status.code)},
      {"signal", Json::object({{"id", signalled ? json_number(status.signal) : unset},
                               {"name", signalled ? bare_signal_name(status.signal) : ""}})},
  });
}

Json json_memory_per_cpu(const JobRow& row) {
  const Part& part = row.part();
  const auto memory = part.memory && part.memory_per == Per::cpu ? part.memory : row.default_memory_of(part);
  return memory ? json_number(memory->value) : json_number(std::nullopt);
}

Json json_memory_per_node(const JobRow& row) {
  const Part& part = row.part();
  if (part.all_memory) {
    return json_number(0);  // as --mem=0 says it
  }
  return part.memory && part.memory_per == Per::node ? json_number(part.memory->value) : json_number(std::nullopt);
}

}  // namespace allot::slurm
