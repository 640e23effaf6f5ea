#include "client/library/shared_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/pattern.h"

namespace allot {
namespace {

// The file that one of a job's streams goes to.
struct SharedName {
  std::string text;         // the same for jobs that may write the same file
  std::uint32_t tasks = 0;  // how many of this job's may
};

// None if the pattern gives each task of a submission a file of its own.
std::optional<SharedName> shared_name(const JobRequest& job, Stream stream) {
  const std::string& pattern = job.launch.file_for(stream);
  const std::set<std::string> names = names_in_pattern(pattern);
  const std::uint32_t tasks = names.contains("index") ? 1 : job.task_count();
  if (pattern == "/dev/null" || names_a_task(names) || (tasks == 1 && names.contains("job"))) {
    return std::nullopt;
  }
  const std::filesystem::path path{path_from(job.launch.directory, pattern)};
  return SharedName{.text = path.lexically_normal().string(), .tasks = tasks};
}

// None if there is no such file, or its name is not known until a task starts.
std::optional<OldContents> contents_now(const JobRequest& job, Stream stream, const Result<Account>& owner) {
  PatternValues known{.values = {{"name", job.name}}};
  if (owner) {
    known.values.insert({{"user", owner->name}, {"home", owner->home}});
  }
  const Result<std::string> path = expand_pattern(job.launch.file_for(stream), known);
  struct stat status{};
  if (!path || ::stat(path_from(job.launch.directory, *path).c_str(), &status) != 0) {
    return std::nullopt;
  }
  return OldContents{.written = modification_time(status)};
}

}  // namespace

void share_output_files(Submission& submission) {
  std::map<std::string, std::uint64_t> writers;
  for (const JobRequest& job : submission.jobs) {
    const auto output = shared_name(job, Stream::output);
    const auto error = job.launch.error.empty() ? std::nullopt : shared_name(job, Stream::error);
    if (output) {
      writers[output->text] += output->tasks;
    }
    if (error && (!output || error->text != output->text)) {
      writers[error->text] += error->tasks;
    }
  }
  if (std::ranges::all_of(writers, [](const auto& file) { return file.second == 1; })) {
    return;
  }
  const Result<Account> owner = find_account(own_uid());
  for (JobRequest& job : submission.jobs) {
    const auto to_remove = [&](Stream stream) {
      const auto name = shared_name(job, stream);
      const auto asked = job.launch.replaced_in(stream);
      return asked && name && writers.at(name->text) > 1 ? contents_now(job, stream, owner) : asked;
    };
    job.launch.old_output = to_remove(Stream::output);
    job.launch.old_error = to_remove(Stream::error);
    job.launch.append = true;
  }
}

bool is_standard_input(const std::string& path) {
  struct stat input{};
  struct stat file{};
  return ::fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode) && ::stat(path.c_str(), &file) == 0 &&
         is_same_file(input, file);
}

}  // namespace allot
