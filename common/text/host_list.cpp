#include "common/text/host_list.h"

#include <algorithm>
#include <cstdint>

#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {

namespace {

constexpr std::size_t longest_node_name = 64;
constexpr std::size_t longest_host_number = 9;

bool separates_hosts(char c) { return c == ',' || is_blank(c); }

std::string padded_number(std::uint64_t number, std::size_t width) { return fmt::format("{:0{}}", number, width); }

std::unexpected<Error> too_many_hosts() { return fail("it names more than {} hosts", limits::host_names); }

// "01-04,07"
Result<std::vector<std::string>> expand_host_numbers(std::string_view ranges) {
  std::vector<std::string> numbers;
  Scanner in{ranges};
  do {
    in.skip_blanks();
    const std::string_view from = in.take_while(is_digit);
    const auto first = parse_count(from);
    const auto last = in.take("-") ? parse_count(in.take_while(is_digit)) : first;
    in.skip_blanks();
    if (!first || !last || from.size() > longest_node_name || (!in.done() && in.peek() != ',')) {
      return fail("{} is not a list of numbers and ranges, such as 01-04,07", in_quotes(ranges));
    }
    if (*last < *first) {
      return fail("the range {}-{} runs backwards", *first, *last);
    }
    if (numbers.size() + (*last - *first) >= limits::host_names) {
      return too_many_hosts();
    }
    for (std::uint64_t number = *first; number <= *last; ++number) {
      numbers.push_back(padded_number(number, from.size()));
    }
  } while (in.take(","));
  return numbers;
}

// The next piece of a name, as all that it may stand for.
Result<std::vector<std::string>> take_host_piece(Scanner& in) {
  if (!in.take("[")) {
    return std::vector{std::string{in.take_while([](char c) { return c != '[' && !separates_hosts(c); })}};
  }
  const std::string_view ranges = in.take_while([](char c) { return c != ']'; });
  if (!in.take("]")) {
    return fail("a [ is not closed");
  }
  return expand_host_numbers(ranges);
}

// "r[1-2]n[01-04]", up to a comma.
Result<> take_hosts(Scanner& in, std::vector<std::string>& hosts) {
  std::vector<std::string> names{""};
  while (!in.done() && !separates_hosts(in.peek())) {
    const std::vector<std::string> endings = TRY(take_host_piece(in));
    if (hosts.size() + names.size() * endings.size() > limits::host_names) {
      return too_many_hosts();
    }
    std::vector<std::string> longer;
    for (const std::string& name : names) {
      for (const std::string& ending : endings) {
        TRY(check_node_name(longer.emplace_back(name + ending)));
      }
    }
    names = std::move(longer);
  }
  std::ranges::move(names, std::back_inserter(hosts));
  return {};
}

// A name, cut around its last number.
struct NumberedHost {
  std::string_view prefix;
  std::string_view digits;
  std::string_view suffix;

  explicit NumberedHost(std::string_view name) {
    constexpr std::string_view any_digit = "0123456789";
    const std::size_t end = name.find_last_of(any_digit) + 1;
    const std::size_t start = name.substr(0, end).find_last_not_of(any_digit) + 1;
    prefix = name.substr(0, start);
    digits = name.substr(start, end - start);
    suffix = name.substr(end);
  }

  [[nodiscard]] bool is_numbered() const { return !digits.empty() && digits.size() <= longest_host_number; }
  [[nodiscard]] bool is_sibling_of(const NumberedHost& other) const {
    return is_numbered() && other.is_numbered() && prefix == other.prefix && suffix == other.suffix;
  }
};

std::string number_ranges(std::span<const NumberedHost> siblings) {
  std::vector<std::string> ranges;
  for (std::size_t from = 0, to = 1; from < siblings.size(); from = to++) {
    const std::string_view first = siblings[from].digits;
    const std::uint64_t number = *parse_count(first);
    while (to < siblings.size() && siblings[to].digits == padded_number(number + (to - from), first.size())) {
      ++to;
    }
    ranges.push_back(to - from == 1 ? std::string{first} : fmt::format("{}-{}", first, siblings[to - 1].digits));
  }
  return join(ranges, ",");
}

}  // namespace

Result<std::vector<std::string>> expand_hosts(std::string_view list) {
  std::vector<std::string> hosts;
  Scanner in{list};
  for (in.take_while(separates_hosts); !in.done(); in.take_while(separates_hosts)) {
    if (const auto taken = take_hosts(in, hosts); !taken) {
      return fail(taken.error().within(fmt::format("the host list {}", in_quotes(list))));
    }
  }
  return hosts;
}

std::string compress_hosts(std::span<const std::string> names) {
  const std::vector<NumberedHost> hosts(names.begin(), names.end());
  std::vector<std::string> groups;
  for (std::size_t from = 0, to = 1; from < hosts.size(); from = to++) {
    const NumberedHost& first = hosts[from];
    while (to < hosts.size() && hosts[to].is_sibling_of(first)) {
      ++to;
    }
    groups.push_back(to - from == 1
                         ? names[from]
                         : fmt::format("{}[{}]{}", first.prefix,
                                       number_ranges(std::span{hosts}.subspan(from, to - from)), first.suffix));
  }
  return join(groups, ",");
}

Result<> check_node_name(std::string_view name) {
  const auto allowed = [](char c) { return is_letter(c) || is_digit(c) || c == '.' || c == '_' || c == '-'; };
  if (name.empty() || name.size() > longest_node_name || name.front() == '.' || name.front() == '-' ||
      !std::ranges::all_of(name, allowed)) {
    return fail({.cause = fmt::format("{} cannot name a node", in_quotes(name)),
                 .remedy = "use up to 64 letters, digits, '_', '.' and '-', and start with neither of the last two"});
  }
  return {};
}

bool host_order(std::string_view a, std::string_view b) {
  const int order = compare_versions(a, b);
  return order == 0 ? a < b : order < 0;
}

}  // namespace allot
