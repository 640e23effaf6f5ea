#include "client/dialects/gridengine/submit/resources.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <iterator>
#include <set>

#include "client/dialects/posix_batch.h"
#include "common/model/limits.h"
#include "common/model/selector.h"
#include "common/model/try.h"
#include "common/text/lists.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::gridengine {
namespace {

constexpr std::size_t most_requests = 1000;
constexpr auto one_node_environments =
    std::to_array<std::string_view>({"smp", "omp", "openmp", "threads", "threaded", "shm", "shared", "sharedmem"});
// Grid Engine chooses a host by these, and kills no job for them.
constexpr std::array placement_memory{"mem_free mf", "virtual_free vf"};

Result<bool> parse_switch(std::string_view text) { return text.empty() ? true : parse_boolean(text); }

Result<Gpus> parse_gpu_request(std::string_view text) {
  const Result<bool> truth = parse_switch(text);
  return truth ? one_gpu * static_cast<int>(*truth) : parse_gpus(text);
}

// Grid Engine's expression over values, "n1*|!(n2&x)", as a selector with `compare` of each value.
template <class Compare>
Result<std::string> selector_of_expression(std::string_view expression, Compare compare) {
  const auto is_operator = [](char letter) { return std::string_view{"|&!() "}.contains(letter); };
  std::string selector;
  for (Scanner in{expression}; !in.done();) {
    selector += in.take_while(is_operator);
    if (const std::string_view value = in.take_while([&](char letter) { return !is_operator(letter); });
        !value.empty()) {
      selector += fmt::format("({})", TRY(compare(value)));
    }
  }
  return TRY(Selector::parse(selector)).text();
}

// A host group is a feature, and a pattern stands for those of the site file that it matches.
Result<std::string> group_selector(std::string_view group, SiteNames& names) {
  if (group.find_first_of("*?") == std::string_view::npos) {
    return posix_batch::feature_selector(group);
  }
  std::set<std::string> features;
  for (const SiteNode& node : names.site().nodes) {
    std::ranges::copy_if(node.features, std::inserter(features, features.end()),
                         [&](const std::string& feature) { return glob_matches(lower(group), lower(feature)); });
  }
  // No node has this attribute, so a refusal shows the pattern.
  return features.empty() ? posix_batch::attribute_selector("hostgroup", group)
                          : join(Words{features.begin(), features.end()}, " | ");
}

Result<std::string> parse_hosts(std::string_view expression, SiteNames& names) {
  return selector_of_expression(expression, [&](std::string_view host) -> Result<std::string> {
    if (host.starts_with('@')) {
      return host == "@allhosts" ? posix_batch::attribute_selector("hostname", "*")
                                 : group_selector(host.substr(1), names);
    }
    return posix_batch::attribute_selector("hostname", posix_batch::node_named(host));
  });
}

// "lx-amd64" and "lx24-amd64" are x86_64, and every node runs Linux.
Result<std::string> parse_architecture(std::string_view expression) {
  return selector_of_expression(expression, [](std::string_view name) -> Result<std::string> {
    const bool any_linux = name == "lx*" || name == "lx-*" || name == "linux*";
    const std::string_view machine = name.ends_with("amd64") || name.ends_with("-x64") ? "x86_64"
                                     : name.ends_with("arm64")                         ? "aarch64"
                                                                                       : name;
    return posix_batch::attribute_selector("arch", any_linux ? "*" : machine);
  });
}

Result<std::string> parse_least_memory(std::string_view text) {
  return fmt::format("memory>={}M", megabytes_holding(TRY(parse_memory(text))).value);
}

Result<std::string> parse_processors(std::string_view text) {
  return fmt::format("cpus=={}", TRY(parse_positive(text)));
}

// "long*|!short.q". One that matches no queue is passed on as a name, for the master to judge like any other.
Result<Words> queues_matching(const std::string& expression, SiteNames& names) {
  if (expression == "*" || expression.find_first_of("*?|&!") == std::string::npos) {
    return Words{expression};
  }
  const Selector wanted = TRY(Selector::parse(TRY(selector_of_expression(expression, [](std::string_view name) {
    return Result<std::string>{posix_batch::attribute_selector("queue", name)};
  }))));
  Words queues = transformed<std::string>(names.site().queues, &SiteQueue::name);
  if (queues.empty()) {
    queues.emplace_back(implicit_queue);
  }
  extend(queues, names.old().gpu_queues);
  std::erase_if(queues, [&](const std::string& queue) { return !wanted.matches({.attributes = {{"queue", queue}}}); });
  return queues.empty() ? Words{expression} : queues;
}

// The queues, none if any will do, and the selector for the hosts that they name.
Result<std::pair<Words, std::string>> queues_and_hosts(const Words& items, SiteNames& names) {
  Words queues;
  Words hosts;
  for (const std::string& item : items) {
    const std::size_t at = item.find('@');
    for (const std::string& queue : TRY(within("-q", queues_matching(at == 0 ? "*" : item.substr(0, at), names)))) {
      if (!has_name(queues, queue)) {
        queues.push_back(queue);
      }
    }
    hosts.push_back(at == std::string::npos ? "" : fmt::format("({})", TRY(parse_hosts(item.substr(at + 1), names))));
  }
  return std::pair{std::ranges::count(queues, "*") > 0 ? Words{} : queues,
                   std::ranges::count(hosts, "") > 0 ? "" : join(hosts, " | ")};
}

// Blanks separate "h_rt=60 h_vmem=1G" as a comma would, but not "h=n1 | n2".
Words resource_items(std::string_view list) {
  Words items;
  for (const std::string& item : posix_batch::list_items(list)) {
    Words parts = words(item);
    const bool several = std::ranges::all_of(parts, [](const std::string& part) { return part.contains('='); });
    std::ranges::move(several ? std::move(parts) : Words{item}, std::back_inserter(items));
  }
  return items;
}

}  // namespace

