#include "client/dialects/slurm/command.h"
#include "client/dialects/slurm/listings/fields.h"
#include "client/dialects/slurm/values.h"
#include "client/library/jobs.h"
#include "client/output/console.h"
#include "common/model/try.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot::slurm {
namespace {

class Sstat : public SlurmCommand {
  Usage usage() override {
    const Options own{
        honoured("-j --jobs", "JOB[.batch],...", "These jobs", push(jobs_)),
        honoured("-o --format --fields", "FIELD[%WIDTH],...", "These fields of sacct's", append(format_)),
        honoured("-e --helpformat", "", "List the fields", assign(lists_fields_, true)),
        honoured("--noconvert", "", "Print sizes in megabytes", assign(unit_, 'M')),
        always("-a --allsteps", "", "Every step; one line has the usage of them all"),
        warned("-v --verbose", "", "there is nothing more to say"),
        refused("-i --pidformat", "", "a job's processes are known only on its nodes"),
    };
    return {
        .operands = "[JOB,...]",
        .description = "A job has one line, for its batch step if it has a script, with the usage of all its steps.",
        .options = own + style_.options() + about(),
        .examples = {{"sstat -j 12 -o jobid,avecpu,maxrss"}}};
  }

  Result<int> execute(const CommandLine& line) override {
    const Headings headings = headings_of(sacct_fields());
    if (lists_fields_) {
      print_field_names(headings);
      return 0;
    }
    extend(jobs_, line.operands);
    const auto without_step = [](const std::string& item) { return parse_job_id(item.substr(0, item.find('.'))); };
    const std::vector<JobRef> named = TRY(try_transformed(split_list(join(jobs_, ",")), without_step));
    if (named.empty()) {
      return bad_usage("no job is named", "give one with -j");
    }
    const std::string format = format_.empty() ? "JobID,MaxRSS,MaxRSSNode,AveRSS,AveCPU,NTasks" : join(format_, ",");
    const Layout layout = TRY(Layout::table(format, headings, style_));

    Client client;
    const api::ClusterInfo cluster = TRY(client.call(api::DescribeCluster{}));
    SiteLicenses licenses;
    JobId last{};
    TRY(for_each_page(client, {.jobs = named}, [&](const api::JobPage& page) -> Result<> {
      TRY(check_all_known(page));
      TRY(licenses.read_for(client, page.jobs));
      for (const JobView& job : page.jobs) {
        print_text(style_.header && last == JobId{} ? layout.header() : "");
        if (std::exchange(last, job.job.id) != job.job.id && job.tally.running == 0) {
          warn(fmt::format("job {} is not running; `sacct` lists it", job.job.id));
        }
        for_each_row(job, Rows::folded, [&](const TaskRow& task) {
          AccountingRow row{{task, &cluster, &licenses, false, unit_}, true};
          row.is_batch_step = row.has_batch_step();
          row.count(task);
          print_text(row.state() == State::running ? layout.line(sacct_fields(), row) : "");
        });
      }
      return {};
    }));
    return 0;
  }

  Words jobs_;
  Words format_;
  TableStyle style_;
  char unit_ = 0;
  bool lists_fields_ = false;
};

}  // namespace

CommandEntry sstat_command() { return command<Sstat>("sstat", "List what running jobs have used so far"); }

}  // namespace allot::slurm
