#include "client/dialects/torque/listings/queues.h"

#include <algorithm>
#include <map>

#include "client/dialects/torque/job_ids.h"
#include "client/dialects/torque/listings/formats.h"
#include "client/library/cluster.h"
#include "client/library/jobs.h"
#include "client/output/console.h"
#include "common/model/try.h"
#include "common/site/site.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot::torque {
namespace {

std::string state_count(const Tally& jobs) {
  return fmt::format("Transit:0 Queued:{} Held:{} Waiting:0 Running:{} Exiting:0", jobs.pending, jobs.held,
                     jobs.running);
}

Result<SiteQueue> queue_named(const std::vector<SiteQueue>& queues, const std::string& name) {
  const auto queue = std::ranges::find(queues, name, &SiteQueue::name);
  return queue == queues.end() ? fail("Unknown queue {}", in_quotes(name)) : Result<SiteQueue>{*queue};
}

struct QueueCounts {
  std::string server;
  std::vector<SiteQueue> queues;
  std::map<std::string, Tally> by_queue;
  Tally all;
};

Result<QueueCounts> count_jobs(Client& client) {
  QueueCounts counts;
  counts.server = TRY(server_name(client));
  counts.queues = queues_of(TRY(read_site(client)));
  TRY(for_each_job(client, {.detail = api::Detail::summary}, [&](const JobView& job) {
    count_tasks(counts.by_queue[job.queue], job.tally);
    count_tasks(counts.all, job.tally);
  }));
  return counts;
}

std::string limit_text(std::optional<Duration> limit, const char* none) {
  return limit ? posix_batch::clock_text(*limit) : none;
}

void print_queue_status(QueueCounts& counts) {
  print_line("Queue              Max    Tot   Ena   Str   Que   Run   Hld   Wat   Trn   Ext T");
  print_line("----------------   ---   ----    --    --   ---   ---   ---   ---   ---   --- -");
  for (const SiteQueue& queue : counts.queues) {
    const Tally& jobs = counts.by_queue[queue.name];
    print_line("{:<16}     0 {:>6}   yes   yes {:>5} {:>5} {:>5}     0     0     0 E", queue.name, jobs.active(),
               jobs.pending, jobs.running, jobs.held);
  }
}

void print_queues_in_full(QueueCounts& counts) {
  for (const SiteQueue& queue : counts.queues) {
    const Tally& jobs = counts.by_queue[queue.name];
    print_in_full("Queue: " + queue.name,
                  {{"queue_type", "Execution"},
                   {"total_jobs", std::to_string(jobs.active())},
                   {"state_count", state_count(jobs)},
                   {"resources_max.walltime", limit_text(queue.max_time, "")},
                   {"resources_default.walltime", limit_text(queue.default_time, "")},
                   {"acl_users", queue.users ? join(queue.users->names, ",") : ""},
                   {"max_user_run", queue.max_running_per_user ? std::to_string(*queue.max_running_per_user) : ""},
                   {"enabled", "True"},
                   {"started", "True"}});
  }
}

void print_queue_limits(QueueCounts& counts) {
  print_line("\nserver: {}\n", counts.server);
  print_line("Queue            Memory CPU Time Walltime Node  Run Que Lm  State");
  print_line("---------------- ------ -------- -------- ----  --- --- --  -----");
  std::uint64_t running = 0;
  std::uint64_t waiting = 0;
  for (const SiteQueue& queue : counts.queues) {
    const Tally& jobs = counts.by_queue[queue.name];
    print_line("{:<16}   --      --    {:^8}   --  {:>3} {:>3} --   E R", queue.name, limit_text(queue.max_time, "--"),
               jobs.running, jobs.pending + jobs.held);
    running += jobs.running;
    waiting += jobs.pending + jobs.held;
  }
  print_line("{0:47}----- -----\n{0:47}{1:>5} {2:>5}", "", running, waiting);
}

}  // namespace

Result<Words> queue_filter(Client& client, const std::string& destination) {
  const std::string name = destination.substr(0, destination.find('@'));
  const Site site = name.empty() ? Site{} : TRY(read_site(client));
  return site.queues.empty() ? Words{} : Words(1, TRY(queue_named(site.queues, name)).name);
}

Result<> print_queues(Client& client, const Words& names, QueueFormat format) {
  QueueCounts counts = TRY(count_jobs(client));
  if (!names.empty()) {
    counts.queues = TRY(try_transformed(names, std::bind_front(queue_named, counts.queues)));
  }
  (format == QueueFormat::status ? print_queue_status
   : format == QueueFormat::full ? print_queues_in_full
                                 : print_queue_limits)(counts);
  return {};
}

Result<> print_server(Client& client, bool in_full) {
  const QueueCounts counts = TRY(count_jobs(client));
  const Tally& jobs = counts.all;
  if (in_full) {
    print_in_full("Server: " + counts.server,
                  {{"server_state", "Active"},
                   {"scheduling", "True"},
                   {"total_jobs", std::to_string(jobs.active())},
                   {"state_count", state_count(jobs)},
                   {"default_queue", std::ranges::find_if(counts.queues, &SiteQueue::is_default)->name}});
    return {};
  }
  print_line("Server             Max   Tot   Que   Run   Hld   Wat   Trn   Ext Status");
  print_line("----------------   ---   ---   ---   ---   ---   ---   ---   --- ----------");
  print_line("{:<16}     0 {:>5} {:>5} {:>5} {:>5}     0     0     0 Active", counts.server, jobs.active(),
             jobs.pending, jobs.running, jobs.held);
  return {};
}

}  // namespace allot::torque
