#include "client/dialects/slurm/output/text.h"

#include <cmath>

#include "common/system/host.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::slurm {

using namespace std::chrono_literals;

std::string short_span(Duration span) {
  const std::chrono::hh_mm_ss clock{span};
  if (span < 1h) {
    return fmt::format("{}:{:02}", clock.minutes().count(), clock.seconds().count());
  }
  return full_span(span).substr(span < 10h ? 1 : 0);
}

std::string full_span(Duration span) {
  const std::chrono::hh_mm_ss clock{span % 24h};
  return fmt::format("{}{:02}:{:02}:{:02}", span < 24h ? "" : fmt::format("{}-", span / 24h), clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count());
}

std::string precise_span(Duration span) {
  return span == 0s || span >= 1h ? full_span(span)
                                  : fmt::format("{}.{:03}", full_span(span).substr(3), span % 1s / 1ms);
}

std::string stamp(std::optional<Time> time, std::string_view absent) {
  static const std::string layout = environment_variable("SLURM_TIME_FORMAT").value_or("");
  if (!time) {
    return std::string{absent};
  }
  if (layout == "relative") {
    const bool today = format_time(*time, "%F") == format_time(wall_clock(), "%F");
    return format_time(*time, today ? "%H:%M:%S" : "%-d %b %H:%M");
  }
  return format_time(*time, layout.contains('%') ? layout.c_str() : "%Y-%m-%dT%H:%M:%S");
}

std::string size_text(Megabytes size, char unit) {
  constexpr std::string_view units = "KMGTP";
  if (!size) {
    return "0";
  }
  auto amount = static_cast<double>(size.value) * 1024;
  std::size_t power = 0;
  const auto goes_on = [&] { return unit != 0 ? units[power] != unit : amount >= 1024 && std::fmod(amount, 512) == 0; };
  for (; power + 1 < units.size() && goes_on(); ++power) {
    amount /= 1024;
  }
  return fmt::format("{:.{}f}{}", amount, amount == std::floor(amount) ? 0 : 2, units[power]);
}

std::string gres_text(std::string_view model, Gpus gpus) {
  return fmt::format("gpu:{}{}{}", model, model.empty() ? "" : ":", format_gpus(gpus));
}

std::string counts_text(const Counts& counts) {
  return join(counts, ",", [](const auto& count) { return fmt::format("{}:{}", count.first, count.second); });
}

std::string counted_tres(std::string_view type, const Counts& counts) {
  std::string text;
  for (const auto& [name, count] : counts) {
    text += count > 0 ? fmt::format(",{}/{}={}", type, name, count) : "";
  }
  return text;
}

std::string gres_tres(Gpus gpus, const Counts& others) {
  return (gpus ? ",gres/gpu=" + format_gpus(gpus) : "") + counted_tres("gres", others);
}

}  // namespace allot::slurm
