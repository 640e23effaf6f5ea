#include "client/steps/labelled_files.h"

#include <fcntl.h>

#include "common/model/try.h"
#include "common/steps/ranks.h"
#include "common/system/files.h"
#include "common/text/pattern.h"

namespace allot {

Result<> LabelledFiles::open(const Step& step, const StepLayout& layout, const ListedTask& task) {
  const std::uint32_t tasks = steps::task_count(layout);
  const std::string& directory = step.directory.empty() ? task.job.request.launch.directory : step.directory;
  const auto file_for = [&](const std::string& pattern, const PatternValues& values) -> Result<Files::pointer> {
    if (pattern.empty()) {
      return nullptr;
    }
    const std::string path = path_from(directory, TRY(expand_pattern(pattern, values)));
    const auto [file, is_new] = files_.try_emplace(path, LineMerger::Style{true, true, tasks});
    if (is_new) {
      TRY(make_directories(parent_of(path), 0777));
      TRY(open_file(path, O_WRONLY | O_CREAT | (step.append ? 0 : O_TRUNC), 0666));
    }
    return &*file;
  };
  by_rank_.resize(tasks);
  for (std::size_t node = 0; node < layout.nodes.size(); ++node) {
    PatternValues values = pattern_values(task.job, task.view.run.value_or(Run{}), layout.nodes[node].node);
    values.values["step"] = fmt::format("{}", layout.step);
    values.values["step_node_rank"] = std::to_string(node);
    for (const std::uint32_t rank : steps::ranks_on(layout, node)) {
      values.values["rank"] = std::to_string(rank);
      by_rank_[rank][0] = TRY(file_for(step.output, values));
      by_rank_[rank][1] = TRY(file_for(step.error_joins_output ? step.output : step.error, values));
    }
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
