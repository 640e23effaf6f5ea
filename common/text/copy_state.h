#pragma once

#include <array>
#include <string_view>
#include <utility>

#include "common/model/standby.h"

namespace allot {

inline constexpr std::array all_copy_states{CopyState::in_sync, CopyState::catching_up, CopyState::away};

// For programs.
inline std::string_view name_of(CopyState state) {
  return std::array{"in_sync", "catching_up", "away"}.at(std::to_underlying(state));
}

// To follow "the standby is".
inline std::string_view words_for(CopyState state) {
  return std::array{"in sync", "behind, and catching up", "away"}.at(std::to_underlying(state));
}

}  // namespace allot
