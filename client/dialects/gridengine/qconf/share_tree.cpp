#include "client/dialects/gridengine/qconf/share_tree.h"

#include <algorithm>
#include <map>
#include <set>

#include "client/dialects/gridengine/qconf/records.h"
#include "client/dialects/gridengine/qconf/users_and_projects.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::gridengine {
namespace {

constexpr std::size_t deepest_tree = 60;

std::string path_under(const std::string& parent, const std::string& name) {
  return parent + (parent.empty() ? "" : "/") + (name == "default" ? "*" : name);
}
std::string node_name(const std::string& path) {
  return path.empty() ? "Root" : base_name(path) == "*" ? "default" : base_name(path);
}

// The root and then each entry, every one followed by its descendants.
struct OrderedTree {
  std::vector<ShareEntry> nodes;
  std::vector<std::vector<std::size_t>> children;

  explicit OrderedTree(const Site& site) {
    std::map<std::string, std::vector<const ShareEntry*>> under;
    for (const ShareEntry& entry : site.fairshare.shares) {
      under[parent_of_share(entry.path)].push_back(&entry);
    }
    add({.shares = 1}, under);
  }

  void add(const ShareEntry& entry, std::map<std::string, std::vector<const ShareEntry*>>& under) {
    const std::size_t id = nodes.size();
    nodes.push_back(entry);
    children.emplace_back();
    for (const ShareEntry* child : under[entry.path]) {
      children[id].push_back(nodes.size());
      add(*child, under);
    }
  }
};

Result<double> parse_shares(std::string_view text) {
  const double shares = TRY(parse_number(text));
  return shares < 0 ? fail("{} is negative", in_quotes(text)) : Result<double>{shares};
}

struct WrittenNode {
  std::string name;
  bool is_project = false;
  double shares = 0;
  std::vector<std::uint32_t> children;
  std::set<std::string> keys;
  bool placed = false;
};

Result<> set_field(WrittenNode& node, const RecordLine& line) {
  if (!node.keys.insert(line.key).second) {
    return fail({.cause = "is given twice", .remedy = "begin each node with id="});
  }
  if (line.key == "name") {
    node.name = line.value;
  } else if (line.key == "type") {
    node.is_project = TRY(parse_integer(line.value, 0, 1)) == 1;
  } else if (line.key == "shares") {
    node.shares = TRY(parse_shares(line.value));
  } else if (line.key == "childnodes") {
    for (const std::string& id : equal_ignoring_case(line.value, "none") ? Words{} : words(line.value, ", ")) {
      node.children.push_back(TRY(parse_count(id)));
    }
  } else if (line.key != "version") {
    return fail({.cause = "a node has no such key", .remedy = "give id, name, type, shares and childnodes"});
  }
  return {};
}

// Checks leaves against the lists of users and projects as it collects them.
class TreeBuilder {
 public:
  explicit TreeBuilder(const Site& site)
      : users_(names_of(site, Entity::user)), projects_(names_of(site, Entity::project)) {}

  Result<> add(const std::string& parent, const WrittenNode& node) {
    if (node.name.contains('/') || node.name == "*") {
      return fail("{} cannot name a node of the share tree", in_quotes(node.name));
    }
    const std::string path = path_under(parent, node.name);
    if (!paths_.insert(path).second) {
      return fail("denied: found \"{}\" twice under one node of the share tree", printable(node.name));
    }
    shares.push_back({path, node.shares});
    const bool is_project = projects_.contains(node.name) && (node.is_project || !users_.contains(node.name));
    const bool is_people = users_.contains(node.name) || node.name == "default" || node.name.starts_with('@');
    if (node.children.empty() && is_project) {
      shares.push_back({path_under(path, "default"), 1});
    } else if (node.children.empty() && !is_people) {
      return fail({.cause = fmt::format("denied: share tree contains reference to unknown user/project \"{}\"",
                                        printable(node.name)),
                   .remedy = "add it with qconf -Auser or -Aprj"});
    } else if (!node.children.empty() && node.name == "default") {
      return fail("denied: \"default\" can only be a leaf of the share tree");
    }
    return {};
  }

  Result<> add_children(std::map<std::uint32_t, WrittenNode>& nodes, const WrittenNode& parent, const std::string& path,
                        std::size_t depth) {
    if (depth > deepest_tree) {
      return fail("a share tree may have at most {} levels", deepest_tree);
    }
    for (const std::uint32_t id : parent.children) {
      const auto child = nodes.find(id);
      if (child == nodes.end()) {
        return fail("node {} is a child of {}, but is not defined", id, in_quotes(parent.name));
      }
      if (std::exchange(child->second.placed, true)) {
        return fail("node {} is in the tree twice", id);
      }
      TRY(add(path, child->second));
      TRY(add_children(nodes, child->second, path_under(path, child->second.name), depth + 1));
    }
    return {};
  }

  std::vector<ShareEntry> shares;

