#include "common/swf/legend.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <span>

#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/text/lists.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {
namespace {

constexpr std::string_view user_tag = "allot-user:";
constexpr std::string_view request_tag = "allot-request:";
constexpr std::string_view next_part = "part";
constexpr std::array<std::string_view, 5> per_words{"node", "task", "cpu", "gpu", "part"};

// Each lists the fields of two structs side by side, for both writing and reading.

void each_field(auto& user, const SwfUser& usual, const auto& visit) {
  visit("name", user.name, usual.name);
  visit("groups", user.groups, usual.groups);
}

void each_field(auto& request, const SwfRequest& usual, const auto& visit) {
  visit("account", request.account, usual.account);
  visit("queues", request.demand.queues, usual.demand.queues);
  visit("tier", request.demand.tier, usual.demand.tier);
  visit("resources", request.demand.counted, usual.demand.counted);
  visit("modules", request.demand.modules, usual.demand.modules);
  visit("parts_share_nodes", request.demand.parts_share_nodes, usual.demand.parts_share_nodes);
}

void each_field(auto& part, const Part& usual, const auto& visit) {
  visit("tasks", part.tasks, usual.tasks);
  visit("cpus", part.cpus_per_task, usual.cpus_per_task);
  visit("min_nodes", part.min_nodes, usual.min_nodes);
  visit("max_nodes", part.max_nodes, usual.max_nodes);
  visit("tasks_per_node", part.tasks_per_node, usual.tasks_per_node);
  visit("memory", part.memory, usual.memory);
  visit("memory_per", part.memory_per, usual.memory_per);
  visit("all_memory", part.all_memory, usual.all_memory);
  visit("gpus", part.gpus, usual.gpus);
  visit("gpus_per", part.gpus_per, usual.gpus_per);
  visit("gpu_model", part.gpu_model, usual.gpu_model);
  visit("scratch", part.scratch, usual.scratch);
  visit("whole_nodes", part.whole_nodes, usual.whole_nodes);
  visit("on", part.selector, usual.selector);
  visit("required_nodes", part.required_nodes, usual.required_nodes);
  visit("excluded_nodes", part.excluded_nodes, usual.excluded_nodes);
  visit("one_feature_of", part.one_feature_of, usual.one_feature_of);
}

// Writing

// As in a URL, so that any text is one word of plain ASCII.
std::string spelt(const std::string& text) { return percent_encoded(text, "_-./@&|!()"); }

std::string spelt(std::uint32_t count) { return std::to_string(count); }
std::string spelt(bool truth) { return truth ? "yes" : "no"; }
std::string spelt(Cpus cpus) { return std::to_string(cpus.value); }
std::string spelt(Megabytes size) { return format_size(size); }
std::string spelt(Gpus gpus) { return format_gpus(gpus); }
std::string spelt(Per per) { return std::string{per_words.at(std::to_underlying(per))}; }
std::string spelt(const Counts::value_type& count) { return fmt::format("{}:{}", spelt(count.first), count.second); }

template <class T>
std::string spelt(const std::optional<T>& value) {
  return spelt(*value);
}

template <class Items>
  requires std::same_as<Items, Counts> || std::same_as<Items, std::vector<std::string>>
std::string spelt(const Items& items) {
  return join(items, ",", [](const auto& item) { return spelt(item); });
}

template <class Record>
std::string unusual_fields(const Record& record) {
  std::string text;
  each_field(record, Record{}, [&](std::string_view name, const auto& value, const auto& usual) {
    if (value != usual) {
      text += fmt::format(" {}={}", name, spelt(value));
    }
  });
  return text;
}

// Reading

Result<> take(std::string_view word, std::string& text) {
  for (text.clear(); !word.empty();) {
    auto byte = static_cast<unsigned char>(word.front());
    const std::string_view digits = word.substr(1, byte == '%' ? 2 : 0);
    if (byte == '%' &&
        (digits.size() < 2 || std::from_chars(digits.begin(), digits.end(), byte, 16).ptr != digits.end())) {
      return fail("a % must be followed by two hexadecimal digits");
    }
    text += static_cast<char>(byte);
    word.remove_prefix(1 + digits.size());
  }
  return {};
}

template <class T>
Result<> take_parsed(Result<T> parsed, T& target) {
  target = TRY(std::move(parsed));
  return {};
}

Result<> take(std::string_view word, std::uint32_t& count) { return take_parsed(parse_count(word), count); }
Result<> take(std::string_view word, bool& truth) { return take_parsed(parse_boolean(word), truth); }
Result<> take(std::string_view word, Cpus& cpus) {
  return take_parsed(parse_integer(word, 0, limits::quantity), cpus.value);
}
Result<> take(std::string_view word, Megabytes& size) { return take_parsed(parse_size(word), size); }
Result<> take(std::string_view word, Gpus& gpus) { return take_parsed(parse_gpus(word), gpus); }

Result<> take(std::string_view word, Per& per) {
  const auto* found = std::ranges::find(per_words, lower(word));
  if (found == per_words.end()) {
    return fail("{} is not node, task, cpu, gpu or part", in_quotes(word));
  }
  per = static_cast<Per>(found - per_words.begin());
  return {};
}

template <class T>
Result<> take(std::string_view word, std::optional<T>& value) {
  return take(word, value.emplace());
}

Result<> take(std::string_view word, std::vector<std::string>& items) {
  for (const std::string& item : words(word, ",")) {
    TRY(take(item, items.emplace_back()));
  }
  return {};
}

Result<> take(std::string_view word, Counts& counts) {
  for (const std::string& item : words(word, ",")) {
    std::string name;
    TRY(take(item.substr(0, item.find(':')), name));
    counts[name] = TRY(parse_integer(item.substr(item.find(':') + 1), 0, limits::quantity));
  }
  return {};
}

template <class Record>
Result<> take_field(std::string_view word, Record& record) {
  const std::string_view wanted = word.substr(0, word.find('='));
  Result<> taken = fail("it is not known");
  each_field(record, Record{}, [&](std::string_view name, auto& value, const auto& /*usual*/) {
    if (name == wanted) {
      taken = wanted == word ? fail("it has no value") : take(word.substr(name.size() + 1), value);
    }
  });
  return within(in_quotes(wanted), taken);
}

Result<SwfRequest> request_from(std::span<const std::string> fields) {
  SwfRequest request{.demand = {.parts = {}}};
  std::vector<Part>& parts = request.demand.parts;
  for (const std::string& field : fields) {
    if (field == next_part) {
      parts.emplace_back();
    } else {
      TRY(parts.empty() ? take_field(field, request) : take_field(field, parts.back()));
    }
  }
  if (parts.empty()) {
    return fail("a request needs a part");
  }
  return request;
}

}  // namespace

std::string SwfLegend::line_for(std::uint64_t number, const SwfUser& user) {
  return fmt::format("; {} {}{}\n", user_tag, number, unusual_fields(user));
}

std::string SwfLegend::line_for(std::uint64_t number, const SwfRequest& request) {
  std::string line = fmt::format("; {} {}{}", request_tag, number, unusual_fields(request));
  for (const Part& part : request.demand.parts) {
    line += fmt::format(" {}{}", next_part, unusual_fields(part));
  }
  return line + '\n';
}

Result<> SwfLegend::read(std::string_view comment) {
  const std::vector<std::string> all = words(comment);
  if (all.size() < 2 || (all[0] != user_tag && all[0] != request_tag)) {
    return {};
  }
  const std::int64_t number = TRY(parse_integer(all[1], 1, std::numeric_limits<std::int32_t>::max()));
  const auto fields = std::span{all}.subspan(2);
  if (all[0] == request_tag) {
    requests[number] = TRY(request_from(fields));
    return {};
  }
  SwfUser& user = users[number] = {.name = all[1]};
  for (const std::string& field : fields) {
    TRY(take_field(field, user));
  }
  return {};
}

}  // namespace allot
