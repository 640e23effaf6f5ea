#pragma once

#include <string>

namespace allot::worker {

// Removes a directory that a job had, however deep it is and whatever modes it has. It follows no link and enters no
// mount, even if the tree changes meanwhile. False if anything is left.
bool remove_tree(const std::string& path);

}  // namespace allot::worker
