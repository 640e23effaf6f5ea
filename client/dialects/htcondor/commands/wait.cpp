#include <algorithm>
#include <set>

#include "client/dialects/htcondor/commands/entries.h"
#include "client/dialects/htcondor/commands/restriction.h"
#include "client/dialects/htcondor/request/event_log.h"
#include "client/library/jobs.h"
#include "client/output/console.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::htcondor {
namespace {

// The log says which jobs to wait for, and the cluster when they are done. The log alone would not do: it has an end
// for every attempt, and none for a job that was cancelled while it waited, unless by its owner's condor_rm.
class Wait : public CondorCommand {
  Usage usage() override {
    const auto seconds = [](const std::string& text) { return parse_duration(parse_number(text) ? text + "s" : text); };
    return {.operands = "LOG [CLUSTER[.PROCESS]]",
            .syntax = condor_syntax,
            .options = {honoured("-wait", "SECONDS", "Give up after this long", store(timeout_, seconds)),
                        honoured("-num", "N", "Wait for only this many jobs", store_count(enough_, 1)),
                        honoured("-echo -status", "", "Print the events as they come", assign(echoes_, true)),
                        warned("-debug", "", "there is nothing more to print")}};
  }

  Result<int> run(const CommandLine& line) override {
    if (line.operands.empty() || line.operands.size() > 2) {
      return bad_usage("name one log, and perhaps a job");
    }
    restrictions_ = TRY(try_transformed(std::span{line.operands}.subspan(1), Restriction::parse));
    const Time start = wall_clock();
    if (!timeout_) {
      client_.persist();
    }
    while (true) {
      TRY(read_log(line.operands.front()));
      if (logged_.empty()) {
        return fail("{} has no event of {}", line.operands.front(), restrictions_.empty() ? "any job" : "that job");
      }
      std::uint64_t unfinished = 0;
      const std::vector<JobRef> active = TRY(active_jobs(unfinished));
      if (enough_ ? logged_.size() - unfinished >= *enough_ : unfinished == 0) {
        TRY(echoes_ ? read_log(line.operands.front()) : Result<>{});
        print_line("{}", enough_ ? "Specified number of jobs done." : "All jobs done.");
        return 0;
      }
      if (active.empty()) {
        return fail("{} has only {}", line.operands.front(), counted(logged_.size(), "job"));
      }
      std::optional<Duration> left = timeout_ ? std::optional{start + *timeout_ - wall_clock()} : std::nullopt;
      if (left && *left <= Duration{}) {
        print_line("Time expired.");
        return 1;
      }
      if (constexpr Duration interval = std::chrono::milliseconds{500}; enough_ || echoes_) {
        left = std::min(left.value_or(interval), interval);
      }
      TRY(client_.call(api::Await{.jobs = active, .timeout = left}));
    }
  }

  Result<> read_log(const std::string& path) {
    constexpr std::size_t largest_log = 1U << 30U;
    const std::string text = TRY(read_file(path, largest_log));
    const std::size_t end = text.rfind('\n') + 1;
    const std::size_t start = std::min(std::exchange(read_, end), end);
    for (const std::string_view line : lines_of(std::string_view{text}.substr(start, end - start))) {
      const std::optional<LoggedJob> job = job_of_event(line);
      if (job && std::ranges::all_of(restrictions_, [&](const Restriction& only) {
            return only.cluster == job->cluster && only.process.value_or(job->process) == job->process;
          })) {
        logged_.insert(*job);
      }
      if (echoes_) {
        print_line("{}", printable(trim(line)));
      }
    }
    flush_output();
    return {};
  }

  // With a log, since an old file's ids may be another pool's.
  Result<std::vector<JobRef>> active_jobs(std::uint64_t& count) {
    std::vector<JobRef> active;
    TRY(for_each_row(client_, {.from = logged_.begin()->cluster}, Rows::folded, [&](TaskRow row) {
      if (is_final(row.state()) || !row.request().labels.contains("+UserLog")) {
        return;
      }
      TaskSet tasks;
      for_each_task(row, [&](const TaskRow& task) {
        if (logged_.contains({row.job().batch, task.task() - row.job().batch})) {
          tasks.insert(task.task());
        }
      });
      count += tasks.task_count();
      if (row.tasks = tasks; !tasks.empty()) {
        active.push_back(row.ref());
      }
    }));
    return active;
  }

  Client client_;
  std::optional<Duration> timeout_;
  std::optional<std::uint32_t> enough_;
  bool echoes_ = false;
  std::vector<Restriction> restrictions_;
  std::set<LoggedJob> logged_;
  std::size_t read_ = 0;
};

}  // namespace

CommandEntry wait_entry() { return command<Wait>("condor_wait", "Wait for the jobs of an event log"); }

}  // namespace allot::htcondor
