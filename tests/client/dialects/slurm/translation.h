#pragma once

#include <string>
#include <string_view>

#include <gtest/gtest.h>

#include "client/dialects/slurm/command.h"
#include "common/vocabulary/try.h"

namespace allot::slurm {

// What `sbatch OPTIONS job.sh` would send.
inline Result<Translation> translated(std::string_view script, std::string_view options = "") {
  const Usage usage = sbatch_command().make()->usage();
  const Words arguments = TRY(split_directive(options));
  const CommandLine line = TRY(parse_command_line(usage.options, usage.syntax, arguments));
  Translation translation =
      TRY(dialect().translate({"job.sh", "/work/job.sh", normalise_script(std::string{script})}, line));
  TRY(validate(translation.submission));
  return translation;
}

inline Translation translation_of(std::string_view options, std::string_view script = "#!/bin/sh\ntrue\n") {
  Result<Translation> translation = translated(script, options);
  EXPECT_TRUE(translation) << options << ": " << translation.error().line();
  return translation.value_or(Translation{.submission = {.jobs = {JobRequest{}}}});
}

inline JobRequest job_of(std::string_view options) { return translation_of(options).submission.jobs.front(); }

inline std::string refusal_of(std::string_view options, std::string_view script = "#!/bin/sh\ntrue\n") {
  const Result<Translation> translation = translated(script, options);
  return translation ? "accepted" : translation.error().line();
}

}  // namespace allot::slurm
