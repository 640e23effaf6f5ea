#include "client/dialects/slurm/submit/progress.h"

#include "client/dialects/slurm/command.h"
#include "client/dialects/slurm/output/text.h"
#include "client/output/console.h"
#include "common/model/try.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::slurm {

void tell_options(const JobOptions& job, const Components& components, std::uint32_t verbosity) {
  if (verbosity == 0) {
    return;
  }
  for (const Given& given : verbosity > 1 ? components.front() : std::vector<Given>{}) {
    complain(fmt::format("debug: {} {}", given.place(), given.value()));
  }
  const auto tell = [](std::string_view name, const std::string& value) {
    if (!value.empty()) {
      complain(fmt::format("{:15} : {}", name, value));
    }
  };
  const Demand& demand = job.job.demand;
  const Totals totals = totals_of(demand);
  const Shape& shape = job.shape;
  tell("account", job.job.account);
  tell("cpus-per-task", shape.cpus_per_task ? std::to_string(*shape.cpus_per_task) : "");
  tell("gpus", totals.gpus ? format_gpus(totals.gpus) : "");
  tell("job-name", job.job.name);
  tell("mem", totals.memory ? size_text({totals.memory->value / totals.fewest_nodes}) : "");
  tell("nodes", shape.nodes ? std::to_string(totals.fewest_nodes) : "");
  tell("ntasks", shape.states_tasks() ? std::to_string(job.tasks_in_all.value_or(totals.tasks)) : "");
  tell("partition", join(demand.queues, ","));
  tell("time", demand.time_limit ? full_span(*demand.time_limit) : "");
  tell("verbose", std::to_string(verbosity));
}

Result<int> tell_forecast(Client& client, Translation translation) {
  const Cpus cpus = totals_of(translation.submission.jobs.front().demand).cpus;
  const Result<api::Submitted> checked = check_translation(client, &dialect(), std::move(translation));
  if (!checked) {
    tell(in_slurms_words(checked.error(), "allocation failure").line());
    return 1;
  }
  complain(fmt::format("Job {} to start at {} using {} processors in partition {}", checked->next_id,
                       stamp(checked->earliest_start), cpus.value, checked->queue));
  return 0;
}

void QueuedJob::cancel_on_interrupt() {
  interrupts_.emplace([this] {
    Client client;
    if (client.call(api::Control{.jobs = {{.id = id_}}})) {
      say(fmt::format("Job allocation {} has been revoked", id_));
    }
  });
}

void QueuedJob::begin_waiting() {
  if (!interrupts_) {
    cancel_on_interrupt();
  }
  has_waited_ = true;
  say(fmt::format("job {} queued and waiting for resources", id_));
}

void QueuedJob::end_waiting() {
  interrupts_.reset();
  if (has_waited_) {
    say(fmt::format("job {} has been allocated resources", id_));
  }
}

void QueuedJob::say(std::string_view line) const {
  if (!quiet_) {
    complain(line);
  }
}

}  // namespace allot::slurm
