#include "master/scheduler/policy/refusal.h"

#include <algorithm>
#include <set>

#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::scheduling {
namespace {

constexpr std::string_view see_nodes = "`allot nodes` lists what there is";

std::vector<std::string> distinct(std::vector<std::string> words) {
  std::ranges::sort(words);
  words.erase(std::ranges::unique(words).begin(), words.end());
  return words;
}

bool has_ignoring_case(const std::vector<std::string>& words, const std::string& word) {
  return std::ranges::any_of(words, [&](const std::string& known) { return equal_ignoring_case(known, word); });
}

// The features, attributes and values that the nodes have between them.
struct KnownTraits {
  std::vector<std::string> features;
  std::vector<std::string> attributes;
  std::vector<std::string> values;  // of one attribute

  KnownTraits(const Inventory& inventory, const std::string& attribute) {
    for (const NodeIndex index : inventory.compute()) {
      const Traits& traits = inventory[index].traits;
      features.insert(features.end(), traits.features.begin(), traits.features.end());
      for (const auto& [name, value] : traits.attributes) {
        attributes.push_back(name);
        if (equal_ignoring_case(name, attribute)) {
          values.push_back(value);
        }
      }
    }
    features = distinct(features);
    attributes = distinct(attributes);
    values = distinct(values);
  }
};

Error unmatched(const Selector& condition, const Inventory& inventory) {
  const KnownTraits known(inventory, condition.name);
  for (const std::string& feature : condition.feature_names()) {
    if (equal_ignoring_case(feature, beta_feature) && !has_ignoring_case(known.features, feature)) {
      return {"no node has feature 'beta': no rollout is under way", "submit without asking for beta"};
    }
    if (!has_ignoring_case(known.features, feature)) {
      return {fmt::format("no node has feature {}{}", in_quotes(feature), did_you_mean(feature, known.features)),
              std::string(see_nodes)};
    }
  }
  for (const std::string& name : condition.attribute_names()) {
    if (!has_ignoring_case(known.attributes, name)) {
      return {fmt::format("no node has attribute {}{}", in_quotes(name), did_you_mean(name, known.attributes)),
              std::string(see_nodes)};
    }
  }
  const bool equality = condition.kind == Selector::Kind::comparison && condition.comparison == Comparison::equal;
  return {fmt::format("no node matches {}{}", printable(condition.text()),
                      equality ? did_you_mean(condition.value, known.values) : ""),
          std::string(see_nodes)};
}

std::string gpus_in_words(Gpus gpus, const std::string& model) {
  return fmt::format("{} {}GPU{}", format_gpus(gpus), model.empty() ? "" : printable(model) + " ",
                     gpus == one_gpu ? "" : "s");
}

// One part that does not fit an empty cluster.
class UnfittingPart {
 public:
  UnfittingPart(PartNeed need, const SiteQueue& queue, const Inventory& inventory)
      : need_(std::move(need)), inventory_(inventory) {
    if (!trim(need_.part.selector).empty()) {
      scope_ += fmt::format(" with {}", printable(need_.part.selector));
    }
    if (queue.nodes.kind != Selector::Kind::anything) {
      scope_ += fmt::format(" in queue {}", queue.name);
    }
  }

  [[nodiscard]] bool fits_on(const NodeSet& nodes) const {
    Need alone{.parts = {need_}, .nodes = nodes};
    alone.parts.front().nodes = nodes;
    return place_on_empty(alone, nodes, inventory_).has_value();
  }

  // The site's rules are blamed only if the job could run without them.
  [[nodiscard]] Error refusal(const std::vector<NodeFilter>& filters) const {
    NodeSet nodes = inventory_.compute();
    for (const NodeFilter& filter : filters) {
      if (filter.site_refusal && !fits_on(nodes)) {
        break;
      }
      nodes &= filter.passes;
      if (filter.site_refusal && !fits_on(nodes)) {
        return *filter.site_refusal;
      }
      if (filter.selector && !filter.passes.intersects(inventory_.compute())) {
        return unmatched(*filter.selector, inventory_).about(Subject::feature);
      }
      if (const NodeSet lost = (need_.required & inventory_.compute()) - nodes; !lost.empty()) {
        return {fmt::format("the job names {}, which is {}", inventory_.names_of(lost), filter.fault),
                std::string(see_nodes)};
      }
    }
    return too_small(nodes);
  }

