#pragma once

#include <string>
#include <string_view>

#include "common/site/site.h"

namespace allot::gridengine {

// The site file `text`, changed no more than it takes to mean `wanted`. The two may differ only in what qconf sets:
// the shares, their half-life and weights, default accounts, labels, two limits and two hooks.
Result<std::string> rewrite_site(std::string_view text, const Site& wanted);

}  // namespace allot::gridengine
