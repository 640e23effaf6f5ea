#include "client/steps/labelled_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "common/model/try.h"
#include "common/steps/ranks.h"
#include "common/system/files.h"
#include "common/text/pattern.h"

namespace allot {
namespace {

bool is_open_as(int fd, const struct stat& file) {
  struct stat status = {};
  return ::fstat(fd, &status) == 0 && is_same_file(status, file);
}

// It keeps what this process's own streams have written, and what the tasks are to read.
Result<> make_or_empty(const std::string& path, bool append, const std::set<std::string>& inputs) {
  if (struct stat file = {}; ::stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode)) {
    const auto is_it = [&](const std::string& input) {
      struct stat status = {};
      return ::stat(input.c_str(), &status) == 0 && is_same_file(status, file);
    };
    if (std::ranges::any_of(inputs, is_it)) {
      return fail("cannot write to {}: it is also the input or the script", path);
    }
    append = append || is_open_as(STDOUT_FILENO, file) || is_open_as(STDERR_FILENO, file);
  }
  TRY(make_directories(parent_of(path), 0777));
  TRY(open_file(path, O_WRONLY | O_CREAT | (append ? 0 : O_TRUNC), 0666));
  return {};
}

}  // namespace

Result<> LabelledFiles::open(const Step& step, const StepLayout& layout, const ListedTask& task) {
  const std::uint32_t tasks = steps::task_count(layout);
  const std::string& directory = step.directory.empty() ? task.job.request.launch.directory : step.directory;
  const auto file_for = [&](const std::string& pattern, const PatternValues& values) -> Result<Files::pointer> {
    if (pattern.empty()) {
      return nullptr;
    }
    const std::string path = path_from(directory, TRY(expand_pattern(pattern, values)));
    return &*files_.try_emplace(path, LineMerger::Style{true, true, tasks}).first;
  };
  std::set<std::string> inputs{task.job.request.launch.script_path};
  by_rank_.resize(tasks);
  for (std::size_t node = 0; node < layout.nodes.size(); ++node) {
    PatternValues values = pattern_values(task.job, task.view.run.value_or(Run{}), layout.nodes[node].node);
    values.values["step"] = fmt::format("{}", layout.step);
    values.values["step_node_rank"] = std::to_string(node);
    for (const std::uint32_t rank : steps::ranks_on(layout, node)) {
      values.values["rank"] = std::to_string(rank);
      by_rank_[rank][0] = TRY(file_for(step.output, values));
      by_rank_[rank][1] = TRY(file_for(step.error_joins_output ? step.output : step.error, values));
      if (!step.input.empty()) {
        inputs.insert(path_from(directory, TRY(expand_pattern(step.input, values))));
      }
    }
  }
  for (const auto& [path, merger] : files_) {
    TRY(make_or_empty(path, step.append, inputs));
  }
  return {};
}

bool LabelledFiles::write(std::uint32_t rank, bool is_error, const std::string& bytes) {
  const Files::pointer file = rank < by_rank_.size() ? by_rank_[rank].at(is_error ? 1 : 0) : nullptr;
  if (file != nullptr) {
    append(file->first, file->second.add(rank, bytes));
  }
  return file != nullptr;
}

Result<> LabelledFiles::finish() {
  for (auto& [path, merger] : files_) {
    append(path, merger.finish());
  }
  return result_;
}

// Opened each time, since there may be more files than descriptors.
void LabelledFiles::append(const std::string& path, const std::string& text) {
  if (!text.empty() && result_) {
    const Result<Fd> file = open_file(path, O_WRONLY | O_APPEND);
    result_ = file ? within(path, write_all(file->get(), text)) : fail(file.error());
  }
}

}  // namespace allot
