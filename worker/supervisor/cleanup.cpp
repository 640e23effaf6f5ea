#include "worker/supervisor/cleanup.h"

#include <sys/stat.h>

#include "common/system/log.h"
#include "worker/host/remove_tree.h"

namespace allot::worker {
namespace {

constexpr Duration note_timeout = std::chrono::seconds{10};
constexpr Duration removal_timeout = std::chrono::hours{1};

std::optional<HelperProcess> write_notes(JobEnvironment& job, const Outcome& outcome, Time now) {
  const auto notes = job.notes_at(outcome);
  if (notes.empty()) {
    return std::nullopt;
  }
  const auto write = [&] {
    ::umask(job.assignment().order.payload.context.umask);
    if (!job.identity().assume()) {
      return false;
    }
    // A directory that is missing by now may be the working directory, where the next job must not start either.
    append_notes(notes, job.inputs_of(job.program_plan()), MissingDirectory::fail);
    return true;
  };
  return HelperProcess::forked("cannot write its notes", write, note_timeout, now);
}

std::optional<HelperProcess> run_epilog(const JobEnvironment& job, const Outcome& outcome, Time now) {
  const auto& hooks = job.assignment().hooks;
  if (hooks.epilog.empty()) {
    return std::nullopt;
  }
  auto variables = hook_variables(job);
  variables["ALLOT_EXIT_CODE"] = std::to_string(outcome.shell_status());
  return HelperProcess::hook("the epilog", hooks.epilog, variables, hooks.timeout, now);
}

std::optional<HelperProcess> remove_containers(const JobEnvironment& job, Time now) {
  if (job.containers().empty()) {
    return std::nullopt;
  }
  const auto remove = [&] { return job.containers().remove(job.identity()); };
  return HelperProcess::forked("cannot remove all of its containers", remove, removal_timeout, now);
}

std::optional<HelperProcess> clear_scratch(JobEnvironment& job, Time now) {
  if (job.release_tmp_directory()) {
    return std::nullopt;
  }
  const auto& path = job.tmp_directory();
  return HelperProcess::forked("cannot remove all of " + path, [&] { return remove_tree(path); }, removal_timeout, now);
}

}  // namespace

Labels hook_variables(const JobEnvironment& job) {
  auto variables = job.variables();
  variables["ALLOT_USER"] = job.identity().account.name;
  variables["ALLOT_UID"] = fmt::format("{}", job.assignment().record.owner);
  // The owner can write there, so the hook's own temporary files must go elsewhere.
  variables["ALLOT_TMPDIR"] = variables.extract("TMPDIR").mapped();
  return variables;
}

std::optional<Time> Cleanup::advance(JobEnvironment& job, const Outcome& outcome, Time now) {
  for (; !left_.empty(); left_.pop_front()) {
    const Action action = left_.front();
    if (!helper_) {
      helper_ = action == Action::notes        ? write_notes(job, outcome, now)
                : action == Action::containers ? remove_containers(job, now)
                : action == Action::epilog     ? run_epilog(job, outcome, now)
                                               : clear_scratch(job, now);
    }
    if (!helper_) {
      continue;
    }
    helper_->advance(now);
    if (!helper_->over()) {
      return helper_->deadline();
    }
    if (const auto& failure = helper_->failure(); !failure.empty()) {
      log::warning("job {}: {}", job.assignment().record.run.task, failure);
      epilog_failure_ = action == Action::epilog ? failure : epilog_failure_;
    }
    helper_.reset();
  }
  return std::nullopt;
}

}  // namespace allot::worker
