#pragma once

#include <string_view>

// What clients and nodes both know of the inside of a container.
namespace allot {

// Runs the image's own program, with the arguments given or else its own.
inline constexpr std::string_view container_entrypoint = "/.allot/bin/allot-entrypoint";
// The variable that names the image.
inline constexpr const char* container_image_variable = "ALLOT_CONTAINER";
// The one that lists, with commas, those of a job which its image's do not replace.
inline constexpr const char* container_kept_variables = "ALLOT_CONTAINER_ENV";

}  // namespace allot