Result<std::int64_t> parse_memory(std::string_view text) {
  if (equal_ignoring_case(text, "infinity")) {
    return 0;
  }
  const std::int64_t binary = TRY(parse_bytes(text, SizeUnit::bytes));
  const std::size_t power = std::string_view{"kmgt"}.find(text.back());
  if (power == std::string_view::npos) {
    return binary;
  }
  return std::llround(TRY(parse_number(text.substr(0, text.size() - 1))) * std::pow(1000.0, power + 1));
}

Result<Duration> parse_time_limit(std::string_view text) {
  if (equal_ignoring_case(text, "infinity")) {
    return Duration{};
  }
  // parse_duration() says why "12:00" is ambiguous.
  return std::ranges::count(text, ':') == 1 ? parse_duration(text) : posix_batch::parse_clock(text);
}

Options HardRequests::table() {
  Options rows{
      honoured("h_rt", "TIME", "The time limit", store(hard_time_, parse_time_limit)),
      honoured("s_rt", "TIME", "SIGUSR1 after this long", store(soft_time_, parse_time_limit)),
      honoured("gpu gpus ngpus", "[N]", "GPUs of the whole job", store(gpus_, parse_gpu_request)),
      honoured("exclusive excl", "[BOOL]", "Whole nodes", store(exclusive_, parse_switch)),
      honoured("slots s", "N", "Cpus on one node", store(slots_, parse_positive)),
      honoured("tmpfs tmp_free", "SIZE", "Scratch space on each node", store(scratch_, parse_memory)),
      honoured("hostname h", "EXPRESSION", "The nodes",
               store(selectors_["hostname"], [this](const std::string& text) { return parse_hosts(text, names_); })),
      honoured("arch a", "EXPRESSION", "Their architecture", store(selectors_["arch"], parse_architecture)),
      honoured("mem_total mt", "SIZE", "The least memory that they have",
               store(selectors_["mem_total"], parse_least_memory)),
      honoured("num_proc p", "N", "The cpus that they have", store(selectors_["num_proc"], parse_processors)),
      honoured("qname q", "QUEUE", "As -q", append(queues_)),
      warned("h_cpu s_cpu", "TIME", "cpu time is not limited; h_rt is"),
      warned("s_vmem s_rss s_data", "SIZE", "only the hard limit of memory counts"),
      warned("h_stack s_stack h_core s_core h_fsize s_fsize", "SIZE",
             "a job has the ulimits of the shell that submits it"),
      refused("walltime time", "TIME", "the time limit is h_rt"),
      refused("nodes ppn ncpus select", "N", "ask for cpus with -pe"),
  };
  for (const char* names : placement_memory) {
    rows.push_back(honoured(names, "SIZE", "Memory to reserve for each slot", store(memory_[names], parse_memory)));
  }
  for (const char* names : {"h_vmem", "m_mem_free mfree", "h_rss", "h_data", "mem", "mem_per_core", "memory",
                            "ram_free", "mem_req", "rmem", "tmem", "vmem"}) {
    rows.push_back(honoured(names, "SIZE", "Memory for each slot", store(memory_[names], parse_memory)));
  }
  return rows;
}

