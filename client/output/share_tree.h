#pragma once

#include <span>
#include <string>

#include "common/model/views.h"

namespace allot {

// The table of `allot shares`, with the columns of a forecast if there is one.
std::string share_tree_text(std::span<const ShareView> shares);

}  // namespace allot