 private:
  [[nodiscard]] Error too_small(const NodeSet& nodes) const {
    const Part& part = need_.part;
    if (nodes.empty()) {
      return {fmt::format("there is no node{}{}", scope_, part.excluded_nodes.empty() ? "" : " that is not excluded"),
              std::string(see_nodes)};
    }
    const std::uint32_t wanted = need_.fewest_nodes();
    if (wanted > nodes.count()) {
      return too_few(wanted, nodes.count(), "");
    }
    for (const NodeIndex index : need_.required) {
      const std::uint32_t tasks = need_.least_on_each_node();
      if (const Lack lack = lack_on(index, tasks); lack != Lack::nothing) {
        return {fmt::format("{} does not have {}", inventory_[index].name, amount_asked(need_, tasks, lack)),
                std::string(see_nodes)};
      }
    }
    const std::uint32_t tasks = part.tasks_per_node ? need_.most_on_a_node() : need_.least_on_fullest_node();
    std::uint32_t large_enough = 0;
    std::uint64_t slots = 0;
    std::set<Lack> lacks;
    for (const NodeIndex index : nodes) {
      const Lack lack = lack_on(index, tasks);
      if (lack == Lack::nothing) {
        ++large_enough;
      } else {
        lacks.insert(lack);
      }
      slots += task_slots(need_, inventory_[index], inventory_[index].capacity);
    }
    if (large_enough == 0) {
      return none_has(nodes, tasks, lacks);
    }
    if (large_enough < wanted) {
      return too_few(wanted, large_enough, fmt::format(", each with {},", amounts(tasks, lacks)));
    }
    if (slots >= part.tasks && !part.one_feature_of.empty()) {
      return {
          fmt::format("the job does not fit on nodes that share one of {}", printable(join(part.one_feature_of, ", "))),
          "ask for fewer nodes"};
    }
    if (slots >= part.tasks) {
      return {fmt::format("{} do not fit on {}{}", counted(part.tasks, "task"),
                          counted(part.max_nodes.value_or(wanted), "node"), scope_),
              "allow more nodes, or ask for fewer tasks"};
    }
    return {fmt::format("{} of {} asked for; the {}{} can hold {}", counted(part.tasks, "task"),
                        counted(part.cpus_per_task.value, "cpu"), counted(nodes.count(), "node"), scope_, slots),
            "ask for fewer"};
  }

  [[nodiscard]] Error too_few(std::uint32_t wanted, std::uint32_t present, const std::string& each) const {
    return {fmt::format("{}{}{} asked for; there {} {}", counted(wanted, "node"), scope_, each,
                        present == 1 ? "is" : "are", present),
            "ask for fewer"};
  }

  [[nodiscard]] Error none_has(const NodeSet& nodes, std::uint32_t tasks, const std::set<Lack>& lacks) const {
    for (const Lack lack : lacks) {
      NodeIndex largest = *nodes.begin();
      for (const NodeIndex index : nodes) {
        largest = held(index, lack) > held(largest, lack) ? index : largest;
      }
      if (lack_on(largest, tasks) == lack) {
        return none_has_enough(nodes, tasks, lack, largest);
      }
    }
    return {fmt::format("no node{} has {} together", scope_, amounts(tasks, lacks)), std::string(see_nodes)};
  }

  [[nodiscard]] Error none_has_enough(const NodeSet& nodes, std::uint32_t tasks, Lack lack, NodeIndex largest) const {
    const Node& node = inventory_[largest];
    const std::int64_t most = held(largest, lack);
    const std::string& model = need_.part.gpu_model;
    if (lack == Lack::gpus && most == 0) {
      std::vector<std::string> models;
      for (const NodeIndex index : nodes) {
        extend(models, transformed(inventory_[index].hardware.gpus, &GpuCard::model));
      }
      return {models.empty() ? fmt::format("no node{} has a GPU", scope_)
                             : fmt::format("no node{} has a GPU of model {}{}", scope_, in_quotes(model),
                                           did_you_mean(model, distinct(models))),
              std::string(see_nodes)};
    }
    const bool is_size = lack == Lack::memory || lack == Lack::scratch;
    Error error{fmt::format("no node{} has {}; the largest, {}, has {}", scope_, amount_asked(need_, tasks, lack),
                            node.name, is_size ? format_size({most}) : std::to_string(most)),
                lack == Lack::cpus ? "ask for fewer, or spread the job over nodes with --tasks" : "ask for less"};
    if (lack == Lack::cpus && node.chunk.cpus > Cpus{1}) {
      error.cause += fmt::format(", in chunks of {}", node.chunk.cpus.value);
    } else if (lack == Lack::memory && node.chunk.memory) {
      error.cause += fmt::format(", in chunks of {}", format_size(node.chunk.memory));
    }
    return error;
  }

