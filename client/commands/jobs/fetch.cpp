#include <algorithm>

#include "client/commands/entries.h"
#include "client/library/jobs.h"
#include "client/library/sent_files.h"
#include "client/options/job_refs.h"
#include "client/output/console.h"
#include "common/model/transfer.h"
#include "common/model/try.h"
#include "common/system/files.h"

namespace allot {
namespace {

class FetchCommand : public Command {
  Usage usage() override {
    return {.operands = "JOB [PATTERN...]",
            .description =
                "A job's node keeps the results that it could not deliver. This brings them to the directory of "
                "submission, whatever their size. Patterns take the place of the job's own --fetch.",
            .options = {honoured("--into", "DIRECTORY", "Bring them here instead", store(into_))},
            .examples = {{"allot fetch 12"}, {"allot fetch 12_3 '*.log' --into /tmp"}}};
  }

  Result<int> run(const CommandLine& line) override {
    if (line.operands.empty()) {
      return bad_usage("name a job", "`allot status --all` lists them");
    }
    patterns_.assign(line.operands.begin() + 1, line.operands.end());
    for (const std::string& pattern : patterns_) {
      TRY(check_fetch_pattern(pattern));
    }
    into_ = into_.empty() ? into_ : path_from(TRY(current_directory()), into_);
    const std::vector<JobView> jobs = TRY(find_jobs(client_, TRY(required_job_refs({line.operands.data(), 1}))));
    std::vector<TaskRow> rows = rows_of(jobs, Rows::folded);
    // Of an array, the tasks whose reason sends its reader here.
    if (const auto names_this = [](const TaskRow& row) { return row.view->reason.contains("`allot fetch "); };
        rows.size() > 1) {
      std::erase_if(rows, std::not_fn(names_this));
    }
    if (rows.empty()) {
      return fail("no task of job {} has left results on its node", line.operands.front());
    }
    int status = 0;
    for (const TaskRow& row : rows) {
      if (const Result<> fetched = fetch(row); !fetched) {
        complain(fetched.error().within("job " + row.id()).line());
        status = 1;
      }
    }
    return status;
  }

  Result<> fetch(const TaskRow& row) {
    if (!row.request().launch.transfer) {
      return fail("it was submitted without --send or --fetch");
    }
    if (!is_final(row.state()) || !row.view->run) {
      return fail("it {}", is_final(row.state()) ? "never ran" : "has not ended");
    }
    return fetch_kept(client_, {.job = row.job(), .run = *row.view->run, .patterns = patterns_, .into = into_});
  }

  Client client_;
  Words patterns_;
  std::string into_;
};

}  // namespace

CommandEntry fetch_command() { return command<FetchCommand>("fetch", "Bring back results that a node has kept"); }

}  // namespace allot
