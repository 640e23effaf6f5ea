#pragma once

#include <optional>
#include <string>

#include "common/model/node.h"

// `root` leads every path that is read, and is empty outside tests.
namespace allot::worker {

// The attributes arch, opsys, os and os_release.
void describe_system(Hardware& hardware, const std::string& root);
// The attributes cpu_vendor and cpu_model, and a feature for each vector extension.
void describe_processor(Hardware& hardware, const std::string& root);

// The directory of our group in cgroup v2.
std::optional<std::string> own_cgroup(const std::string& root);
// The least that any cgroup around us allows, of either version.
std::optional<Megabytes> memory_limit(const std::string& root);
// The least that this group of cgroup v2 and those around it allow.
std::optional<Megabytes> memory_limit_of(const std::string& cgroup);

// Of the file system that the directory is on, or would be on.
Megabytes capacity_of(std::string directory);

}  // namespace allot::worker
