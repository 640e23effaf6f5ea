#include "client/commands/jobs/wait.h"

#include <chrono>

#include "client/commands/entries.h"
#include "client/commands/jobs/describe.h"
#include "client/library/jobs.h"
#include "client/options/job_refs.h"
#include "client/output/console.h"
#include "client/output/table.h"
#include "common/model/try.h"

namespace allot {
namespace {

constexpr std::chrono::milliseconds redraw_interval{200};
constexpr std::size_t bar_width = 30;

void draw_bar(const Tally& tally) {
  const std::size_t total = std::size_t{tally.active()} + tally.finished();
  const std::size_t filled = bar_width * tally.finished() / total;
  std::string bar;
  for (std::size_t at = 0; at < bar_width; ++at) {
    bar += at < filled ? "█" : "░";
  }
  const std::size_t width = terminal_width(stderr);
  const std::string line = fmt::format("{} {}/{}  {}", bar, tally.finished(), total, describe(tally));
  // A line that wrapped could not be drawn over.
  std::fputs(fmt::format("\r{}\x1b[K", clipped(line, width == 0 ? line.size() : width - 1)).c_str(), stderr);
}

// False if there is only one task, and so no progress to show.
Result<bool> show_progress(Client& client, const std::vector<JobRef>& jobs) {
  for (bool drawn = false;; drawn = true) {
    const Tally tally = TRY(tally_of(client, jobs));
    if (!drawn && tally.active() + tally.finished() < 2) {
      return false;
    }
    draw_bar(tally);
    if (tally.active() == 0) {
      std::fputs("\n", stderr);
      return true;
    }
    TRY(client.call(api::Await{.jobs = jobs, .timeout = redraw_interval}));
  }
}

Result<> tell_what_failed(Client& client, const std::vector<JobRef>& jobs) {
  const Tally tally = TRY(tally_of(client, jobs));
  if (tally.finished() > 1) {
    complain("not all completed: " + describe(tally));
    return {};
  }
  const std::vector<JobView> views = TRY(find_jobs(client, jobs));
  for (const TaskRow& row : rows_of(views, Rows::folded)) {
    complain(fmt::format("job {} did not complete: {}", row.id(), row.reason()));
  }
  return {};
}

class WaitCommand : public Command {
  Usage usage() override {
    return {.operands = "JOB...",
            .description =
                "It exits with the job's code, or 128 plus its signal. For several jobs or an array it exits "
                "with 1 if any did not complete, and shows a progress bar on a terminal.",
            .examples = {{"allot wait 12 && echo done"}, {"allot wait 12_[1-10]", "Only some tasks of an array"}}};
  }

  Result<int> run(const CommandLine& line) override {
    Client client;
    return watch_jobs(client, TRY(required_job_refs(line.operands)));
  }
};

}  // namespace

Result<int> watch_jobs(Client& client, const std::vector<JobRef>& jobs) {
  client.persist();
  flush_output();
  const bool shown = is_terminal(stderr) && TRY(show_progress(client, jobs));
  const int status = TRY(wait_for_jobs(client, jobs));
  if (status != 0 && !shown) {
    TRY(tell_what_failed(client, jobs));
  }
  return status;
}

CommandEntry wait_command() { return command<WaitCommand>("wait", "Wait for jobs to finish"); }

}  // namespace allot
