#include "client/commands/import/report.h"

#include <algorithm>
#include <array>

#include "common/text/lists.h"

namespace allot::importing {
namespace {

// The lists in this file are of patterns in lower case, parted by blanks. Each matches a key, or a key=value.
constexpr std::string_view plumbing =
    "*port *portrange *pidfile *logfile *debug *loglevel logtimeformat debugflags *addr slurmctldhost controlmachine "
    "slurmuser slurmduser slurmdspooldir statesavelocation plugindir auth* cred* crypto* jobcredential* hashplugin "
    "tlstype accountingstorage*host accountingstoragetype accountingstorageuser accountingstoragepass "
    "accountingstorageloc accountingstorageparameters maxdbdmsgs jobacctgathertype jobacctgatherfrequency "
    "proctracktype taskplugin grestypes autodetect messagetimeout tcptimeout eiotimeout slurmctldtimeout "
    "batchstarttimeout getenvtimeout epilogmsgtime treewidth communicationparameters slurmctldparameters "
    "slurmdparameters groupupdate* cachegroups fastschedule minjobage unkillablesteptimeout prioritycalcperiod "
    "schedulertype=sched/backfill selecttype=select/cons_* defaultstorage* flags=countonly flags=*_env";

constexpr std::string_view hardware = "cpus procs boards sockets* corespersocket threadspercore realmemory tmpdisk";

// Values that ask for nothing, or for what allot does anyway.
constexpr std::string_view inert =
    "*=none *=*/none state=up state=unknown state=idle allow*=all allocnodes=all max*=unlimited max*=infinite "
    "maxmem*=0 defmem*=0 defmem*=unlimited minnodes=0 minnodes=1 oversubscribe=no shared=no hidden=no lln=no "
    "exclusive*=no reqresv=no disablerootjobs=no disablerootjobs=0 preemptmode=off gracetime=0 inactivelimit=0 "
    "waittime=0 overtimelimit=0 completewait=0 vsizefactor=0 priorityweight*=0 priorityfavorsmall=no usepam=0 "
    "trackwckey=no jobrequeue=1 firstjobid=1 killonbadexit=0 corespeccount=0 accountingstorageenforce=0 qos=n/a "
    "selecttypeparameters=cr_cpu_memory selecttypeparameters=cr_core_memory mpidefault=pmi* returntoservice=1 "
    "returntoservice=2";

struct Advice {
  std::string_view settings;
  std::string_view text;
};

// The first that matches is given.
constexpr auto advice = std::to_array<Advice>({
    {"prioritytype priorityweight* priorityflags prioritymaxage priorityfavorsmall priorityusageresetperiod fairshare*",
     "jobs are ordered by [fairshare]; the shares in Slurm's database must be copied there"},
    {"priority prioritytier priorityjobfactor", "no queue goes before another"},
    {"preempt* gracetime", "no job is preempted"},
    {"scheduler*", "allot always backfills, and needs no tuning"},
    {"selecttype* oversubscribe=exclusive shared=exclusive",
     "jobs always reserve cpus and the memory they ask for, rounded up to a node's `chunk`"},
    {"oversubscribe shared", "no cpu is given to two jobs"},
    {"allowaccounts denyaccounts allowqos denyqos allocnodes", "this keeps nobody out now; set the queue's `users`"},
    {"qos accountingstorageenforce",
     "limits are the `max_*` keys of a queue; those in Slurm's database must be copied"},
    {"tresbillingweights", "see `weights` and `charge` in [fairshare]"},
    {"accountingstor* jobcomp* jobacctgather* acctgather*", "the master keeps its own accounts; see `allot usage`"},
    {"defmem*", "there is one `default_memory_per_cpu`, for all queues"},
    {"maxnodes maxcpus* maxmem*", "a queue limits time, and each user's running jobs, cpus and GPUs"},
    {"maxjobcount", "see `max_queued_per_user`"},
    {"maxarraysize", "an array may have ten million tasks"},
    {"returntoservice", "a node that comes back is used again, unless it was drained"},
    {"downnodes state=down state=drain* state=fail*", "it will take jobs; `allot drain` takes nodes out of service"},
    {"state", "a queue is always open, and a node takes jobs once it has joined"},
    {"weight lln", "allot chooses the nodes that fit a job best"},
    {"mail*", "[mail] takes a program that works as sendmail does"},
    {"suspend* resume*", "[power] has one idle time, and its `nodes` says which may sleep"},
    {"*prolog* *epilog*", "the only hooks are a prolog and an epilog on each of a job's nodes"},
    {"healthchecknodestate", "the check runs in every state"},
    {"jobsubmitplugins clifilterplugins plugstackconfig", "there are no plugins, so their rules no longer hold"},
    {"usepam", "see `node_login`"},
    {"privatedata", "there is no such setting, so check what users can see"},
    {"topology*", "give nodes a feature or an attribute for their switch"},
});

bool is_among(std::string_view patterns, const Entry& entry) {
  const std::string key = lower(entry.key);
  const std::string setting = key + "=" + lower(entry.value.substr(0, 100));
  for (std::size_t at = 0, end = 0; at < patterns.size(); at = end + 1) {
    end = std::min(patterns.find(' ', at), patterns.size());
    const std::string_view pattern = patterns.substr(at, end - at);
    if (glob_matches(pattern, pattern.contains('=') ? setting : key)) {
      return true;
    }
  }
  return false;
}

std::string advice_on(const Entry& entry) {
  const auto* found = std::ranges::find_if(advice, [&](const Advice& each) { return is_among(each.settings, entry); });
  return std::string{found == advice.end() ? "" : found->text};
}

std::string shown_value(const Entry& entry) {
  constexpr std::size_t longest = 80;
  if (is_among("*pass", entry)) {
    return "...";
  }
  return entry.value.size() > longest ? entry.value.substr(0, longest) + "..." : entry.value;
}

class Report {
 public:
  Report(const Source& source, bool with_hardware) : source_(source), with_hardware_(with_hardware) {}

