#include "client/dialects/slurm/command.h"
#include "client/dialects/slurm/listings/fields.h"
#include "client/dialects/slurm/step_choice.h"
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
        honoured("-j --jobs", "JOB[.STEP],...", "These jobs or steps", push(jobs_)),
        honoured("-o --format --fields", "FIELD[%WIDTH],...", "These fields of sacct's", append(format_)),
        honoured("-e --helpformat", "", "List the fields", assign(lists_fields_, true)),
        honoured("--noconvert", "", "Print sizes in megabytes", assign(unit_, 'M')),
        always("-a --allsteps", "", "Every step that runs, as without it"),
        warned("-v --verbose", "", "there is nothing more to say"),
        refused("-i --pidformat", "", "a job's processes are known only on its nodes"),
    };
    return {.operands = "[JOB,...]",
            .description = "Each running step has a line. That of the batch step has the usage of the whole job.",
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
    StepChoice choice;
    choice.mean_single_tasks();
    TRY(choice.add(join(jobs_, ",")));
    if (choice.empty()) {
      return bad_usage("no job is named", "give one with -j");
    }
    const std::string format = format_.empty() ? "JobID,MaxRSS,MaxRSSNode,AveRSS,AveCPU,NTasks" : join(format_, ",");
    const Layout layout = TRY(Layout::table(format, headings, style_));

    Client client;
    const api::ClusterInfo cluster = TRY(client.call(api::DescribeCluster{}));
    StepPages steps{client};
    SiteLicenses licenses;
    JobId last{};
    TRY(for_each_page(client, {.jobs = choice.jobs()}, [&](const api::JobPage& page) -> Result<> {
      TRY(check_all_known(page));
      TRY(licenses.read_for(client, page.jobs));
      for (const JobView& job : page.jobs) {
        print_text(style_.header && last == JobId{} ? layout.header() : "");
        if (std::exchange(last, job.job.id) != job.job.id && job.tally.running == 0) {
          warn(fmt::format("job {} is not running; `sacct` lists it", job.job.id));
        }
        for (const TaskRow& task : rows_of({&job, 1}, Rows::folded)) {
          const auto print = [&](const TaskRow& part, const StepView* step) {
            AccountingRow row{{part, &cluster, &licenses, false, unit_, std::nullopt, step}, true};
            row.is_batch_step = step == nullptr && row.has_batch_step();
            row.count(part);
            const bool is_wanted = row.state() == State::running && choice.admits(task, row.step_id());
            print_text(is_wanted ? layout.line(sacct_fields(), row) : "");
          };
          print(task, nullptr);
          TRY(steps.for_each(task, [&](const TaskRow& part, const StepView& step) { print(part, &step); }));
        }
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
