#include "client/dialects/htcondor/request/event_log.h"

#include <fcntl.h>

#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/pattern.h"
#include "common/text/scanner.h"
#include "common/text/units.h"

namespace allot::htcondor {
namespace {

std::string event_pattern(int number, std::string_view text) {
  return fmt::format("{:03} ({{batch:3}}.{{batch_index:3}}.000) {{now}} {}\n...\n", number, text);
}

}  // namespace

std::vector<Note> event_notes(const std::string& path_pattern) {
  // HTCondor's own reader needs these four lines, but a note cannot know the figures.
  std::string usage;
  for (const char* kind : {"Run Remote", "Run Local", "Total Remote", "Total Local"}) {
    usage += fmt::format("\n\t\tUsr 0 00:00:00, Sys 0 00:00:00  -  {} Usage", kind);
  }
  const std::string ended = "Job terminated.\n\t";
  return {{Moment::started, path_pattern, event_pattern(1, "Job executing on host: <{node}>")},
          {Moment::exited, path_pattern,
           event_pattern(5, ended + "(1) Normal termination (return value {exit_code})" + usage)},
          {Moment::signalled, path_pattern,
           event_pattern(5, ended + "(0) Abnormal termination (signal {signal})\n\t(0) No core file" + usage)},
          {Moment::stopped, path_pattern, event_pattern(9, "Job was aborted.\n\t{reason}")}};
}

Result<> log_event(const Job& job, const TaskSet& tasks, const Event& event) {
  const Launch& launch = job.request.launch;
  if (launch.notes.empty() || job.owner.uid != own_uid()) {
    return {};
  }
  PatternValues known{.values = {{"batch", fmt::format("{}", job.batch)}, {"now", format_time(wall_clock())}}};
  const std::string pattern = event_pattern(event.number, pattern_literal(event.text));
  std::string open_path;
  Fd file;
  for (const TaskRange& range : tasks) {
    for (JobId task = range.first; task < range.end(); task = task + 1) {
      known.values["batch_index"] = std::to_string(task - job.batch);
      if (std::string path = TRY(expand_pattern(launch.notes.front().path, known)); path != open_path) {
        file = TRY(open_file(path_from(launch.directory, path), O_WRONLY | O_APPEND | O_CREAT, 0666));
        open_path = std::move(path);
      }
      TRY(write_all(file.get(), TRY(expand_pattern(pattern, known))));
    }
  }
  return {};
}

std::optional<LoggedJob> job_of_event(std::string_view line) {
  Scanner in{line};
  if (in.take_while(is_digit).size() != 3 || !in.take(" (")) {
    return std::nullopt;
  }
  const auto cluster = parse_integer(in.take_while(is_digit), 0, INT64_MAX);
  const auto process = parse_count(in.take(".") ? in.take_while(is_digit) : "");
  return cluster && process ? std::optional{LoggedJob{static_cast<JobId>(*cluster), *process}} : std::nullopt;
}

}  // namespace allot::htcondor