  [[nodiscard]] Lack lack_on(NodeIndex index, std::uint32_t tasks) const {
    return lack_for(need_, tasks, inventory_[index], inventory_[index].capacity);
  }

  [[nodiscard]] std::int64_t held(NodeIndex index, Lack lack) const {
    const Node& node = inventory_[index];
    switch (lack) {
      case Lack::memory:
        return node.capacity.memory.value;
      case Lack::scratch:
        return node.capacity.scratch.value;
      case Lack::gpus:
        return std::ranges::count_if(
            node.hardware.gpus, [&](const GpuCard& card) { return names_model(need_.part.gpu_model, card.model); });
      case Lack::counted:
        return count_of(node.capacity.counted, need_.counted.begin()->first);
      default:
        return node.capacity.cpus.value;
    }
  }

  [[nodiscard]] std::string amounts(std::uint32_t tasks, const std::set<Lack>& lacks) const {
    return join(lacks, " and ", [&](Lack lack) { return amount_asked(need_, tasks, lack); });
  }

  PartNeed need_;
  const Inventory& inventory_;
  std::string scope_;  // " with x5672 in queue main"
};

}  // namespace

Result<> check_counted(const std::string& name, std::int64_t amount, const Site& site) {
  if (const auto shared = site.resources.find(name); shared != site.resources.end()) {
    if (amount > shared->second) {
      return fail(
          Error{fmt::format("{} {} asked for; the cluster has {}", amount, name, shared->second), "ask for fewer"});
    }
    return {};
  }
  auto names = transformed(site.resources, &Counts::value_type::first);
  for (const SiteNode& node : site.nodes) {
    if (node.resources.contains(name)) {
      return {};
    }
    extend(names, transformed(node.resources, &Counts::value_type::first));
  }
  names = distinct(names);
  return fail(Error{fmt::format("the site has no resource {}{}", in_quotes(name), did_you_mean(name, names)),
                    names.empty() ? "an admin can define it under `resources` in the site file"
                                  : fmt::format("it has {}", join(names, ", "))});
}

Result<> check_names(const Part& part, const Inventory& inventory) {
  for (const std::string& name : part.required_nodes) {
    if (!inventory.find(name)) {
      const std::vector<std::string> names = inventory.names(inventory.known());
      return fail(Error{fmt::format("there is no node {}{}", in_quotes(name), did_you_mean(name, names)),
                        std::string(see_nodes)});
    }
  }
  return {};
}

Error refusal_of(const Need& need, const std::vector<std::vector<NodeFilter>>& filters, const SiteQueue& queue,
                 const Inventory& inventory) {
  std::uint64_t nodes_wanted = 0;
  Need unruled = need;
  const NodeFilter* rule = nullptr;
  for (std::size_t index = 0; index < need.parts.size(); ++index) {
    const UnfittingPart unfitting(need.parts[index], queue, inventory);
    if (!unfitting.fits_on(need.parts[index].nodes)) {
      const Error error = unfitting.refusal(filters[index]);
      return need.parts.size() == 1 ? error : error.within(fmt::format("part {}", index + 1));
    }
    nodes_wanted += need.parts[index].fewest_nodes();
    NodeSet& nodes = unruled.parts[index].nodes = inventory.compute();
    for (const NodeFilter& filter : filters[index]) {
      if (!filter.site_refusal) {
        nodes &= filter.passes;
      } else if (!nodes.within(filter.passes)) {
        rule = &filter;
      }
    }
  }
  if (rule != nullptr && place_on_empty(unruled, inventory.compute(), inventory)) {
    return *rule->site_refusal;
  }
  return {
      fmt::format("each of the job's parts fits, but not all at once: they ask for {}, and {} could take any of them",
                  counted(nodes_wanted, "node"), need.nodes.count()),
      "ask for fewer nodes"};
}

std::string amount_asked(const PartNeed& need, std::uint32_t tasks, Lack lack) {
  const Resources asked = asked_by(need.part, tasks);
  switch (lack) {
    case Lack::whole_node:
      return "all cpus";
    case Lack::memory:
      if (need.part.all_memory) {
        return "all memory";
      }
      return asked.memory ? fmt::format("{} of memory", format_size(asked.memory)) : "a chunk of memory";
    case Lack::gpus:
      return gpus_in_words(asked.gpus, need.part.gpu_model);
    case Lack::scratch:
      return fmt::format("{} of scratch", format_size(asked.scratch));
    case Lack::counted:
      return join(need.counted, " and ", [](const auto& one) { return fmt::format("{} {}", one.second, one.first); });
    default:
      return counted(asked.cpus.value, "cpu");
  }
}

}  // namespace allot::scheduling
