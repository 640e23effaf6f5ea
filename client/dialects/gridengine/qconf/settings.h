#pragma once

#include <string>
#include <string_view>

#include "common/options/option.h"
#include "common/site/site.h"

namespace allot::gridengine {

// Grid Engine's two lists of settings. A few of each are keys of the site file, and the rest are kept among its labels.
enum class Configuration { scheduler, global };

std::string configuration_text(const Site& site, Configuration configuration);
// Changes the settings whose values differ in `text`. It need not have them all.
Result<> load_configuration(Site& site, Configuration configuration, std::string_view text, Words& warnings);

}  // namespace allot::gridengine
