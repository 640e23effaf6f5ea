// The table of qsub's options.

#include "client/dialects/gridengine/job_lists.h"
#include "client/dialects/gridengine/submit/request.h"
#include "client/dialects/posix_batch.h"
#include "common/model/try.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::gridengine {
namespace {

Result<bool> parse_join(std::string_view text) { return text == "oe" || text == "eo" ? true : parse_boolean(text); }

// Only v and p keep the job from being submitted. An impossible job is refused whatever the level.
Result<bool> parse_verification(std::string_view level) {
  if (level.size() != 1 || !std::string_view{"ewnvp"}.contains(level)) {
    return fail("{} is none of e, w, n, v and p", in_quotes(level));
  }
  return level == "v" || level == "p";
}

// "[[HOST]:]PATH", of which Grid Engine also takes a list.
Result<std::string> parse_path(std::string_view text) {
  if (const std::size_t comma = text.find(','); comma != std::string_view::npos && text.contains(':')) {
    return fail("a path for each host is not supported; name one for all");
  }
  return posix_batch::without_host(text);
}

// Blanks separate these too. Taken for one name, "1 2" would match no job, and nothing would be waited for.
Handler append_jobs(Words& target) {
  return effect([&target](const Given& given) { extend(target, words(given.value(), ", \t\n")); });
}

}  // namespace

Options Request::options() {
  return section("Resources", resource_options()) + section("When it runs", ordering_options()) +
         section("How it runs", process_options()) + section("Other options", other_options());
}

Handler Request::unless_soft(const char* label, Handler hard) {
  return [this, label, hard = std::move(hard)](const Given& given) -> Result<> {
    if (soft_line_ != given.origin) {
      return hard(given);
    }
    remarks_.warnings.push_back(given.place() + " has no effect after -soft: wishes do not affect the choice of nodes");
    std::string& wishes = remarks_.labels[label];
    wishes += (wishes.empty() ? "" : ",") + given.value();
    return {};
  };
}

Result<> Request::set_array(const Given& given) {
  job_.array = TRY(parse_task_range(given.value()));
  // Indices forget the step of a range that holds one task, but a script that works in blocks needs it.
  const Words numbers = words(given.value().substr(0, given.value().find('%')), "-:");
  task_step_ = numbers.size() == 3 && !given.value().contains(',') ? TRY(parse_count(numbers.back())) : 1;
  return {};
}

Options Request::resource_options() {
  const Handler set_entry = [this](const Given& given) -> Result<> {
    if (given.value() != "l_hard") {
      return fail("only the list l_hard is supported, and not {}", in_quotes(given.value()));
    }
    const std::string& value = given.values.at(2);
    const std::string item = given.values.at(1) + (value.empty() ? "" : "=" + value);
    return requests_.add_resources({.name = given.name, .values = {item}, .origin = given.origin}, remarks_);
  };
  return {
      honoured("-l", "NAME[=VALUE],...", "Ask for resources: h_rt, h_vmem, gpu, a node's feature and others",
               unless_soft("gridengine.soft",
                           [this](const Given& given) { return requests_.add_resources(given, remarks_); })),
      honoured("-adds -mods", "l_hard NAME VALUE", "As -l NAME=VALUE", set_entry),
      honoured("-pe", "ENVIRONMENT SLOTS", "Ask for this many cpus: on one node for smp and its like, else on any",
               [this](const Given& given) { return requests_.set_parallel_environment(given); }),
      honoured("-par", "RULE", "Put this many of them on each node; all on one with $pe_slots, or on any with $fill_up",
               call(requests_, &HardRequests::set_allocation_rule)),
      honoured(
          "-q", "QUEUE[@HOST],...", "Submit to any of these queues",
          unless_soft("gridengine.soft_queues", [this](const Given& given) { return requests_.add_queues(given); })),
      honoured("-soft", "", "The -l and -q that follow on this line are wishes, which draw a warning",
               effect([this](const Given& given) { soft_line_ = given.origin; })),
      honoured("-hard", "", "They are requirements again", assign(soft_line_, std::nullopt)),
      honoured("-P", "PROJECT", "Charge this project of the share tree", store(job_.account)),
      labelled("-A", "ACCOUNT", "A name for the accounts", "gridengine.account"),
      labelled("-R", "y|n", "Reservation; the first job that waits always has one", "gridengine.reserve"),
      warned("-binding", "[INSTANCE] STRATEGY", "a job is bound to the cpus that it is given"),
      unheeded("-jc", "CLASS", "there are no job classes; ask for resources with -l", "gridengine.class"),
      warned("-masterq", "QUEUE", "the first node is chosen like the others"),
      refused("-masterl", "REQUEST", "use `allot submit --and` for a first node that differs"),
      honoured("-ar", "ID", "Only within this booking, by its id or name", store(booking_)),
  };
}

