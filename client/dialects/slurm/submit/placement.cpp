#include "client/dialects/slurm/submit/placement.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/text/strings.h"

namespace allot::slurm {
namespace {

constexpr std::uint32_t most_cpus_named = 8192;

Result<steps::CpuMask> parse_cpu_mask(std::string_view text) {
  const std::string_view digits = text.starts_with("0x") ? text.substr(2) : text;
  steps::CpuMask mask;
  for (std::uint32_t at = 0; at < digits.size() && digits.size() * 4 <= most_cpus_named; ++at) {
    const char* digit = &digits[digits.size() - 1 - at];
    std::uint32_t bits = 0;
    if (std::from_chars(digit, digit + 1, bits, 16).ec != std::errc{}) {
      mask.cpus.clear();
      break;
    }
    for (std::uint32_t bit = 0; bit < 4; ++bit) {
      if ((bits >> bit & 1U) != 0) {
        mask.cpus.push_back((4 * at) + bit);
      }
    }
  }
  return mask.cpus.empty() ? fail("{} is not a mask of cpus, such as 0x3", in_quotes(text))
                           : Result<steps::CpuMask>{mask};
}

Result<steps::CpuMask> parse_one_cpu(std::string_view text) {
  return steps::CpuMask{{static_cast<std::uint32_t>(TRY(parse_integer(text, 0, most_cpus_named)))}};
}

// "0x3*2,0xc"
Result<std::vector<steps::CpuMask>> parse_masks(std::string_view list, bool of_single_cpus) {
  std::vector<steps::CpuMask> masks;
  std::int64_t named = 0;
  for (const std::string& item : words(list, ",")) {
    const std::size_t star = std::min(item.find('*'), item.size());
    const std::int64_t repeats =
        star < item.size() ? TRY(parse_integer(item.substr(star + 1), 1, limits::step_tasks_on_a_node)) : 1;
    const steps::CpuMask mask = TRY((of_single_cpus ? parse_one_cpu : parse_cpu_mask)(item.substr(0, star)));
    if (named += repeats * std::ssize(mask.cpus); named > limits::tasks_per_part) {
      return fail("the list is too long");
    }
    masks.insert(masks.end(), repeats, mask);
  }
  return masks.empty() ? fail("the list of cpus is empty") : Result<std::vector<steps::CpuMask>>{masks};
}

// "*" is the default: block for nodes, cyclic for sockets, and for cores the same as for sockets.
std::string spelt_out(Words levels) {
  for (std::size_t level = 0; level < levels.size(); ++level) {
    if (levels[level] == "*") {
      levels[level] = level == 0 ? "block" : level == 1 ? "cyclic" : levels[level - 1];
    }
  }
  return join(levels, ":");
}

}  // namespace

Result<Distribution> parse_distribution(std::string_view text) {
  const Error invalid{.cause = fmt::format("{} is no distribution", in_quotes(text)),
                      .remedy = "write block, cyclic, plane=N or arbitrary, and perhaps :block or :cyclic for sockets"};
  const Words items = split(lower(text), ',');
  const auto is_packing = [](const std::string& item) { return item == "pack" || item == "nopack"; };
  if (items.empty() || items.size() > 2 || (items.size() == 2 && !is_packing(items.back()))) {
    return fail(invalid);
  }
  const Words levels = split(is_packing(items.front()) ? "*" : items.front(), ':');
  Distribution distribution{.name = std::string{text}};
  if (levels.size() == 1 && levels.front().starts_with("plane=")) {
    return Distribution{
        .name = "plane", .ranks_in_turn = TRY(parse_positive(levels.front().substr(6))), .is_plane = true};
  }
  if (levels == Words{"arbitrary"}) {
    distribution.is_arbitrary = true;
    return distribution;
  }
  for (std::size_t level = 0; level < levels.size(); ++level) {
    const bool in_turn = levels[level] == "cyclic" || (level > 0 && levels[level] == "fcyclic");
    if (level > 2 || (!in_turn && levels[level] != "block" && levels[level] != "*")) {
      return fail(invalid);
    }
    distribution.ranks_in_turn += in_turn && level == 0 ? 1 : 0;
    distribution.across_sockets = distribution.across_sockets || (in_turn && level == 1);
  }
  if (!is_packing(items.front())) {
    distribution.name = spelt_out(levels) + (items.size() == 2 ? "," + items.back() : "");
  }
  return levels.empty() ? fail(invalid) : Result<Distribution>{distribution};
}

Result<steps::Binding> parse_cpu_bind(std::string_view text) {
  using enum steps::BindTo;
  static const std::map<std::string, steps::BindTo, std::less<>> kinds{
      {"no", nothing},       {"none", nothing},    {"rank", own_cpus},    {"thread", own_cpus},
      {"threads", own_cpus}, {"core", cores},      {"cores", cores},      {"socket", sockets},
      {"sockets", sockets},  {"ldom", numa_nodes}, {"ldoms", numa_nodes}, {"rank_ldom", numa_nodes}};
  Words items = words(lower(text), ",");
  std::erase_if(items, [](const std::string& item) {
    return item == "q" || item == "quiet" || item == "v" || item == "verbose";
  });
  const std::string kind = join(items, ",");
  if (kind.empty() || kinds.contains(kind)) {
    return steps::Binding{.to = kind.empty() ? own_cpus : kinds.at(kind)};
  }
  const std::size_t mark = std::min(kind.find_first_of(":="), kind.size() - 1);
  if (const std::string name = kind.substr(0, mark); name == "map_cpu" || name == "mask_cpu") {
    return steps::Binding{.to = masks, .masks = TRY(parse_masks(kind.substr(mark + 1), name == "map_cpu"))};
  }
  return fail({.cause = fmt::format("{} is no way to bind tasks", in_quotes(text)),
               .remedy = "choose from none, threads, cores, ldoms, sockets, map_cpu:LIST and mask_cpu:LIST"});
}

}  // namespace allot::slurm