Result<> HardRequests::add_resources(const Given& given, Remarks& remarks) {
  const Options rows = table();
  for (const std::string& item : resource_items(given.value())) {
    const std::optional<Given> meant = posix_batch::as_resource(rows, item, names_);
    if (!meant) {
      continue;
    }
    const Given& setting = *meant;
    const Option* row = find_option(rows, setting.name);
    // Limits are all built in, so an unknown one is a misspelling.
    const bool built_in = row != nullptr || setting.name.starts_with("h_") || setting.name.starts_with("s_");
    TRY(built_in ? posix_batch::apply_resource(rows, setting, given, remarks) : add_site_resource(setting));
    typed_[row == nullptr ? setting.name : words(row->names).front()] =
        setting.values.empty() ? "TRUE" : setting.value();
  }
  return {};
}

// The value tells what a site's own resource is: a feature, a counted resource, a least size or an attribute.
Result<> HardRequests::add_site_resource(const Given& setting) {
  const std::string name = TRY(posix_batch::feature_selector(setting.name));
  const std::string value = setting.value();
  if (!setting.values.empty() && value.empty()) {
    return fail("{} needs a value after the =", name);
  }
  counted_.erase(name);
  std::string& selector = selectors_[name] = "";
  if (const Result<std::uint32_t> amount = parse_count(value)) {
    if (*amount > 0) {
      counted_[name] = *amount;
    }
  } else if (const Result<bool> truth = parse_switch(value)) {
    selector = *truth ? name : "!" + name;
  } else if (const Result<std::int64_t> bytes = parse_memory(value); bytes && is_letter(value.back())) {
    selector = fmt::format("{}>={}M", name, megabytes_holding(*bytes).value);
  } else {
    selector = TRY(selector_of_expression(
        value, [&](std::string_view one) { return Result<std::string>{posix_batch::attribute_selector(name, one)}; }));
  }
  return {};
}

Result<> HardRequests::set_parallel_environment(const Given& given) {
  environment_ = given.values.at(0);
  slot_range_ = given.values.at(1);
  // A job gets the least of a range, which is never later than it would get more.
  const Words bounds = split(slot_range_, '-');
  if (bounds.empty() || bounds.size() > 2 || slot_range_ == "-") {
    return fail("{} is neither a number of slots nor a range", in_quotes(slot_range_));
  }
  slots_ = bounds.front().empty() ? 1 : TRY(parse_positive(bounds.front()));
  if (!bounds.back().empty()) {
    slots_ = std::min(*slots_, TRY(parse_count(bounds.back(), 1)));
  }
  return {};
}

Result<> HardRequests::set_allocation_rule(const std::string& rule) {
  if (rule != "$pe_slots" && rule != "$fill_up" && !parse_positive(rule)) {
    return fail({.cause = fmt::format("{} is not supported", in_quotes(rule)),
                 .remedy = "give the slots of each node, $pe_slots or $fill_up"});
  }
  allocation_rule_ = rule;
  return {};
}

Result<> HardRequests::add_queues(const Given& given) {
  if (std::exchange(queues_from_script_, !given.origin.empty()) && given.origin.empty()) {
    queues_.clear();
  }
  return append(queues_)(given);
}