Options Request::ordering_options() {
  return {
      honoured("-t", "FIRST[-LAST[:STEP]]", "Make an array, whose tasks read SGE_TASK_ID",
               [this](const Given& given) { return set_array(given); }),
      honoured("-tc", "N", "Run at most this many of its tasks at once", store_count(task_limit_)),
      honoured("-hold_jid", "JOB,...", "Wait for these jobs to end, by id, name or pattern", append_jobs(after_jobs_)),
      honoured("-hold_jid_ad", "JOB,...", "Each task waits for the same task of these arrays to succeed",
               append_jobs(after_tasks_)),
      honoured("-a", "[[CC]YY]MMDDhhmm[.SS]", "Start no sooner", store(job_.begin, posix_batch::parse_date_time_now)),
      honoured("-h", "", "Submit it held", assign(job_.hold, true)),
      honoured("-p", "PRIORITY", "Order it among your own jobs", store(job_.priority, posix_batch::parse_priority)),
      honoured("-r", "y|n", "Whether it may run again after a node is lost", store(job_.requeue, parse_boolean)),
      honoured("-now", "y|n", "Start at once, or not at all", store(now, parse_boolean)),
      warned("-js -ot", "N", "use -p to order your own jobs"),
      warned("-dl", "TIME", "deadlines do not order the queue"),
  };
}

Options Request::process_options() {
  return {
      honoured("-N", "NAME", "Name the job (default: the script's name)", store(job_.name)),
      honoured("-cwd", "", "Start in this directory (default: your home)", assign(directory_, ".")),
      honoured("-wd", "DIR", "Start in that directory", store(directory_)),
      honoured("-o", "PATH", "The file or directory for standard output", store(output_, parse_path)),
      honoured("-e", "PATH", "The file or directory for standard error", store(error_, parse_path)),
      honoured("-i", "PATH", "The file for standard input", store(input_, parse_path)),
      honoured("-j", "y|n", "Join standard error to standard output", store(join_, parse_join)),
      honoured("-S", "SHELL", "Run the script with this shell", store(job_.launch.shell, parse_path)),
      honoured("-b", "y|n", "The operands are a command, not a script", store(binary_, parse_boolean)),
      honoured("-shell", "y|n", "Whether a shell reads that command", store(through_shell_, parse_boolean)),
      honoured("-V", "", "Pass on the whole environment", assign(inherit_, true)),
      honoured("-v", "NAME[=VALUE],...", "Pass on these variables", posix_batch::append_items(exports_)),
      honoured("-notify", "", "Send SIGUSR2 just before the time limit", assign(notify_, true)),
      warned("-c -ckpt", "WHEN", "jobs are not checkpointed"),
      warned("-he", "y|n", "a job that fails is never left in an error state"),
      refused("-pty -display", "VALUE", "use qrsh for a terminal"),
      refused("-jsv", "URL", "there are no submission verifiers"),
  };
}

Options Request::other_options() {
  return {
      honoured("-m", "EVENTS", "Mail when it aborts or is requeued (a), begins (b) or ends (e), or never (n)",
               [this](const Given& given) {
                 job_.mail.on_requeue = lower(given.value()).contains('a');
                 return posix_batch::set_mail_events(job_.mail, given.value(), "s");
               }),
      honoured("-M", "ADDRESS", "Mail to this address", store(job_.mail.address)),
      labelled("-ac -sc", "NAME=VALUE,...", "The job's context", "gridengine.context"),
      warned("-dc", "NAME,...", "a new job's context is what its last -ac or -sc says"),
      honoured("-terse", "", "Print only the job's id", assign(terse, true)),
      honoured("-sync", "y|n", "Wait for the job, and exit with its code", store(sync, parse_boolean)),
      honoured("-w", "e|w|n|v|p", "With v or p, only ask whether the job could run", store(verify, parse_verification)),
      honoured("-verify", "", "The same as -w v", assign(verify, true)),
      // sources_of() and apply() have acted on these already.
      always("-clear", "", "Forget all options before this one"),
      always("-C", "PREFIX", "What directives begin with (default: #$)"),
      always("-@", "FILE", "Read options from this file"),
  };
}

}  // namespace allot::gridengine
