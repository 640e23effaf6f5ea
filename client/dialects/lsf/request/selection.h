#pragma once

#include <string>
#include <string_view>

#include "common/options/option.h"

// Which hosts a job may use. Both give the text of a selector, which may be empty.
namespace allot::lsf {

// What is inside select[].
Result<std::string> selector_of_select(std::string_view text, Words& warnings);
// The list of `bsub -m`.
Result<std::string> selector_of_hosts(std::string_view text, Words& warnings);

}  // namespace allot::lsf
