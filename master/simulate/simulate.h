#pragma once

#include <span>
#include <string>

namespace allot {

// `allot simulate`, given the arguments after that word. Yields the exit status.
int simulate_main(std::span<const std::string> arguments);

}  // namespace allot