  void add(Section section, const Line& line) {
    if (section == Section::other) {
      list(line.front(), advice_on(line.front()));
      return;
    }
    for (const Entry& entry : line) {
      add(section, entry);
    }
  }

  std::vector<std::string> finish() {
    summarise("Left to the nodes, which find their own hardware", hardware_);
    summarise("Needed only by Slurm's own daemons", plumbing_);
    return std::move(lines_);
  }

 private:
  using Keys = std::map<std::string, std::string>;  // as first spelt

  void add(Section section, const Entry& entry) {
    if (const std::string remarks = source_.remarks_on(entry); !remarks.empty()) {
      list(entry, remarks);
    } else if (section == Section::node && !with_hardware_ && is_among(hardware, entry)) {
      hardware_.emplace(lower(entry.key), entry.key);
    } else if (source_.was_taken(section, entry)) {
      return;
    } else if (is_among(plumbing, entry)) {
      plumbing_.emplace(lower(entry.key), entry.key);
    } else if (!entry.value.empty() && !is_among(inert, entry)) {
      list(entry, advice_on(entry));
    }
  }

  void list(const Entry& entry, const std::string& remark) {
    const std::string value = shown_value(entry);
    lines_.push_back(
        printable(fmt::format("{}: {}={}{}{}", entry.place, entry.key, value, remark.empty() ? "" : ": ", remark)));
  }

  void summarise(std::string_view heading, const Keys& keys) {
    if (!keys.empty()) {
      lines_.push_back(fmt::format("{}: {}", heading, join(keys, ", ", &Keys::value_type::second)));
    }
  }

  const Source& source_;
  bool with_hardware_;
  std::vector<std::string> lines_;
  Keys hardware_;
  Keys plumbing_;
};

}  // namespace

std::vector<std::string> report_on(const Source& source, bool with_hardware) {
  Report report{source, with_hardware};
  for (const Line& line : source.conf()) {
    report.add(section_of(line), line);
  }
  for (const Line& line : source.gres()) {
    report.add(Section::gres, line);
  }
  return report.finish();
}

}  // namespace allot::importing
