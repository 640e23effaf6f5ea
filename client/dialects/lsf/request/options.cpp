#include <sys/resource.h>

#include "client/dialects/lsf/request/request.h"
#include "client/dialects/lsf/request/selection.h"
#include "client/dialects/lsf/request/values.h"
#include "common/model/try.h"
#include "common/system/host.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::lsf {
namespace {

constexpr std::uint32_t requeues_on_failure = 5;

Result<std::uint32_t> parse_task_range(const std::string& text) {
  const std::size_t comma = text.find(',');
  const auto least = TRY(parse_positive(text.substr(0, comma)));
  if (comma != std::string::npos && TRY(parse_count(text.substr(comma + 1))) < least) {
    return fail("the range {} ends before it starts", in_quotes(text));
  }
  return least;
}

Result<std::uint32_t> parse_retries(const std::string& codes) {
  const Words list = words(codes);
  if (list != Words{"all"} && list != Words{"all", "~0"}) {
    return fail({.cause = fmt::format("a job cannot be requeued for the codes {} only", in_quotes(codes)),
                 .remedy = "write -Q 'all ~0'"});
  }
  return requeues_on_failure;
}

Options foreign_options() {
  return {
      warned("-a", "ESUB", "there are no esub programs"),
      warned("-app", "PROFILE", "there are no application profiles; ask for resources directly"),
      warned("-ar", "", "a job keeps its size"),
      warned("-rnc", "COMMAND", "a job keeps its size"),
      warned("-k", "DIRECTORY", "jobs are not checkpointed; -wa and -wt signal a job before its limit"),
      warned("-mig", "MINUTES", "jobs are not migrated"),
      warned("-p", "N", "the number of processes is not limited"),
      warned("-T", "N", "the number of threads is not limited"),
      warned("-v", "SIZE", "swap has no limit of its own; use -M"),
      warned("-freq", "FREQUENCY", "the processors' frequency is left alone"),
      warned("-eptl -ptl", "TIME", "the time that a job waits is not watched"),
      warned("-s", "SIGNAL", "queues have no run windows"),
      warned("-ext -extsched", "OPTIONS", "there is no external scheduler"),
      warned("-network", "SPEC", "networks are not scheduled"),
      warned("-alloc_flags -cn_cu -cn_mem -core_isolation -csm -jsm -ln_mem -ln_slots -smt -step_cgroup", "VALUE",
             "there is no Cluster System Manager"),
      warned("-rcacct", "ACCOUNT", "no hosts are borrowed from a cloud"),
      refused("-clusters", "NAMES", "there is one cluster"),
      refused("-data -datagrp -stage", "SPEC", "there is no data manager; copy files in the job"),
      refused("-datachk", "", "there is no data manager; copy files in the job"),
      refused("-f", "SPEC", "files are not copied between hosts; use a shared directory"),
      refused("-is", "FILE", "the input is not copied; use -i"),
      refused("-hostfile", "FILE", "name hosts with -m, and lay tasks out with span[]"),
      refused("-jobaff", "SPEC", "a job cannot be placed by where others run"),
      refused("-json -yaml -jsdl -jsdl_strict", "FILE", "write the options on #BSUB lines"),
      refused("-pack", "FILE", "use an array, or allot submit --each-line"),
      refused("-t", "TIME", "a job has no deadline; use -W"),
      refused("-IX -XF", "", "X11 is not forwarded"),
  };
}

Result<> add_notify_events(MailRequest& mail, std::string_view list) {
  for (const std::string& event : words(lower(list), ", ")) {
    if (event != "start" && event != "exit" && event != "done" && event != "suspend") {
      return fail({.cause = fmt::format("there is no event {}", in_quotes(event)),
                   .remedy = "choose from start, exit, done and suspend"});
    }
    mail.on_begin = mail.on_begin || event == "start";
    mail.on_failure = mail.on_failure || event == "exit";
    mail.on_end = mail.on_end || event == "done";
  }
  return {};
}

}  // namespace

Options Request::options() {
  return section("Resources", resource_options()) + section("The job", job_options()) +
         section("Its process", process_options()) + section("Attending", mode_options()) +
         section("Not available", foreign_options());
}

