#include "worker/supervisor/chores.h"

#include <sys/stat.h>

#include "common/system/log.h"
#include "worker/host/remove_tree.h"

namespace allot::worker {
namespace {

constexpr Duration note_timeout = std::chrono::seconds{10};
constexpr Duration removal_timeout = std::chrono::hours{1};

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

std::optional<Errand> write_notes(Enclosure& job, const Outcome& outcome, Time now) {
  const auto notes = job.notes_at(moment_of(outcome), outcome);
  if (notes.empty()) {
    return std::nullopt;
  }
  const auto write = [&] {
    ::umask(job.assignment().order.payload.context.umask);
    return job.identity().assume() && (append_notes(notes), true);
  };
  return Errand::forked("cannot write its notes", write, note_timeout, now);
}

std::optional<Errand> run_epilog(const Enclosure& job, const Outcome& outcome, Time now) {
  const auto& hooks = job.assignment().hooks;
  if (hooks.epilog.empty()) {
    return std::nullopt;
  }
  auto variables = hook_variables(job);
  variables["ALLOT_EXIT_CODE"] = std::to_string(outcome.shell_status());
  return Errand::hook("the epilog", hooks.epilog, variables, hooks.timeout, now);
}

std::optional<Errand> clear_scratch(Enclosure& job, Time now) {
  if (job.give_up_tmp_directory()) {
    return std::nullopt;
  }
  const auto& path = job.tmp_directory();
  return Errand::forked("cannot remove all of " + path, [&] { return remove_tree(path); }, removal_timeout, now);
}

}  // namespace

Labels hook_variables(const Enclosure& job) {
  auto variables = job.variables();
  variables["ALLOT_USER"] = job.identity().account.name;
  variables["ALLOT_UID"] = fmt::format("{}", job.assignment().record.owner);
  // The owner can write there, so the hook's own temporary files must go elsewhere.
  variables["ALLOT_TMPDIR"] = variables.extract("TMPDIR").mapped();
  return variables;
}

std::optional<Time> Chores::advance(Enclosure& job, const Outcome& outcome, Time now) {
  for (; !left_.empty(); left_.pop_front()) {
    const Chore chore = left_.front();
    if (!errand_) {
      errand_ = chore == Chore::notes    ? write_notes(job, outcome, now)
                : chore == Chore::epilog ? run_epilog(job, outcome, now)
                                         : clear_scratch(job, now);
    }
    if (!errand_) {
      continue;
    }
    errand_->advance(now);
    if (!errand_->over()) {
      return errand_->deadline();
    }
    if (const auto& complaint = errand_->complaint(); !complaint.empty()) {
      log::warning("job {}: {}", job.assignment().record.run.task, complaint);
      epilog_complaint_ = chore == Chore::epilog ? complaint : epilog_complaint_;
    }
    errand_.reset();
  }
  return std::nullopt;
}

}  // namespace allot::worker
