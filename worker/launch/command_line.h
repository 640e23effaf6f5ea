#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/model/launch.h"

namespace allot::worker {

// The interpreter is named outright, as the kernel would name it, so the script's file system may be noexec.
std::vector<std::string> script_command(const Launch& launch, std::string_view script, const std::string& path);

// Where a shell with this environment would look for the program, in order.
std::vector<std::string> places_of(const std::string& program, const std::vector<std::string>& environment);

// Empty if it is not set.
std::string value_in(const std::vector<std::string>& environment, const std::string& name);

// A variable that names something of the submitter's login session, which may have ended or be on another host.
struct SessionFile {
  std::size_t variable = 0;  // its place in the environment
  std::string path;
};

std::vector<SessionFile> session_files_in(const std::vector<std::string>& environment);

// Hosts may have allot in different places. These lead a job to the one in the folder `programs`.

// Replaces the submitter's folder of a dialect's commands, in each variable that names it.
void use_own_commands(std::vector<std::string>& environment, const std::string& programs);
// Puts the folder at the end of PATH, unless it is in there.
void append_to_path(std::vector<std::string>& environment, const std::string& programs);

// `environment` with `overrides` set over it, and `defaults` where it has no such name.
std::vector<std::string> merge_environment(const std::vector<std::string>& environment, const Labels& overrides,
                                           Labels defaults);

}  // namespace allot::worker
