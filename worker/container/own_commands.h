#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "worker/container/runtime.h"

// A script in a container starts its steps with `allot run`, srun or mpirun. So every container has those under
// /.allot, as scripts that run the node's own program with the node's own libraries, whatever the image is built on.
namespace allot::worker {

inline constexpr std::string_view own_programs_inside = "/.allot/bin";

// Makes them in `folder`, beside the script of container_entrypoint, and gives the mounts that they need.
Result<std::vector<Mount>> provide_own_commands(const std::string& folder, const LocalImage& image, Runtime& runtime);

// The path as it is in a container, if it is one of those programs or a dialect's folder. Else itself.
std::string own_command_inside(const std::string& path);

}  // namespace allot::worker
