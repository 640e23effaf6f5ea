#include <algorithm>
#include <utility>

#include "client/dialects/slurm/command.h"
#include "client/dialects/slurm/output/job_row.h"
#include "client/dialects/slurm/output/text.h"
#include "client/dialects/slurm/values.h"
#include "client/library/attempts.h"
#include "client/library/jobs.h"
#include "client/output/console.h"
#include "common/model/try.h"
#include "common/text/strings.h"

namespace allot::slurm {
namespace {

std::string percentage(std::int64_t part, std::int64_t whole) {
  return fmt::format("{:.2f}%", whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole));
}

// "1.50 GB"
std::string rounded_size(Megabytes size) {
  constexpr std::string_view units = "MGT";
  auto amount = static_cast<double>(size.value);
  std::size_t power = 0;
  for (; amount >= 1024 && power + 1 < units.size(); ++power) {
    amount /= 1024;
  }
  return fmt::format("{:.2f} {}B", amount, units[power]);
}

void print_efficiency(const JobRow& row, const AttemptTotals& used) {
  print_line("Job ID: {}", row.raw_id());
  if (row.index()) {
    print_line("Array Job ID: {}", row.job_id());
  }
  print_line("Cluster: {}", printable(row.cluster->name));
  print_line("User/Group: {}/{}", printable(row.job().owner.name), printable(row.group()));
  print_line("State: {}{}", row.job_state().name,
             is_final(row.state()) ? fmt::format(" (exit code {})", split(row.exit_code(), ':').front()) : "");
  const Resources held = row.resources();
  if (held.cpus.value == 1) {
    print_line("Cores: 1");
  } else {
    print_line("Nodes: {}\nCores per node: {}", row.node_count(), held.cpus.value / std::max(1U, row.node_count()));
  }
  if (used.count == 0) {
    print_line("It has not run, so it has used nothing.");
    return;
  }
  if (used.count > 1 || !row.started()) {
    print_line("Attempts: {}", used.count);
  }
  print_line("CPU Utilized: {}", full_span(used.cpu_time));
  print_line("CPU Efficiency: {} of {} core-walltime", percentage(used.cpu_time.count(), used.core_time.count()),
             full_span(used.core_time));
  print_line("Job Wall-clock time: {}", full_span(used.run_time));
  print_line("Memory Utilized: {}", rounded_size(used.peak_memory));
  print_line("Memory Efficiency: {} of {}", percentage(used.peak_memory.value, held.memory.value),
             rounded_size(held.memory));
}

class Seff : public SlurmCommand {
  Usage usage() override {
    return {.operands = "JOB...",
            .description =
                "An array gets a report for each task, which sums up its attempts. Of a running job it tells the usage "
                "so far.",
            .options = about(),
            .examples = {{"seff 12"}}};
  }

  Result<int> execute(const CommandLine& line) override {
    Client client;
    const std::vector<JobRef> named = TRY(parse_job_ids(line.operands));
    if (named.empty()) {
      return bad_usage("no job is named", "`sacct` lists them");
    }
    const api::ClusterInfo cluster = TRY(client.call(api::DescribeCluster{}));
    EarlierAttempts earlier{client};
    std::string_view gap;
    TRY(for_each_page(client, {.jobs = named}, [&](const api::JobPage& page) -> Result<> {
      TRY(check_all_known(page));
      for (const TaskRow& task : rows_of(page.jobs, Rows::folded)) {
        const AttemptTotals used = TRY(earlier.totals_with(task, cluster.now));
        print_text(std::exchange(gap, "\n"));
        print_efficiency({task, &cluster}, used);
      }
      return {};
    }));
    return 0;
  }
};

}  // namespace

CommandEntry seff_command() { return command<Seff>("seff", "Compare what a job used with what it held"); }

}  // namespace allot::slurm
