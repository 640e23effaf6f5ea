#include "worker/host/job_files.h"

#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/units.h"

namespace allot::worker {
namespace {

Moment moment_of(const Outcome& outcome) {
  switch (outcome.ending) {
    case Ending::exited:
      return Moment::exited;
    case Ending::signalled:
      return Moment::signalled;
    default:
      return Moment::stopped;
  }
}

}  // namespace

std::optional<StaleTimes> stale_times_of(const Launch& launch, Attempt attempt, allot::Stream stream) {
  const auto old = launch.replaced_in(stream);
  if (!old || attempt != first_attempt) {
    return std::nullopt;
  }
  return old->written ? StaleTimes{.from = *old->written, .until = *old->written} : StaleTimes{};
}

std::vector<FileAppend> notes_due(const Launch& launch, const std::optional<Outcome>& outcome,
                                  const ExpandPattern& expand) {
  const Moment moment = outcome ? moment_of(*outcome) : Moment::started;
  std::vector<FileAppend> due;
  for (const auto& note : launch.notes) {
    if (note.moment != moment) {
      continue;
    }
    const Labels values{{"now", format_time(system_time())},
                        {"exit_code", outcome && outcome->exit_code ? std::to_string(*outcome->exit_code) : ""},
                        {"signal", outcome && outcome->signal ? std::to_string(*outcome->signal) : ""},
                        {"reason", outcome ? outcome->reason() : ""}};
    const auto path = expand(note.path, values);
    const bool timed_out = outcome && outcome->ending == Ending::time_limit && !note.at_time_limit.empty();
    auto text = expand(timed_out ? note.at_time_limit : note.text, values);
    if (path && text) {
      due.push_back({.path = path_from(launch.directory, *path), .text = *std::move(text)});
    }
  }
  return due;
}

std::string kept_output_of(const std::string& own_directory, const Launch& launch, allot::Stream stream) {
  const std::string& file = launch.file_for(stream);
  return file == "/dev/null" ? file : own_directory + (file == launch.output ? ".output" : ".error");
}

}  // namespace allot::worker
