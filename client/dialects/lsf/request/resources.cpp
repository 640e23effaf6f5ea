#include "client/dialects/lsf/request/resources.h"

#include <algorithm>

#include "client/dialects/lsf/request/formula.h"
#include "client/dialects/lsf/request/selection.h"
#include "common/model/job.h"
#include "common/model/limits.h"
#include "common/model/selector.h"
#include "common/model/try.h"
#include "common/text/lists.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::lsf {
namespace {

// "mem=4G/host"
struct Item {
  std::string text;
  std::string name;
  std::string value;
  std::optional<Per> per;
};

Result<Item> parse_item(std::string_view text) {
  static const std::map<std::string, Per> scopes{{"task", Per::task}, {"host", Per::node}, {"job", Per::part}};
  const std::size_t equals = std::min(text.find('='), text.size());
  Item item{.text = std::string{trim(text)}, .name = std::string{trim(text.substr(0, equals))}};
  const std::string_view value = text.substr(std::min(equals + 1, text.size()));
  const std::size_t slash = value.find('/');
  item.value = unquoted(value.substr(0, slash));
  if (slash != std::string_view::npos) {
    const auto scope = scopes.find(lower(trim(value.substr(slash + 1))));
    if (scope == scopes.end()) {
      return fail("an amount is for each /task, /host or /job");
    }
    item.per = scope->second;
  }
  return item;
}

void give_sizes_their_unit(Selector& selector, SiteNames& names) {
  if (selector.kind == Selector::Kind::comparison && (selector.name == "memory" || selector.name == "scratch")) {
    selector.value = with_site_unit(selector.value, names);
  }
  for (Selector& operand : selector.operands) {
    give_sizes_their_unit(operand, names);
  }
}

class PartBuilder {
 public:
  PartBuilder(Part& part, Counts& counted, SiteNames& names, Words& warnings)
      : part_(part), counted_(counted), names_(names), warnings_(warnings) {}

  // In reverse, so that span[] is known to rusage[].
  Result<> apply(const Sections& sections) {
    for (auto section = sections.rbegin(); section != sections.rend(); ++section) {
      for (const std::string& body : section->second) {
        TRY(apply(section->first, body));
      }
    }
    return {};
  }

  Result<> gpu(const std::string& text) {
    part_.gpus = one_gpu;
    part_.gpus_per = Per::node;
    return trim(text) == "-" ? Result<>{} : within(in_quotes(text), each_item(text, &PartBuilder::gpu_item));
  }

 private:
  Result<> apply(const std::string& section, const std::string& body) {
    const Result<> applied = section == "select"     ? select(body)
                             : section == "affinity" ? affinity(body)
                             : section == "rusage"   ? each_item(body, &PartBuilder::rusage)
                             : section == "span"     ? each_item(body, &PartBuilder::span)
                                                     : ignore(fmt::format("{}[{}]", section, body));
    return within(fmt::format("{}[{}]", section, printable(body)), applied);
  }

  Result<> each_item(const std::string& body, Result<> (PartBuilder::*handle)(const Item&)) {
    if (body.contains("||")) {
      return fail("alternatives are not supported");
    }
    for (const std::string& text : words(body, ":,")) {
      TRY((this->*handle)(TRY(parse_item(text))));
    }
    return {};
  }

  Result<> ignore(const std::string& what) {
    warnings_.push_back(what + " has no effect: allot chooses the hosts and devices, and reserves for the whole run");
    return {};
  }

  Result<> select(const std::string& body) {
    Selector selector = TRY(Selector::parse(TRY(selector_of_select(body, warnings_))));
    give_sizes_their_unit(selector, names_);
    part_.selector = both_selectors(part_.selector, selector.text());
    return {};
  }

