#include <algorithm>
#include <array>
#include <csignal>
#include <map>

#include "client/dialects/gridengine/commands.h"
#include "client/dialects/gridengine/job_lists.h"
#include "client/dialects/gridengine/listings/rows.h"
#include "client/library/attempts.h"
#include "client/library/jobs.h"
#include "client/library/task_rows.h"
#include "client/output/console.h"
#include "client/output/table.h"
#include "common/model/try.h"
#include "common/system/host.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::gridengine {
namespace {

std::string or_none(const std::string& text) { return text.empty() ? "NONE" : text; }

// What the accounts can be filtered and summed by.
struct Heading {
  std::string_view options;
  std::string_view help;
  std::string_view title;
  std::string_view field;
  std::string (*value)(const TaskRow& row);
};

constexpr auto headings = std::to_array<Heading>({
    {"-q", "By queue, or only this one", "CLUSTER QUEUE", "qname", [](const TaskRow& row) { return row.queue(); }},
    {"-h", "By first node, or only this one", "HOST", "hostname",
     [](const TaskRow& row) { return row.nodes().front(); }},
    {"-o -u", "By owner, or only this one", "OWNER", "owner", [](const TaskRow& row) { return row.job().owner.name; }},
    {"-P", "By project, or only this one", "PROJECT", "project",
     [](const TaskRow& row) { return or_none(row.account()); }},
    {"-A", "By account, or only this one", "ACCOUNT", "account",
     [](const TaskRow& row) { return label_of(row.request(), "gridengine.account", "sge"); }},
    {"-pe", "By parallel environment, or only this one", "PE", "granted_pe",
     [](const TaskRow& row) { return or_none(parallel_environment(row.request())); }},
    {"-slots", "By number of slots, or only this one", "SLOTS", "slots",
     [](const TaskRow& row) { return std::to_string(row.resources().cpus.value); }},
});

// Grid Engine kills with SIGKILL at once, and scripts look for the status of that.
std::pair<std::string, int> failure_and_status(const Outcome& outcome) {
  constexpr int killed = 128 + SIGKILL;
  switch (outcome.ending) {
    case Ending::exited:
      return {"0", outcome.shell_status()};
    case Ending::time_limit:
    case Ending::out_of_memory:
      return {"37  : qmaster enforced h_rt, h_cpu, or h_vmem limit", killed};
    case Ending::signalled:
      return {"100 : assumedly after job", outcome.shell_status()};
    case Ending::launch_failed:
    case Ending::node_fault:
      return {"1   : " + outcome.reason(), outcome.shell_status()};
    case Ending::cancelled:
    case Ending::dependency:
    case Ending::requeued:
    case Ending::node_lost:
    case Ending::maintenance:
    case Ending::preempted:
      break;
  }
  return {"100 : " + outcome.reason(), killed};
}

void print_record(const TaskRow& row) {
  const auto [failure, status] = failure_and_status(*row.view->outcome);
  posix_batch::Fields fields;
  for (const Heading& heading : headings) {
    fields.emplace_back(heading.field, heading.value(row));
  }
  fields.insert(fields.end(), {
                                  {"jobname", row.request().name},
                                  {"jobnumber", fmt::format("{}", row.job().id)},
                                  {"taskid", row.index() ? std::to_string(*row.index()) : "undefined"},
                                  {"priority", std::to_string(row.request().priority)},
                                  {"qsub_time", posix_batch::date_text(row.job().submitted)},
                                  {"start_time", posix_batch::date_text(*row.started())},
                                  {"end_time", posix_batch::date_text(*row.view->ended)},
                                  {"failed", failure},
                                  {"exit_status", std::to_string(status)},
                                  {"ru_wallclock", fmt::format("{}s", whole_seconds(row.elapsed({})))},
                                  {"ru_maxrss", fmt::format("{}.000MB", row.used().peak_memory.value)},
                                  {"cpu", fmt::format("{:.3f}s", in_seconds(row.used().cpu_time))},
                                  {"maxvmem", fmt::format("{}.000MB", row.used().peak_memory.value)},
                              });
  print_line("{:=<62}", "");
  for (const auto& [name, value] : fields) {
    print_line("{:<12} {}", name, printable(value));
  }
}

struct Sums {
  Duration wallclock{};
  Duration cpu{};
  double gigabyte_seconds = 0;
};

class Qacct : public Command {
  Usage usage() override {
    const auto days = [](const std::string& text) -> Result<Time> {
      return wall_clock() - std::chrono::days{TRY(parse_integer(text, 0, 20'000))};
    };
    Options options{
        honoured("-j", "[JOB]", "A record for each attempt of this job, by id, name or pattern, or of all",
                 store(job_)),
        honoured("-t", "TASKS", "With -j, only these tasks", store(tasks_, parse_task_range)),
        honoured("-b", "TIME", "Only those that started since", store(begin_, posix_batch::parse_date_time_now)),
        honoured("-e", "TIME", "Only those that started until", store(end_, posix_batch::parse_date_time_now)),
        honoured("-d", "DAYS", "Only those that started in the last days", store(begin_, days)),
        honoured("-E", "", "Go by when they ended", assign(by_end_, true)),
    };
    for (const Heading& heading : headings) {
      options.push_back(honoured(heading.options, "[NAME]", heading.help,
                                 [this, &heading](const Given& given) { return store(chosen_[&heading])(given); }));
    }
    options.insert(options.end(),
                   {warned("-m", "", "a job has one record, whatever its nodes"),
                    refused("-g -D -ar", "[NAME]", "use -o or -P"), refused("-l", "NAME=VALUE,...", "use -q or -h"),
                    refused("-f", "FILE", "the accounts are in the master's store")});
    return {.description = "Without -j it sums up. MEMORY is each task's peak in GB times its cpu seconds.",
            .syntax = word_syntax,
            .options = std::move(options),
            .examples = {{"qacct -j 12"}, {"qacct -o -d 30"}}};
  }

  Result<int> run(const CommandLine& /*line*/) override {
    if (tasks_ && !job_) {
      return bad_usage("-t needs -j");
    }
    TRY(choose_queue());
    const bool by_id = job_ && is_job_id(*job_);
    api::ListJobs query;
    if (by_id) {
      query.jobs.push_back(TRY(parse_job_id(*job_)));
    } else {
      query.finished_since = begin_.value_or(Time{});
    }
    bool found = false;
    const auto take = [&](const TaskRow& row) {
      if (wants(row)) {
        found = true;
        job_ ? print_record(row) : add_to_sums(row);
      }
    };
    EarlierAttempts earlier{client_};
    TRY(for_each_page(client_, query, [&](const api::JobPage& page) -> Result<> {
      for (const TaskRow& row : rows_of(page.jobs, Rows::folded)) {
        // Scripts take a record to mean that the task is over.
        if (!job_ || (is_final(row.state()) && (by_id || job_->empty() || glob_matches(*job_, row.request().name)))) {
          TRY(earlier.for_each(row, take));
          take(row);
        }
      }
      return {};
    }));
    if (!job_) {
      print_sums();
    } else if (!found && !job_->empty()) {
      tell(fmt::format("error: job {} {} not found", by_id ? "id" : "name", *job_));
      return 1;
    }
    return 0;
  }

  // "-q all.q@n1" is also "-h n1".
  Result<> choose_queue() {
    if (const auto queue = chosen_.find(&headings.at(0)); queue != chosen_.end() && !queue->second.empty()) {
      const Words parts = split(TRY(queues_filter(client_, {queue->second})).front(), '@');
      queue->second = parts.front();
      if (parts.size() > 1) {
        chosen_[&headings.at(1)] = parts.back();
      }
    }
    return {};
  }

  // Only what has run is in the accounts.
  [[nodiscard]] bool wants(const TaskRow& row) const {
    if (!row.view->run || !row.view->outcome || !row.view->ended) {
      return false;
    }
    const Time time = by_end_ ? *row.view->ended : *row.started();
    return time >= begin_.value_or(time) && time <= end_.value_or(time) &&
           (!tasks_ || (row.index() && tasks_->indices.position_of(*row.index()))) &&
           std::ranges::all_of(chosen_, [&](const auto& choice) {
             return choice.second.empty() || glob_matches(choice.second, choice.first->value(row));
           });
  }

  void add_to_sums(const TaskRow& row) {
    Sums& sums = sums_[transformed(chosen_, [&](const auto& choice) { return printable(choice.first->value(row)); })];
    sums.wallclock += row.elapsed({});
    sums.cpu += row.used().cpu_time;
    sums.gigabyte_seconds += static_cast<double>(row.used().peak_memory.value) / 1024 * in_seconds(row.used().cpu_time);
  }

  // All cpu time counts as the user's, and input and output are not measured.
  void print_sums() {
    if (chosen_.empty()) {
      print_line("Total System Usage");
      sums_.try_emplace({});
    }
    std::vector<std::size_t> widths;
    std::string header;
    for (const auto& [heading, wanted] : chosen_) {
      std::size_t width = heading->title.size();
      for (const auto& [key, sums] : sums_) {
        width = std::max(width, display_width(key.at(widths.size())));
      }
      header += padded(heading->title, widths.emplace_back(width + 1));
    }
    header +=
        "    WALLCLOCK         UTIME         STIME           CPU             MEMORY                 IO                "
        "IOW";
    print_line("{}\n{}", header, std::string(header.size(), '='));
    for (const auto& [key, sums] : sums_) {
      for (std::size_t at = 0; at < key.size(); ++at) {
        print_text(padded(key[at], widths[at]));
      }
      print_line("{0:>13} {1:>13.3f} {3:>13.3f} {1:>13.3f} {2:>18.3f} {3:>18.3f} {3:>18.3f}",
                 whole_seconds(sums.wallclock), in_seconds(sums.cpu), sums.gigabyte_seconds, 0.0);
    }
  }

  Client client_;
  std::optional<std::string> job_;
  std::optional<Array> tasks_;
  std::optional<Time> begin_;
  std::optional<Time> end_;
  bool by_end_ = false;
  std::map<const Heading*, std::string> chosen_;  // in the order of `headings`
  std::map<Words, Sums> sums_;
};

}  // namespace

CommandEntry qacct_command() { return command<Qacct>("qacct", "Report on finished jobs"); }

}  // namespace allot::gridengine
