#pragma once

#include <string>
#include <string_view>

// Everyone sees a job's name and why it failed, but its arguments are its owner's secret.
namespace allot {

// The program that a shell's command line or a lone word begins with, without its folder. "command" if that is unclear.
std::string job_name_for(std::string_view command);

// For messages about a program that does not start, which is often a whole command line in one word: "mysql ...".
std::string without_arguments(std::string_view program);

}  // namespace allot
