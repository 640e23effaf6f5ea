#include "common/text/units.h"

#include <array>
#include <charconv>
#include <cmath>
#include <csignal>
#include <limits>

#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"

namespace allot {

namespace {

constexpr std::int64_t bytes_in_megabyte = 1 << 20;

std::string_view without_plus(std::string_view text) {
  text = trim(text);
  return text.size() > 1 && text.front() == '+' && text[1] != '-' ? text.substr(1) : text;
}

// The power of 1024 that "k", "kb", "kib" and their like stand for.
std::optional<int> power_of_unit(std::string_view unit) {
  constexpr std::array<std::string_view, 6> prefixes{"", "kilo", "mega", "giga", "tera", "peta"};
  for (int power = 0; const std::string_view prefix : prefixes) {
    Scanner in{unit};
    if (in.take(prefix) || in.take(prefix.substr(0, 1))) {
      if (power > 0) {
        in.take("i");
      }
      if (in.done() || in.rest() == "b" || in.rest() == "byte" || in.rest() == "bytes") {
        return power;
      }
    }
    ++power;
  }
  return std::nullopt;
}

}  // namespace

Result<std::int64_t> parse_integer(std::string_view text, std::int64_t least, std::int64_t most) {
  const std::string_view digits = without_plus(text);
  std::int64_t value = 0;
  const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), value);
  if (problem == std::errc::invalid_argument || end != digits.end()) {
    return fail("{} is not a whole number", in_quotes(text));
  }
  const bool overflows = problem == std::errc::result_out_of_range;
  if (overflows ? digits.starts_with('-') : value < least) {
    return fail("{} is too small: the least is {}", in_quotes(text), least);
  }
  if (overflows || value > most) {
    return fail("{} is too large: the most is {}", in_quotes(text), most);
  }
  return value;
}

Result<std::uint32_t> parse_count(std::string_view text, std::uint32_t least) {
  return static_cast<std::uint32_t>(TRY(parse_integer(text, least, std::numeric_limits<std::uint32_t>::max())));
}

Result<std::uint32_t> parse_positive(std::string_view text) {
  return static_cast<std::uint32_t>(TRY(parse_integer(text, 1, limits::tasks_per_part)));
}

Result<double> parse_number(std::string_view text) {
  const std::string_view digits = without_plus(text);
  double value = 0;
  const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), value);
  if (problem != std::errc{} || end != digits.end() || !std::isfinite(value)) {
    return fail("{} is not a number", in_quotes(text));
  }
  return value;
}

Result<bool> parse_boolean(std::string_view text) {
  const std::string word = lower(trim(text));
  for (const auto& [yes, no] : {std::pair{"true", "false"}, {"yes", "no"}, {"y", "n"}, {"on", "off"}, {"1", "0"}}) {
    if (word == yes || word == no) {
      return word == yes;
    }
  }
  return fail("{} is neither true nor false", in_quotes(text));
}

Result<std::int64_t> parse_bytes(std::string_view text, SizeUnit bare) {
  Scanner in{without_plus(text)};
  const auto number = parse_number(in.take_while([](char c) { return is_digit(c) || c == '.'; }));
  const std::string unit = lower(trim(in.rest()));
  const auto power = unit.empty() ? std::to_underlying(bare) : power_of_unit(unit);
  if (!number || !power) {
    return fail(
        {.cause = fmt::format("{} is not a size", in_quotes(text)), .remedy = "write, for example, 512M or 4G"});
  }
  const double bytes = std::ceil(std::ldexp(*number, 10 * *power));
  if (bytes > static_cast<double>(limits::quantity * bytes_in_megabyte)) {
    return fail("{} is too large: the most is {}", in_quotes(text), format_size({limits::quantity}));
  }
  return static_cast<std::int64_t>(bytes);
}

Result<Megabytes> parse_size(std::string_view text, SizeUnit bare) {
  return megabytes_holding(TRY(parse_bytes(text, bare)));
}

Megabytes megabytes_holding(std::int64_t bytes) {
  return {bytes / bytes_in_megabyte + (bytes % bytes_in_megabyte > 0 ? 1 : 0)};
}

std::string format_size(Megabytes size) {
  std::string_view units = "MGT";
  for (; size.value != 0 && size.value % 1024 == 0 && units.size() > 1; units.remove_prefix(1)) {
    size.value /= 1024;
  }
  return fmt::format("{}{}", size.value, units.front());
}

std::string format_size_roughly(Megabytes size) {
  auto value = static_cast<double>(size.value);
  std::string_view units = "MGT";
  for (; std::abs(value) >= 1024 && units.size() > 1; units.remove_prefix(1)) {
    value /= 1024;
  }
  return fmt::format("{}{}", std::round(value * 10) / 10, units.front());
}

Result<Gpus> parse_gpus(std::string_view text) {
  const auto cards = parse_number(text);
  if (!cards || *cards < 0 || (*cards > 1 && *cards != std::floor(*cards))) {
    return fail({.cause = fmt::format("{} is not a number of GPUs", in_quotes(text)),
                 .remedy = "write a whole number, or a fraction of one card such as 0.5"});
  }
  const double thousandths = std::round(*cards * static_cast<double>(one_gpu.value));
  if (thousandths > static_cast<double>(limits::quantity)) {
    return fail("{} is too large: the most is {}", in_quotes(text), limits::quantity / one_gpu.value);
  }
  if (*cards > 0 && thousandths == 0) {
    return fail("{} is too small: the least part of a GPU is 0.001", in_quotes(text));
  }
  return Gpus{static_cast<std::int64_t>(thousandths)};
}

std::string format_gpus(Gpus gpus) { return fmt::format("{}", in_cards(gpus)); }

Result<int> parse_signal(std::string_view text) {
  if (const auto number = parse_integer(text, 1, NSIG - 1)) {
    return static_cast<int>(*number);
  }
  const std::string name = upper(trim(text));
  for (int signal = 1; signal < NSIG; ++signal) {
    if (const std::string known = upper(signal_name(signal)); name == known || "SIG" + name == known) {
      return signal;
    }
  }
  return fail({.cause = fmt::format("{} is not a signal", in_quotes(text)),
               .remedy = "write a name such as USR1, or its number"});
}

std::string signal_name(int signal) {
  // As x86 and Arm number them, from 1.
  static_assert(SIGUSR1 == 10 && SIGCHLD == 17 && SIGSYS == 31);
  constexpr std::array names{"HUP",  "INT",    "QUIT", "ILL",   "TRAP", "ABRT", "BUS",  "FPE",
                             "KILL", "USR1",   "SEGV", "USR2",  "PIPE", "ALRM", "TERM", "STKFLT",
                             "CHLD", "CONT",   "STOP", "TSTP",  "TTIN", "TTOU", "URG",  "XCPU",
                             "XFSZ", "VTALRM", "PROF", "WINCH", "POLL", "PWR",  "SYS"};
  return signal < 1 || signal > SIGSYS ? fmt::format("signal {}", signal) : fmt::format("SIG{}", names.at(signal - 1));
}

}  // namespace allot
