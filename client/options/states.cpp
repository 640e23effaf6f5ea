#include "client/options/states.h"

#include <algorithm>

#include "common/options/option.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot {

Result<std::set<State>> parse_states(std::string_view list) {
  const Words names = transformed(all_states, [](State state) { return std::string{name_of(state)}; });
  std::set<State> states;
  for (const std::string& name : words(lower(list), ", ")) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) {
      return fail({.cause = fmt::format("there is no state '{}'", name), .remedy = "choose from " + join(names, ", ")});
    }
    states.insert(all_states.at(static_cast<std::size_t>(found - names.begin())));
  }
  return states;
}

}  // namespace allot
