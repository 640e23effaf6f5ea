#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <csignal>

#include "client/dialects/slurm/command.h"
#include "client/dialects/slurm/values.h"
#include "client/library/jobs.h"
#include "client/library/stream.h"
#include "client/output/console.h"
#include "client/steps/foreground.h"
#include "client/steps/step.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/host_list.h"
#include "common/text/strings.h"

namespace allot::slurm {
namespace {

class Sbcast : public SlurmCommand {
  Usage usage() override {
    return {.operands = "SOURCE DEST",
            .description = "The file appears on each node whole or not at all. A DEST that ends in / is a folder.",
            .options =
                Options{honoured("-f --force", "", "Replace DEST if it exists", assign(place_.replace, true)),
                        honoured("-p --preserve", "", "Keep its time, as well as its mode", assign(preserves_, true)),
                        honoured("-j --jobid", "JOB", "To this job's nodes (default: the enclosing job)", store(job_)),
                        honoured("-w --nodelist", "NODES", "Only to these of them", store(nodes_, expand_hosts)),
                        honoured("-v --verbose", "", "Name each node as it is done", assign(verbose_, true)),
                        warned("-C --compress", "[LIBRARY]", "nothing is compressed"),
                        warned("-F --fanout --treewidth", "N", "the nodes get it one after another"),
                        warned("-s --size", "SIZE", "it is sent as a stream"),
                        warned("-t --timeout", "SECONDS", "it waits for as long as a node answers"),
                        refused("--send-libs --exclude", "[WHAT]", "send each library by itself"),
                        refused("-Z --no-allocation", "", "it runs only for a job")} +
                about(),
            .examples = {{"sbcast data.bin /tmp/data.bin"}}};
  }

  Result<int> execute(const CommandLine& line) override {
    if (line.operands.size() != 2) {
      return bad_usage("name a source and a destination");
    }
    const std::string& source = line.operands.front();
    const Fd file = TRY(open_file(source, O_RDONLY | O_NONBLOCK));
    struct stat status{};
    if (::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
      return fail("{} is not a file", in_quotes(source));
    }
    place_.path = path_from(TRY(current_directory()), line.operands.back());
    place_.path += place_.path.ends_with('/') ? base_name(source) : "";
    place_.size = static_cast<std::uint64_t>(status.st_size);
    place_.mode = status.st_mode;
    place_.modified = preserves_ ? std::optional{modification_time(status)} : std::nullopt;

    const Run run = TRY(running_job());
    std::ignore = std::signal(SIGPIPE, SIG_IGN);
    for (const std::string& node : nodes_.empty() ? run.node_names() : nodes_) {
      TRY(within(node, place_on(run.id.task, node, file)));
      if (verbose_) {
        complain(fmt::format("{} has it", node));
      }
    }
    return 0;
  }

  Result<Run> running_job() {
    std::optional<JobId> task = enclosing_task();
    if (job_) {
      const std::vector<JobView> jobs =
          TRY(find_jobs(client_, TRY(parse_job_ids(Words{job_->substr(0, job_->find('.'))}))));
      const std::vector<TaskRow> rows = rows_of(jobs, Rows::folded);
      const auto running = std::ranges::find(rows, State::running, &TaskRow::state);
      if (running == rows.end()) {
        return fail("job {} is not running", *job_);
      }
      task = running->task();
    }
    if (!task) {
      return bad_usage("it is not inside a job", "name one with --jobid");
    }
    const std::optional<Run> run = TRY(find_task(client_, *task)).view.run;
    return run ? Result<Run>{*run} : fail("job {} is not running", *task);
  }

  Result<> place_on(JobId task, const std::string& node, const Fd& file) {
    StreamProcess stream =
        TRY(StreamProcess::start(client_.directory(), {.task = task, .node = node, .service = {place_}}));
    // If the node refuses, finish() says why.
    for (off_t sent = 0;
         std::cmp_less(sent, place_.size) &&
         ::sendfile(stream.fd(), file.get(), &sent, place_.size - static_cast<std::uint64_t>(sent)) > 0;) {
    }
    ::shutdown(stream.fd(), SHUT_WR);
    const std::string answer = read_all(stream.fd(), "the answer").value_or("");
    TRY(stream.finish());
    return answer == "\n" ? Result<>{} : fail("{}", printable(trim(answer)));
  }

  Client client_;
  api::PlaceFile place_;
  std::optional<std::string> job_;
  Words nodes_;
  bool preserves_ = false;
  bool verbose_ = false;
};

}  // namespace

CommandEntry sbcast_command() { return command<Sbcast>("sbcast", "Copy a file to each node of a job"); }

}  // namespace allot::slurm
