#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/model/error.h"
#include "common/model/launch.h"

// How users name containers, in any dialect.
namespace allot {

// For an option to fill in.
Container& container_of(std::optional<Container>& container);

// A path, or a URL of a kind that a runtime fetches.
Result<std::string> parse_image(std::string_view text);
// The same, except that what is not plainly a path is in a registry: "ubuntu:24.04", "nvcr.io#nvidia/pytorch:25.01".
Result<std::string> parse_registry_image(std::string_view text);
// FROM[:TO[:ro]]
Result<Mount> parse_mount(std::string_view text);

// Marks its image as a folder, if it is one as seen from `directory`.
void note_image_kind(Container& container, const std::string& directory);
// The same for a job. One that runs in a directory of its own is also sent an image whose path is relative.
void locate_image(Launch& launch);

// The job's value of this variable then counts, even if its image has one.
void keep_in_container(Context& context, std::string_view name);

}  // namespace allot
