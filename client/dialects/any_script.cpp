#include "client/dialects/any_script.h"

#include <utility>

#include "client/library/submission.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/lists.h"

namespace allot {
namespace {

// Directives that will not be read get a warning, since whoever wrote them expects them to count.
Words unread_directives(const Script& script, const Dialect* chosen) {
  Words warnings;
  for (const Dialect* dialect : all_dialects()) {
    if (dialect == chosen || !dialect->directives || !script.text.contains(dialect->directives->prefix)) {
      continue;
    }
    if (count_directives(script, *dialect->directives) > 0) {
      warnings.push_back(fmt::format("{}: its {} lines are not read as {}'s; --dialect {} would do that", script.name,
                                     dialect->directives->prefix, dialect->title, dialect->name));
    } else if (chosen == nullptr) {
      std::ignore = scan_directives(script, *dialect->directives, warnings);
    }
  }
  return warnings;
}

Result<Translation> translate_native_script(const Script& script, Words arguments) {
  Translation translation = TRY(native_translation(Program::script, std::move(arguments), base_name(script.name)));
  translation.submission.payload.script = script.text;
  translation.submission.jobs.front().launch.script_path = script.path;
  return translation;
}

}  // namespace

Result<Translation> native_translation(Program program, Words arguments, std::string default_name) {
  Submission submission = TRY(native_submission(program, std::move(arguments)));
  return Translation{.submission = std::move(submission), .default_name = std::move(default_name)};
}

Result<const Dialect*> choose_dialect(const Script& script, const std::optional<std::string>& name) {
  if (!name) {
    return recognise_dialect(script);
  }
  return *name == "allot" || *name == "native" ? nullptr : find_dialect(*name);
}

Result<Translation> translate_in_dialect(const Dialect* dialect, const Script& script, Words arguments) {
  Translation translation = TRY(dialect != nullptr ? dialect->translate(script, {.operands = std::move(arguments)})
                                                   : translate_native_script(script, std::move(arguments)));
  extend(translation.warnings, unread_directives(script, dialect));
  return translation;
}

Result<> apply_native_options(Translation& translation, const Dialect* dialect, RequestOptions& request,
                              const Options& table, std::initializer_list<std::span<const Given>> sources,
                              Remarks& remarks) {
  for (JobRequest& job : translation.submission.jobs) {
    const std::string errors_before = job.launch.file_for(Stream::error);
    const bool was_array = job.array.has_value();
    request.begin(std::move(job));
    for (const std::span<const Given> given : sources) {
      TRY(request.apply(table, given, remarks));
    }
    job = std::move(request.job);
    if (dialect != nullptr && job.array && !was_array) {
      translation.warnings.push_back(fmt::format(
          "--array sets ALLOT_ARRAY_INDEX only; for {}'s task variables and file names, use its own array option",
          dialect->title));
    }
    for (Note& note : job.launch.notes) {  // a dialect's remarks in the job's output move with it
      note.path = note.path == errors_before ? job.launch.file_for(Stream::error) : note.path;
    }
  }
  return request.adjust(translation.submission.payload.context);
}

}  // namespace allot