  // "core(4)", "thread*8", "thread(2,same=core)*2:cpubind=core"
  Result<> affinity(const std::string& body) {
    const std::string text = lower(body);
    Scanner in{text};
    if (const std::string_view unit = in.take_while(is_letter); unit != "core" && unit != "thread") {
      return fail("only core(N) and thread(N) are supported");
    }
    const bool counted = in.take("(");
    std::int64_t cpus = counted ? TRY(parse_positive(in.take_while(is_digit))) : 1;
    const std::string_view rest = in.take_while([](char c) { return c != '*' && c != ':'; });
    if (in.take("*")) {
      cpus *= TRY(parse_positive(in.take_while(is_digit)));
    }
    part_.cpus_per_task = Cpus{cpus};
    return rest == (counted ? ")" : "") && in.done() ? Result<>{}
                                                     : ignore(fmt::format("the layout in affinity[{}]", body));
  }

  Result<> span(const Item& item) {
    const std::string name = lower(item.name);
    if (name == "ptile" || name == "block") {
      part_.tasks_per_node = TRY(parse_count(item.value, 1));
    } else if (name != "hosts") {
      return fail("only hosts=, ptile= and block= are supported");
    } else if (item.value != "-1") {
      part_.min_nodes = part_.max_nodes = TRY(parse_count(item.value, 1));
    }
    return {};
  }

  Result<> rusage(const Item& item) {
    static const Words built_in = words("mem tmp scratch duration decay swp swap ut");
    if (has_name(built_in, item.name) || lower(item.name).starts_with("ngpus")) {
      return reserve(item);
    }
    const std::optional<std::string> name = names_.resource(item.name);
    if (!name) {
      return {};
    }
    Result<> reserved = reserve({.text = item.text, .name = *name, .value = item.value, .per = item.per});
    return reserved || *name != item.name ? reserved : fail(with_resource_advice(reserved.error(), item.name));
  }

  Result<> reserve(const Item& item) {
    const std::string name = lower(item.name);
    if (name == "mem") {
      const Megabytes size = TRY(parse_memory(item.value, names_, warnings_));
      part_.memory = size ? std::optional{size} : std::nullopt;
      part_.memory_per = item.per.value_or(Per::task);
    } else if (name == "tmp" || name == "scratch") {
      const std::uint32_t tasks = std::min(part_.tasks, part_.tasks_per_node.value_or(part_.tasks));
      part_.scratch = TRY(parse_size(with_site_unit(item.value, names_))) * (item.per == Per::task ? tasks : 1);
    } else if (name.starts_with("ngpus")) {
      return gpu_count(item);
    } else if (name == "duration" || name == "decay" || name == "swp" || name == "swap" || name == "ut") {
      return ignore(fmt::format("rusage[{}]", item.text));
    } else if (const std::int64_t amount = TRY(parse_count(item.value)); amount > 0) {
      counted_[item.name] = amount * (item.per == Per::task ? part_.tasks : 1);
    }
    return {};
  }

  Result<> gpu_count(const Item& item) {
    part_.gpus = TRY(parse_gpus(item.value));
    part_.gpus_per = item.per.value_or(Per::node);
    return {};
  }

  Result<> gpu_memory(std::string_view size) {
    part_.selector = both_selectors(part_.selector, "gpu_memory>=" + format_size(TRY(parse_size(size))));
    return {};
  }

  Result<> gpu_item(const Item& item) {
    static const Words hints = words("mps aff block gpack gtile glink nvlink gvendor mig");
    const std::string name = lower(item.name);
    if (name == "num") {
      return gpu_count(item);
    }
    if (name == "gmem") {
      return gpu_memory(item.value);
    }
    if (name == "gmodel") {
      const std::size_t dash = item.value.rfind('-');
      const bool sized = dash != std::string::npos && !parse_number(item.value.substr(dash + 1)) &&
                         parse_size(item.value.substr(dash + 1));
      part_.gpu_model = item.value.substr(0, sized ? dash : std::string::npos);
      return sized ? gpu_memory(item.value.substr(dash + 1)) : Result<>{};
    }
    // A job has its cards to itself, which satisfies every mode.
    if (name == "mode" || name == "j_exclusive") {
      return {};
    }
    if (std::ranges::count(hints, name) == 0) {
      return fail("there is no setting {}", in_quotes(item.name));
    }
    return lower(item.value) == "no" || lower(item.value) == "nvidia" ? Result<>{} : ignore("-gpu " + item.text);
  }

