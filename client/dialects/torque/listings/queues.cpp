#include "client/dialects/torque/listings/queues.h"

#include <algorithm>
#include <map>

#include "client/dialects/torque/job_ids.h"
#include "client/dialects/torque/listings/formats.h"
#include "client/library/jobs.h"
#include "client/output/console.h"
#include "common/model/try.h"
#include "common/site/site.h"
#include "common/text/strings.h"

namespace allot::torque {
namespace {

struct Census {
  std::uint64_t queued = 0;
  std::uint64_t held = 0;
  std::uint64_t running = 0;

  void add(const Tally& tally) {
    queued += tally.pending;
    held += tally.held;
    running += tally.running;
  }
  [[nodiscard]] std::uint64_t total() const { return queued + held + running; }
  [[nodiscard]] std::string state_count() const {
    return fmt::format("Transit:0 Queued:{} Held:{} Waiting:0 Running:{} Exiting:0", queued, held, running);
  }
};

struct QueueCounts {
  std::string server;
  std::vector<SiteQueue> queues;
  std::map<std::string, Census> by_queue;
  Census all;
};

Result<QueueCounts> count_jobs(Client& client) {
  QueueCounts counts;
  counts.server = TRY(server_name(client));
  counts.queues = TRY(posix_batch::current_site(client)).queues;
  if (counts.queues.empty()) {
    counts.queues.push_back({.name = std::string{implicit_queue}, .is_default = true});
  }
  TRY(for_each_page(client, {.detail = api::Detail::summary}, [&](const api::JobPage& page) {
    for (const JobView& job : page.jobs) {
      counts.by_queue[job.queue].add(job.tally);
      counts.all.add(job.tally);
    }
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
    const Census& jobs = counts.by_queue[queue.name];
    print_line("{:<16}     0 {:>6}   yes   yes {:>5} {:>5} {:>5}     0     0     0 E", queue.name, jobs.total(),
               jobs.queued, jobs.running, jobs.held);
  }
}

void print_queues_in_full(QueueCounts& counts) {
  for (const SiteQueue& queue : counts.queues) {
    const Census& jobs = counts.by_queue[queue.name];
    print_in_full("Queue: " + queue.name,
                  {{"queue_type", "Execution"},
                   {"total_jobs", std::to_string(jobs.total())},
                   {"state_count", jobs.state_count()},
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
    const Census& jobs = counts.by_queue[queue.name];
    print_line("{:<16}   --      --    {:^8}   --  {:>3} {:>3} --   E R", queue.name, limit_text(queue.max_time, "--"),
               jobs.running, jobs.queued + jobs.held);
    running += jobs.running;
    waiting += jobs.queued + jobs.held;
  }
  print_line("{0:47}----- -----\n{0:47}{1:>5} {2:>5}", "", running, waiting);
}

}  // namespace

Result<bool> site_has_queue(Client& client, const std::string& name) {
  const Site site = TRY(posix_batch::current_site(client));
  if (!site.queues.empty() && site.queue(name) == nullptr) {
    return fail("Unknown queue {}", in_quotes(name));
  }
  return !site.queues.empty();
}

Result<> print_queues(Client& client, const Words& names, QueueFormat format) {
  QueueCounts counts = TRY(count_jobs(client));
  std::vector<SiteQueue> named;
  for (const std::string& name : names) {
    const auto queue = std::ranges::find(counts.queues, name, &SiteQueue::name);
    if (queue == counts.queues.end()) {
      return fail("Unknown queue {}", in_quotes(name));
    }
    named.push_back(*queue);
  }
  if (!names.empty()) {
    counts.queues = std::move(named);
  }
  (format == QueueFormat::status ? print_queue_status
   : format == QueueFormat::full ? print_queues_in_full
                                 : print_queue_limits)(counts);
  return {};
}

Result<> print_server(Client& client, bool in_full) {
  const QueueCounts counts = TRY(count_jobs(client));
  const Census& jobs = counts.all;
  if (in_full) {
    print_in_full("Server: " + counts.server,
                  {{"server_state", "Active"},
                   {"scheduling", "True"},
                   {"total_jobs", std::to_string(jobs.total())},
                   {"state_count", jobs.state_count()},
                   {"default_queue", std::ranges::find_if(counts.queues, &SiteQueue::is_default)->name}});
    return {};
  }
  print_line("Server             Max   Tot   Que   Run   Hld   Wat   Trn   Ext Status");
  print_line("----------------   ---   ---   ---   ---   ---   ---   ---   --- ----------");
  print_line("{:<16}     0 {:>5} {:>5} {:>5} {:>5}     0     0     0 Active", counts.server, jobs.total(), jobs.queued,
             jobs.running, jobs.held);
  return {};
}

}  // namespace allot::torque
