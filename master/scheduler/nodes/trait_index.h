#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/model/selector.h"
#include "master/scheduler/nodes/node_resources.h"

namespace allot::scheduling {

// The nodes by their features and by the values of their attributes. A condition is tried on each distinct value and
// not on each node, and nothing is kept of a selector.
class TraitIndex {
 public:
  void add(NodeIndex node, const Traits& traits);

  // Those for which Selector::matches() holds.
  [[nodiscard]] NodeSet matching(const Selector& selector) const;
  // What that would take, in comparisons of two short values.
  [[nodiscard]] std::uint64_t effort_of(const Selector& selector) const;

 private:
  struct Value {
    Comparand value;
    std::vector<NodeIndex> nodes;
  };
  // Spellings that may be equal, such as n1 and n01, are equivalent, so a name is looked up and not searched for.
  struct AsVersions {
    bool operator()(const std::string& a, const std::string& b) const;
  };
  struct Attribute {
    NodeSet nodes;
    std::multimap<std::string, Value, AsVersions> values;  // by their text
  };

  [[nodiscard]] NodeSet satisfying(const Selector& condition) const;

  NodeSet all_;
  std::uint32_t count_ = 0;
  // By name in lower case.
  std::unordered_map<std::string, std::vector<NodeIndex>> features_;
  std::unordered_map<std::string, Attribute> attributes_;
};

}  // namespace allot::scheduling
