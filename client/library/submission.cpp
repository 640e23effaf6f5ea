#include "client/library/submission.h"

#include <set>

#include "client/library/context.h"
#include "client/library/script.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/program_name.h"

namespace allot {
namespace {

// The text in `sh -c TEXT`.
std::string_view inline_script(const std::vector<std::string>& command) {
  const bool has_one = command.size() >= 3 && command[0].ends_with("sh") && command[1].ends_with('c');
  return has_one ? command[2] : std::string_view{};
}

}  // namespace

Result<Submission> native_submission(Program program, std::vector<std::string> arguments) {
  JobRequest job{.launch = {.program = program, .arguments = std::move(arguments)}};
  job.launch.directory = TRY(current_directory());
  job.launch.output = native_file_pattern(native_output_name, "");
  return Submission{.payload = {.context = capture_context()}, .jobs = {std::move(job)}};
}

std::string job_name_for_program(const std::string& program) {
  return !program.ends_with('/') && path_exists(program) ? base_name(program) : job_name_for(program);
}

void declare_modules(Submission& submission) {
  const std::string loaded = find_variable(submission.payload.context, "LOADEDMODULES").value_or("");
  const auto script_modules = modules_of(loaded, submission.payload.script);
  for (JobRequest& job : submission.jobs) {
    const bool is_command = job.launch.program == Program::command;
    const auto found = is_command ? modules_of(loaded, inline_script(job.launch.arguments)) : script_modules;
    std::set<std::string> modules{found.begin(), found.end()};
    modules.insert(job.demand.modules.begin(), job.demand.modules.end());
    job.demand.modules.assign(modules.begin(), modules.end());
  }
}

std::string native_file_pattern(std::string_view text, std::string_view default_name) {
  return pattern_from_percents(fmt::format("{}{}", text, text.ends_with('/') ? default_name : ""),
                               native_percent_codes);
}

}  // namespace allot
