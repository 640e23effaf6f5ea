#include "master/scheduler/nodes/trait_index.h"

#include <algorithm>

#include "common/text/lists.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"

namespace allot::scheduling {
namespace {

// Whether it asks for one name, or for all but one. A word that begins with a letter is neither a number nor a size.
bool concerns_one_name(const Selector& condition) {
  return (condition.comparison == Comparison::equal || condition.comparison == Comparison::not_equal) &&
         !condition.value.empty() && is_letter(condition.value.front()) &&
         condition.value.find_first_of("*?") == std::string::npos;
}

void insert_all(NodeSet& set, const std::vector<NodeIndex>& nodes) {
  for (const NodeIndex node : nodes) {
    set.insert(node);
  }
}

}  // namespace

bool TraitIndex::AsVersions::operator()(const std::string& a, const std::string& b) const {
  return compare_versions(a, b) < 0;
}

void TraitIndex::add(NodeIndex node, const Traits& traits) {
  all_.insert(node);
  ++count_;
  for (const std::string& feature : traits.features) {
    features_[lower(feature)].push_back(node);
  }
  for (const auto& [name, spelt] : traits.attributes) {
    Attribute& attribute = attributes_[lower(name)];
    if (attribute.nodes.contains(node)) {
      continue;  // it has the name in two letter cases, and the first counts
    }
    attribute.nodes.insert(node);
    const std::string text = lower(spelt);
    const auto alike = attribute.values.equal_range(text);
    auto same = std::find_if(alike.first, alike.second, [&](const auto& known) { return known.first == text; });
    if (same == alike.second) {
      same = attribute.values.emplace_hint(same, text, Value{Comparand{spelt}, {}});
    }
    same->second.nodes.push_back(node);
  }
}

NodeSet TraitIndex::matching(const Selector& selector) const {
  NodeSet nodes;
  switch (selector.kind) {
    case Selector::Kind::anything:
      return all_;
    case Selector::Kind::feature:
      if (const auto found = features_.find(lower(selector.name)); found != features_.end()) {
        insert_all(nodes, found->second);
      }
      return nodes;
    case Selector::Kind::comparison:
      return satisfying(selector);
    case Selector::Kind::all_of:
      nodes = all_;
      for (const Selector& operand : selector.operands) {
        nodes &= matching(operand);
      }
      return nodes;
    case Selector::Kind::any_of:
    case Selector::Kind::negation:
      break;
  }
  for (const Selector& operand : selector.operands) {
    nodes |= matching(operand);
  }
  return selector.kind == Selector::Kind::negation ? all_ - nodes : nodes;
}

std::uint64_t TraitIndex::effort_of(const Selector& selector) const {
  constexpr std::uint64_t of_any_condition = 16;
  constexpr std::uint64_t nodes_for_one = 32;
  constexpr std::uint64_t bytes_for_one = 32;
  if (!selector.operands.empty()) {
    return summed(selector.operands, [this](const Selector& operand) { return effort_of(operand); });
  }
  std::uint64_t effort = of_any_condition + (count_ / nodes_for_one);
  if (selector.kind == Selector::Kind::comparison && !concerns_one_name(selector)) {
    if (const auto found = attributes_.find(lower(selector.name)); found != attributes_.end()) {
      effort += found->second.values.size() * (1 + (selector.value.size() / bytes_for_one));
    }
  }
  return effort;
}

// `!=` holds wherever `==` does not, also on a node that lacks the attribute.
NodeSet TraitIndex::satisfying(const Selector& condition) const {
  const bool negated = condition.comparison == Comparison::not_equal;
  NodeSet nodes;
  if (const auto found = attributes_.find(lower(condition.name)); found != attributes_.end()) {
    const auto& values = found->second.values;
    const Comparand asked{condition.value};
    auto [at, end] =
        concerns_one_name(condition) ? values.equal_range(asked.text) : std::pair{values.begin(), values.end()};
    for (; at != end; ++at) {
      if (at->second.value.satisfies(negated ? Comparison::equal : condition.comparison, asked)) {
        insert_all(nodes, at->second.nodes);
      }
    }
  }
  return negated ? all_ - nodes : nodes;
}

}  // namespace allot::scheduling