Options Request::resource_options() {
  return {
      honoured("-n", "MIN[,MAX]", "Tasks of one cpu; of a range, the job gets MIN",
               store(size_.tasks, parse_task_range)),
      honoured("-nnodes", "N", "Whole hosts", store_count(size_.nodes, 1)),
      honoured("-R", "STRING", "select[], rusage[], span[] and affinity[]; several add up",
               call(size_, &SizeOptions::add_requirement)),
      honoured("-M", "SIZE", "Limit the whole job's memory; a bare size is in MB, or the site's unit",
               store(size_.memory_limit,
                     [this](const std::string& text) {
                       return parse_memory(text.substr(0, text.find('!')), size_.names, remarks_.warnings);
                     })),
      honoured("-gpu", "SPEC", "GPUs on each host: num=N[/task]:gmodel=MODEL:gmem=SIZE, or - for one",
               call(size_, &SizeOptions::set_gpu)),
      honoured("-x", "", "Share no host with another job", assign(size_.exclusive, true)),
      honoured("-m", "HOSTS", "Use only these hosts",
               store(size_.hosts, [this](const auto& text) { return selector_of_hosts(text, remarks_.warnings); })),
      honoured("-q", "QUEUES", "The queue, or several to choose from",
               store(job_.demand.queues, [](const auto& text) { return Result<Words>{words(text)}; })),
      honoured("-W", "[HOURS:]MINUTES", "The time limit", store(job_.demand.time_limit, parse_minutes)),
      honoured("-We", "[HOURS:]MINUTES", "An estimate of the run time, kept with the job; it limits nothing",
               [this](const Given& given) -> Result<> {
                 remarks_.labels["estimate"] = format_duration(TRY(parse_minutes(given.value())));
                 return {};
               }),
      labelled("-hl", "", "Limit memory on each host, as is always done", "host_limits"),
  };
}

Options Request::job_options() {
  const Handler set_name = [this](const Given& given) -> Result<> {
    JobName named = TRY(parse_job_name(given.value()));
    job_.name = std::move(named.name);
    job_.array = std::move(named.array);
    return {};
  };
  const Handler set_priority = [this](const Given& given) -> Result<> {
    job_.priority = static_cast<std::int32_t>(TRY(parse_integer(given.value(), 1, INT32_MAX))) - usual_priority;
    return {};
  };
  const Handler mail_at_end =
      effect([this](const Given& /*given*/) { job_.mail.on_end = job_.mail.on_failure = true; });
  return {
      honoured("-J", "NAME", "The name; NAME[1-9:2,20]%3 makes an array", set_name),
      honoured("-P", "PROJECT", "The account to charge", store(job_.account)),
      labelled("-Jd", "TEXT", "A description", "comment"),
      labelled("-g", "GROUP", "A job group, by which bjobs and bkill can pick", "job_group"),
      unheeded("-G", "GROUP", "the share that pays is chosen with -P", "user_group"),
      labelled("-Lp", "PROJECT", "A licence project", "licence_project"),
      honoured("-H", "", "Submit it held, until bresume", assign(job_.hold, true)),
      honoured("-b", "[[[Y:]M:]D:]H:M", "Start no earlier",
               store(job_.begin, [](const auto& text) { return parse_moment(text, wall_clock()); })),
      honoured("-w", "CONDITION", "Wait for done(), ended(), exit() or started(), with && and ||",
               store(dependencies_)),
      labelled("-ti", "", "End it once its dependency can never be met, as is always done", "orphan"),
      honoured("-sp", "PRIORITY", "Its place among your jobs; 50 is usual", set_priority),
      honoured("-sla", "CLASS", "The tier, if the site has it: spare, normal, urgent", store(service_class_)),
      honoured("-U", "RESERVATION", "Only within this booking", store(job_.demand.booking)),
      honoured("-r", "", "Run it again if its host is lost (default)", assign(job_.requeue, true)),
      honoured("-rn", "", "Never start it twice", assign(job_.requeue, false)),
      honoured("-Q", "CODES", "With 'all ~0', run it again after a failure, five times at most",
               store(job_.retries, parse_retries)),
      honoured("-B", "", "Send mail when it starts", assign(job_.mail.on_begin, true)),
      honoured("-N", "", "Send mail when it ends", mail_at_end),
      honoured("-Ne", "", "Send mail if it fails", assign(job_.mail.on_failure, true)),
      honoured("-notify", "EVENTS", "Send mail at start, exit (a failure) or done (any end); suspend is told unasked",
               [this](const Given& given) { return add_notify_events(job_.mail, given.value()); }),
      honoured("-u", "ADDRESS", "Where mail goes", store(job_.mail.address)),
  };
}