 private:
  std::set<std::string> users_;
  std::set<std::string> projects_;
  std::set<std::string> paths_;
};

Result<std::map<std::uint32_t, WrittenNode>> read_nodes(std::string_view text) {
  std::map<std::uint32_t, WrittenNode> nodes;
  WrittenNode* current = nullptr;
  for (const RecordLine& line : TRY(read_record_lines(text))) {
    if (line.key == "id") {
      const Result<std::uint32_t> id = parse_count(line.value);
      if (!id || nodes.contains(*id)) {
        return line.refuse(id ? Error{.cause = fmt::format("there is a node {} already", *id)} : id.error());
      }
      current = &nodes[*id];
    } else if (current == nullptr) {
      return line.refuse({.cause = "comes before any id="});
    } else if (const Result<> set = set_field(*current, line); !set) {
      return line.refuse(set.error());
    }
  }
  for (const auto& [id, node] : nodes) {
    for (const char* key : {"name", "type", "shares", "childnodes"}) {
      if (!node.keys.contains(key)) {
        return fail("required attribute \"{}\" is missing from node {}", key, id);
      }
    }
  }
  return nodes;
}

std::string path_of_node(std::string_view node) {
  std::string path;
  for (const std::string& name : words(node, "/")) {
    path = path.empty() && name == "Root" ? "" : path_under(path, name);
  }
  return path;
}

std::unexpected<Error> no_such_node(std::string_view node) {
  return fail("Unable to locate {} in sharetree", printable(node));
}

}  // namespace

std::string share_tree_file(const Site& site) {
  const OrderedTree tree{site};
  std::string text;
  for (std::size_t id = 0; id < tree.nodes.size(); ++id) {
    const Words children = transformed(tree.children[id], [](std::size_t child) { return std::to_string(child); });
    text += fmt::format("id={}\nname={}\ntype={:d}\nshares={}\nchildnodes={}\n", id, node_name(tree.nodes[id].path),
                        id > 0 && !children.empty(), tree.nodes[id].shares,
                        children.empty() ? "NONE" : join(children, ","));
  }
  return text;
}

Result<> load_share_tree(Site& site, std::string_view text) {
  std::map<std::uint32_t, WrittenNode> nodes = TRY(read_nodes(text));
  std::set<std::uint32_t> children;
  for (const auto& [id, node] : nodes) {
    children.insert(node.children.begin(), node.children.end());
  }
  const auto root = std::ranges::find_if(nodes, [&](const auto& node) { return !children.contains(node.first); });
  if (root == nodes.end()) {
    return fail("the share tree has no root: a node that is no other's child");
  }
  root->second.placed = true;
  TreeBuilder builder{site};
  TRY(builder.add_children(nodes, root->second, "", 1));
  for (const auto& [id, node] : nodes) {
    if (!node.placed) {
      return fail({.cause = fmt::format("node {}, {}, is not under the root", id, in_quotes(node.name)),
                   .remedy = "add it to its parent's childnodes, or remove it"});
    }
  }
  replace_shares(site, std::move(builder.shares));
  return {};
}

std::string share_tree_outline(const Site& site) {
  std::string text;
  for (const OrderedTree tree{site}; const ShareEntry& node : tree.nodes) {
    text +=
        fmt::format("{}{}={}\n", std::string(3 * split(node.path, '/').size(), ' '), node_name(node.path), node.shares);
  }
  return text;
}

Result<double> shares_of_node(const Site& site, std::string_view node) {
  const std::string path = path_of_node(node);
  const auto entry = std::ranges::find(site.fairshare.shares, path, &ShareEntry::path);
  if (entry == site.fairshare.shares.end()) {
    return path.empty() ? Result<double>{1} : no_such_node(node);
  }
  return entry->shares;
}

Result<> set_node(Site& site, std::string_view node, std::string_view shares, bool may_be_new) {
  const double amount = TRY(parse_shares(shares));
  const std::string path = path_of_node(node);
  std::vector<ShareEntry> tree = site.fairshare.shares;
  if (const auto entry = std::ranges::find(tree, path, &ShareEntry::path); entry != tree.end()) {
    entry->shares = amount;
  } else if (!path.empty()) {  // the root has everything, whatever its number
    if (!may_be_new || !shares_of_node(site, parent_of_share(path))) {
      return no_such_node(may_be_new ? parent_of_share(path) : node);
    }
    TreeBuilder builder{site};
    TRY(builder.add(parent_of_share(path), {.name = node_name(path), .shares = amount}));
    tree.insert(tree.end(), builder.shares.begin(), builder.shares.end());
  }
  replace_shares(site, std::move(tree));
  return {};
}

Result<> remove_node(Site& site, std::string_view node) {
  TRY(shares_of_node(site, node));
  const std::string path = path_of_node(node);
  std::vector<ShareEntry> tree = site.fairshare.shares;
  const auto has_children = [&](const std::string& parent) {
    return std::ranges::any_of(tree, [&](const ShareEntry& entry) { return parent_of_share(entry.path) == parent; });
  };
  if (path.empty() || has_children(path)) {
    return fail("cannot delete non-leaf node {}", printable(node));
  }
  std::erase_if(tree, [&](const ShareEntry& entry) { return entry.path == path; });
  // A project that is left as a leaf would become a user.
  if (const std::string parent = parent_of_share(path); !parent.empty() && !has_children(parent)) {
    if (path.ends_with("/*")) {
      std::erase_if(tree, [&](const ShareEntry& entry) { return entry.path == parent; });
    } else {
      tree.push_back({path_under(parent, "default"), 1});
    }
  }
  replace_shares(site, std::move(tree));
  return {};
}

}  // namespace allot::gridengine