Result<Part> HardRequests::part() const {
  Part part{.tasks = slots_.value_or(1),
            .gpus = gpus_,
            .gpus_per = Per::part,
            .scratch = megabytes_holding(scratch_),
            .whole_nodes = exclusive_};
  const auto is_named = [&](std::string_view name) { return glob_matches(lower(environment_), name); };
  if (slots_ &&
      (environment_.empty() || (environment_ != "*" && std::ranges::any_of(one_node_environments, is_named)))) {
    part.max_nodes = 1;
  }
  std::int64_t bytes = 0;
  bool limited = false;
  for (const auto& [resource, amount] : memory_) {
    bytes = std::max(bytes, amount);
    limited = limited || (amount > 0 && std::ranges::count(placement_memory, resource) == 0);
  }
  if (megabytes_holding(bytes).value > limits::quantity / part.tasks) {
    return fail("a job may have at most {} of memory", format_size({limits::quantity}));
  }
  if (bytes > 0) {
    part.memory = megabytes_holding(bytes * part.tasks);
    part.memory_per = Per::part;
    part.may_exceed_memory = !limited;
  }
  for (const auto& [resource, selector] : selectors_) {
    part.selector = both_selectors(part.selector, selector);
  }
  return part;
}

void HardRequests::apply_environment(Part& part, Words& warnings) {
  const std::string name = lower(environment_);
  if (name.empty() || name == "mpi" || has_name({one_node_environments.begin(), one_node_environments.end()}, name)) {
    return;
  }
  if (!part.gpus && has_name(names_.old().gpu_environments, name)) {
    part.gpus = one_gpu * part.tasks;
  } else if (!part.gpus && name.contains("gpu")) {
    warnings.push_back(fmt::format("the job asks for no GPU, and -pe {} gives none; {}", environment_,
                                   advice_to_list("gpu_environments", environment_)));
  }
  if (has_name(names_.old().one_node_environments, name)) {
    part.max_nodes = 1;
  }
  // The name may have meant one node where the script comes from, and threads cannot use slots on another.
  if (part.tasks > 1 && part.max_nodes != 1U && allocation_rule_.empty() && !name.contains("mpi") &&
      !name.contains("orte")) {
    warnings.push_back(fmt::format("-pe {} may get its slots on several nodes: write -pe smp for one, or -pe mpi; {}",
                                   environment_, advice_to_list("one_node_environments", environment_)));
  }
}

Result<> HardRequests::apply_to(JobRequest& job, Words& warnings) {
  if (typed_.size() + queues_.size() > most_requests) {
    return fail("a job may name at most {} resources and queues", most_requests);
  }
  auto [queues, hosts] = TRY(queues_and_hosts(queues_, names_));
  Part only = TRY(part());
  only.selector = both_selectors(only.selector, hosts);
  apply_environment(only, warnings);
  if (!allocation_rule_.empty()) {
    only.max_nodes = allocation_rule_ == "$pe_slots" ? std::optional{1U} : std::nullopt;
    if (const Result<std::uint32_t> slots = parse_positive(allocation_rule_)) {
      only.tasks_per_node = *slots;
    }
  }
  job.demand = {.parts = {std::move(only)}, .queues = std::move(queues), .counted = counted_};
  names_.apply_queues(job.demand, warnings);
  if (hard_time_ > Duration{}) {
    job.demand.time_limit = hard_time_;
  }
  if (soft_time_ > Duration{} && soft_time_ < job.demand.time_limit) {
    job.launch.warning = {.signal = SIGUSR1, .before = *hard_time_ - *soft_time_, .script_only = true};
  } else if (soft_time_ > Duration{}) {
    warnings.emplace_back("-l s_rt has no effect: it only signals ahead of a longer h_rt");
  }
  job.labels.insert({{"gridengine.hard", posix_batch::list_text(typed_)},
                     {"gridengine.pe", environment_},
                     {"gridengine.slots", slot_range_}});
  std::erase_if(job.labels, [](const auto& label) { return label.second.empty(); });
  return {};
}

}  // namespace allot::gridengine