Options Request::process_options() {
  const Handler limit_cpu_time = [this](const Given& given) -> Result<> {
    limits_[RLIMIT_CPU] = whole_seconds(TRY(parse_minutes(given.value())));
    return {};
  };
  return {
      honoured("-o", "FILE", "Append output; %J is the id, %I the index (default: lsf.o%J)", output_to(output_, true)),
      honoured("-oo", "FILE", "The same, but overwrite", output_to(output_, false)),
      honoured("-e", "FILE", "Append errors (default: with the output)", output_to(error_, true)),
      honoured("-eo", "FILE", "The same, but overwrite", output_to(error_, false)),
      honoured("-i", "FILE", "Read input from it", store(input_)),
      honoured("-outdir", "DIRECTORY", "Put the default output file there, and set LSB_OUTDIR",
               store(output_directory_)),
      honoured("-cwd", "DIRECTORY", "Run there", store(directory_)),
      honoured("-env", "LIST", "all, none, NAME, NAME=value and ~NAME, with commas", store(environment_)),
      honoured("-L", "SHELL", "Take the environment from this login shell instead", store(wrapper_.login_shell)),
      honoured("-E", "COMMAND", "Run this first; if it fails, so does the job", store(wrapper_.before)),
      honoured("-Ep", "COMMAND", "Run this once the job has exited", store(wrapper_.after)),
      honoured("-wa", "SIGNAL", "Send this before the time limit", store(warning_signal_, parse_signal)),
      honoured("-wt", "[HOURS:]MINUTES", "How long before", store(warning_time_, parse_minutes)),
      honoured("-c", "[HOURS:]MINUTES", "Limit each process's cpu time", limit_cpu_time),
      honoured("-C", "SIZE", "Limit core files; a bare size is as for -M", limit(RLIMIT_CORE, SizeUnit::megabytes)),
      honoured("-D", "SIZE", "Limit each process's data; a bare size is as for -M",
               limit(RLIMIT_DATA, SizeUnit::megabytes)),
      honoured("-S", "SIZE", "Limit each process's stack; a bare size is as for -M",
               limit(RLIMIT_STACK, SizeUnit::megabytes)),
      honoured("-F", "SIZE", "Limit the size of files, in KB if bare", limit(RLIMIT_FSIZE, SizeUnit::kilobytes)),
      labelled("-ul", "", "Pass this shell's limits on, as is always done", "ulimits"),
      labelled("-Zs", "", "Copy the script, as is done for any with #BSUB lines", "spool"),
  };
}

Options Request::mode_options() {
  return {
      honoured("-K", "", "Wait for the job, and exit with its code", assign(run_mode_, RunMode::wait)),
      honoured("-I -IS", "", "Run it in the foreground", assign(run_mode_, RunMode::interactive)),
      honoured("-Ip -Is -ISp -ISs -tty", "", "The same, on a terminal", assign(run_mode_, RunMode::terminal)),
  };
}

Handler Request::output_to(std::optional<OutputFile>& file, bool append) {
  return store(file, [append](std::string path) { return Result<OutputFile>{{std::move(path), append}}; });
}

Handler Request::limit(std::uint32_t resource, SizeUnit bare) {
  return [=, this](const Given& given) -> Result<> {
    // LSF's unit does not apply to -F.
    const std::string size = resource == RLIMIT_FSIZE ? given.value() : with_site_unit(given.value(), size_.names);
    limits_[resource] = TRY(parse_bytes(size, bare));
    return {};
  };
}

}  // namespace allot::lsf
