#include "client/commands/entries.h"
#include "client/commands/jobs/describe.h"
#include "client/library/client.h"
#include "client/library/objects.h"
#include "client/options/job_refs.h"
#include "client/output/json_array.h"
#include "common/model/try.h"
#include "common/system/host.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {
namespace {

void print_start(std::string_view label, std::optional<Time> start, std::string_view remark = "") {
  if (start) {
    const Duration wait = std::max(*start - wall_clock(), Duration{});
    print_line("{}: {}, in {}{}", label, format_time(*start),
               format_duration_roughly(std::chrono::ceil<std::chrono::seconds>(wait)), remark);
  }
}

void print_explanation(const JobRef& job, const Explanation& why) {
  const std::string state = painted(name_of(why.state), colour_of(why.state));
  print_line("Job {} ({}): {}", job.text(), state, printable(why.summary));
  for (const std::string& detail : why.details) {
    print_line("  {}", printable(detail));
  }
  print_start("Likely start", why.likely_start);
  print_start("Expected start", why.expected_start, why.obstacle == Obstacle::begin_time ? "" : " at the latest");
  if (why.suggestion) {
    print_line("Sooner: {}", painted(printable(why.suggestion->text), Colour::green));
  }
}

class WhyCommand : public Command {
  Usage usage() override {
    return {.operands = "JOB...",
            .description =
                "It says what rules each node out, who is ahead, when the job should start, and the smallest "
                "change that would start it now; `allot edit` makes that change.",
            .options = {honoured("--json", "", "Print JSON", assign(json_, true))},
            .examples = {{"allot why 12"}}};
  }

  Result<int> run(const CommandLine& line) override {
    const std::vector<JobRef> jobs = TRY(required_job_refs(line.operands));
    Client client;
    const auto answers =
        TRY(try_transformed(jobs, [&](const JobRef& job) { return client.call(api::Explain{.job = job}); }));
    JsonArray array;
    for (std::size_t at = 0; at < jobs.size(); ++at) {
      if (json_) {
        array.add(why_shape()({jobs[at], answers[at]}));
      } else {
        print_text(at == 0 ? "" : "\n");
        print_explanation(jobs[at], answers[at]);
      }
    }
    if (json_) {
      array.finish();
    }
    return 0;
  }

  bool json_ = false;
};

}  // namespace

CommandEntry why_command() { return command<WhyCommand>("why", "Explain why a job waits, or why it ended"); }

}  // namespace allot