  Part& part_;
  Counts& counted_;
  SiteNames& names_;
  Words& warnings_;
};

// A term without a count takes the tasks that the others leave.
Result<std::vector<std::uint32_t>> tasks_of_terms(const std::vector<Term>& terms, std::optional<std::uint32_t> all) {
  const auto named = summed<std::int64_t>(terms, [](const Term& term) { return term.tasks.value_or(0); });
  const auto open = std::ranges::count(terms, std::optional<std::uint32_t>{}, &Term::tasks);
  const std::int64_t rest = all ? *all - named : open;
  if (open > 1 || (open == 1 ? rest < 1 : rest != 0)) {
    return fail("the counts in the compound -R do not add up to -n");
  }
  return transformed(terms, [&](const Term& term) { return term.tasks.value_or(rest); });
}

// LSF limits by -M and reserves by rusage[]. With both, one figure does both here, so the larger counts.
void raise_memory_to(Megabytes limit, Demand& demand) {
  const Totals totals = totals_of(demand);
  if (limit > totals.memory.value_or(Megabytes{})) {
    const auto tasks = static_cast<std::int64_t>(totals.tasks);
    for (Part& part : demand.parts) {
      part.memory = Megabytes{(limit.value * part.tasks + tasks - 1) / tasks};
      part.memory_per = Per::part;
    }
  }
}

}  // namespace

std::string with_site_unit(const std::string& size, SiteNames& names) {
  return parse_number(size) ? std::string{trim(size)} + names.old().lsf_unit : size;
}

Result<Megabytes> parse_memory(const std::string& size, SiteNames& names, Words& warnings) {
  constexpr Megabytes least_plausible{100};
  const std::string full = with_site_unit(size, names);
  const Megabytes memory = TRY(parse_size(full));
  if (memory && memory < least_plausible && parse_number(full)) {
    warnings.push_back(
        fmt::format("the memory size {0} is read as MB: write {0}GB or {0}MB; "
                    R"(an admin can add lsf_unit = "GB" to [old_names] in the site file)",
                    full));
  }
  return memory;
}

Result<> SizeOptions::add_requirement(const std::string& text) {
  Requirement alone;
  TRY(alone.add(text));
  Part part;
  Counts counted;
  Words warnings;
  for (const Term& term : alone.terms) {
    TRY(PartBuilder{part, counted, names, warnings}.apply(term.sections));
  }
  return requirement.add(text);
}

Result<> SizeOptions::set_gpu(const std::string& text) {
  Part part;
  Counts counted;
  Words warnings;
  gpu = text;
  return PartBuilder{part, counted, names, warnings}.gpu(text);
}

Result<> SizeOptions::apply_to(Demand& demand, Words& warnings) {
  const std::vector<Term> terms = requirement.terms.empty() ? std::vector<Term>(1) : requirement.terms;
  if (nodes && terms.size() > 1) {
    return fail("-nnodes cannot go with a compound -R");
  }
  const std::vector<std::uint32_t> counts = TRY(tasks_of_terms(terms, tasks ? tasks : nodes));
  demand.parts.clear();
  for (const Term& term : terms) {
    Part part{.tasks = counts[demand.parts.size()], .min_nodes = nodes, .max_nodes = nodes};
    part.whole_nodes = exclusive || nodes;
    part.selector = hosts;
    PartBuilder builder{part, demand.counted, names, warnings};
    TRY(builder.apply(term.sections));
    if (gpu) {
      TRY(builder.gpu(*gpu));
    }
    part.may_exceed_memory = part.memory && !memory_limit.value_or(Megabytes{});
    demand.parts.push_back(std::move(part));
  }
  TRY(validate(demand));
  raise_memory_to(memory_limit.value_or(Megabytes{}), demand);
  return {};
}

}  // namespace allot::lsf
