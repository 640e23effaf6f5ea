#pragma once

#include <string>
#include <string_view>

#include "common/site/site.h"

// The site's shares in Grid Engine's forms. Its leaf `default` is the site file's "*", and a project without children
// has that leaf alone.
namespace allot::gridengine {

// Five lines for each node, as -sstree prints them and -Mstree reads them.
std::string share_tree_file(const Site& site);
Result<> load_share_tree(Site& site, std::string_view text);
// "Root=1", with each level indented, as -sst prints it.
std::string share_tree_outline(const Site& site);

// Nodes are named as "/physics/amy".
Result<double> shares_of_node(const Site& site, std::string_view node);
Result<> set_node(Site& site, std::string_view node, std::string_view shares, bool may_be_new);
Result<> remove_node(Site& site, std::string_view node);

}  // namespace allot::gridengine
