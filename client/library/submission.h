#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/job.h"
#include "common/text/pattern.h"

namespace allot {

// One job that behaves as its command would in this process's shell. It has no name yet.
Result<Submission> native_submission(Program program, std::vector<std::string> arguments);

// The same as job_name_for(), but the path of a file may hold any character.
std::string job_name_for_program(const std::string& program);

// Adds to each job's demand the modules that its environment has loaded, and those that its script loads.
void declare_modules(Submission& submission);

inline constexpr auto native_percent_codes =
    std::to_array<PercentCode>({{'j', "{id}"}, {'a', "{index}"}, {'x', "{name}"}, {'N', "{node}"}, {'u', "{user}"}});
// A file name with %j, %a, %x, %N, %u and %% as a pattern. One that ends in '/' gets `default_name` added.
std::string native_file_pattern(std::string_view text, std::string_view default_name);

inline constexpr std::string_view native_output_name = "allot-%j.out";
inline constexpr std::string_view native_error_name = "allot-%j.err";

}  // namespace allot
