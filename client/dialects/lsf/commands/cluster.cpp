#include "client/library/cluster.h"

#include <algorithm>

#include "client/dialects/lsf/commands/entries.h"
#include "client/dialects/lsf/commands/job_filter.h"
#include "client/dialects/lsf/commands/listing.h"
#include "client/dialects/lsf/request/resources.h"
#include "client/dialects/lsf/request/values.h"
#include "client/library/jobs.h"
#include "client/library/task_rows.h"
#include "common/model/sums.h"
#include "common/model/try.h"
#include "common/site/site.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::lsf {
namespace {

template <class Row>
std::string zero(const Row& /*row*/) {
  return "0";
}

// Prints those that are wanted, or all, and reports names that none has.
template <class Row>
Result<int> print_named(const std::vector<Row>& rows, const Words& wanted, const std::function<void(const Row&)>& print,
                        std::string_view complaint) {
  for (const std::string& name : wanted) {
    if (std::ranges::count(rows, name, &Row::name) == 0) {
      return fail("{}: {}", name, complaint);
    }
  }
  for (const Row& row : rows) {
    if (allows(wanted, row.name)) {
      print(row);
    }
  }
  return 0;
}

std::string host_status(const NodeView& node, bool detailed) {
  switch (node.state) {
    case NodeState::idle:
    case NodeState::mixed:
      return "ok";
    case NodeState::full:
      return detailed ? "closed_Full" : "closed";
    case NodeState::asleep:
      return detailed ? "closed_Power" : "closed";
    case NodeState::down:
    case NodeState::expected:
      return "unavail";
    default:
      return detailed ? "closed_Adm" : "closed";
  }
}

struct Host {
  std::string name;
  std::string status;
  const NodeView* node;
  Cpus by_system;  // of suspended jobs
  Cpus by_user;

  [[nodiscard]] Cpus running() const {
    return summed(node->tasks, [](const NodeTask& task) { return task.suspended ? Cpus{} : task.resources.cpus; });
  }
};

// A node's view does not say who suspended a job.
Result<> count_suspended(Client& client, std::vector<Host>& hosts) {
  const auto has_any = [](const Host& host) { return std::ranges::any_of(host.node->tasks, &NodeTask::suspended); };
  if (std::ranges::none_of(hosts, has_any)) {
    return {};
  }
  return for_each_row(client, {.stage = api::Stage::running}, Rows::folded, [&](const TaskRow& row) {
    for (const Allotment& held : row.is_suspended() ? row.placement() : std::span<const Allotment>{}) {
      if (const auto host = std::ranges::find(hosts, held.node, &Host::name); host != hosts.end()) {
        (status_of(row) == "SSUSP" ? host->by_system : host->by_user) += held.resources.cpus;
      }
    }
  });
}

const std::vector<Field<Host>>& host_fields() {
  using Row = const Host&;
  static const std::vector<Field<Host>> fields{
      {"host_name hname", 18, [](Row host) { return host.name; }},
      {"status stat", 12, [](Row host) { return host.status; }},
      {"jl/u jl_u jlu", 7, none<Host>},
      {"max", 6, [](Row host) { return std::to_string(host.node->hardware.cpus.value); }},
      {"njobs", 6, [](Row host) { return std::to_string((host.running() + host.by_system + host.by_user).value); }},
      {"run", 6, [](Row host) { return std::to_string(host.running().value); }},
      {"ssusp", 6, [](Row host) { return std::to_string(host.by_system.value); }},
      {"ususp", 6, [](Row host) { return std::to_string(host.by_user.value); }},
      {"rsv", 6, zero<Host>},
      {"ngpus ng", 6, [](Row host) { return std::to_string(host.node->hardware.gpus.size()); }},
      {"ngpus_alloc ngu", 11,
       [](Row host) { return format_gpus(host.node->hardware.total().gpus - host.node->free.gpus); }},
      {"available_mem", 13, [](Row host) { return format_size(host.node->free.memory); }},
      {"total_mem", 10, [](Row host) { return format_size(host.node->hardware.memory); }},
      {"resources", 20, [](Row host) { return join(host.node->features, ","); }},
      {"comments", 20, [](Row host) { return host.node->reason; }},
  };
  return fields;
}

class Bhosts : public LsfCommand {
  Usage usage() override {
    const Options own{
        honoured("-w", "", "Say why a host is closed", assign(detailed_, true)),
        honoured("-l", "", "The same, with memory, GPUs and features", assign(long_, true)),
        honoured("-R", "STRING", "Only hosts that it selects", call(size_, &SizeOptions::add_requirement))};
    return {.operands = "[HOST...]", .options = own + listing_.options()};
  }

  Result<int> run(const CommandLine& line) override {
    const std::string usual = "host_name: status: jl/u:- max:- njobs:- run:- ssusp:- ususp:- rsv:-";
    const auto print = TRY(listing_.printer(
        host_fields(), long_ ? usual + " available_mem:- total_mem:- ngpus:- resources comments" : usual));
    Demand demand;
    Words warnings;
    TRY(size_.apply_to(demand, warnings));
    std::ranges::for_each(warnings, warn);
    const Selector selector = TRY(Selector::parse(demand.parts.front().selector));
    Client client;
    const api::NodeList list = TRY(list_compute_nodes(client));
    std::vector<Host> hosts;
    for (const NodeView& node : list.nodes) {
      if (selector.matches({.features = node.features, .attributes = node.attributes})) {
        hosts.push_back({node.name, host_status(node, detailed_ || long_ || listing_.is_custom()), &node});
      }
    }
    TRY(count_suspended(client, hosts));
    TRY(print_named(hosts, line.operands, print, "Bad host name, host group name or cluster name"));
    listing_.finish("bhosts", "HOSTS");
    return 0;
  }

  Listing listing_;
  SizeOptions size_;
  bool detailed_ = false;
  bool long_ = false;
};

// LSF counts slots, not jobs.
struct Queue {
  std::string name;
  const SiteQueue* settings;
  std::int64_t pending = 0;
  std::int64_t running = 0;
  std::int64_t suspended = 0;
};

const std::vector<Field<Queue>>& queue_fields() {
  using Row = const Queue&;
  static const std::vector<Field<Queue>> fields{
      {"queue_name qname", 15, [](Row queue) { return queue.name; }},
      {"prio priority", 4, [](Row /*queue*/) -> std::string { return "1"; }},
      {"status stat", 14, [](Row /*queue*/) -> std::string { return "Open:Active"; }},
      {"max", 4, none<Queue>},
      {"jl/u jl_u jlu", 4,
       [](Row queue) {
         const std::optional<Cpus> most = queue.settings->max_cpus_per_user;
         return most ? std::to_string(most->value) : "";
       }},
      {"jl/p jl_p jlp", 4, none<Queue>},
      {"jl/h jl_h jlh", 4, none<Queue>},
      {"njobs", 5, [](Row queue) { return std::to_string(queue.pending + queue.running + queue.suspended); }},
      {"pend", 5, [](Row queue) { return std::to_string(queue.pending); }},
      {"run", 5, [](Row queue) { return std::to_string(queue.running); }},
      {"susp", 5, [](Row queue) { return std::to_string(queue.suspended); }},
      {"max_runlimit runlimit", 12,
       [](Row queue) {
         const std::optional<Duration> most = queue.settings->max_time;
         return most ? fmt::format("{:.1f}", in_seconds(*most) / 60) : "";
       }},
      {"default", 7, [](Row queue) -> std::string { return queue.settings->is_default ? "yes" : "no"; }},
      {"res_req resreq", 20, [](Row queue) { return queue.settings->nodes.text(); }},
  };
  return fields;
}

class Bqueues : public LsfCommand {
  Usage usage() override {
    const Options own{honoured("-w", "", "Cut nothing short, as by default", assign(long_, false)),
                      honoured("-l", "", "Also the time limit, the default queue and the hosts", assign(long_, true))};
    return {.operands = "[QUEUE...]", .options = own + listing_.options()};
  }

  Result<int> run(const CommandLine& line) override {
    const std::string usual = "qname: prio:- status: max:- jl/u:- jl/p:- jl/h:- njobs:- pend:- run:- susp:-";
    const auto print = TRY(listing_.printer(queue_fields(), long_ ? usual + " runlimit:- default: res_req" : usual));
    Client client;
    const std::vector<SiteQueue> settings = queues_of(TRY(read_site(client)));
    std::vector<Queue> queues = transformed(settings, [](const SiteQueue& queue) { return Queue{queue.name, &queue}; });
    TRY(for_each_row(client, {}, Rows::folded, [&](const TaskRow& row) {
      const auto queue = std::ranges::find(queues, row.queue(), &Queue::name);
      if (queue != queues.end() && !is_final(row.state())) {
        (row.is_suspended()              ? queue->suspended
         : row.state() == State::running ? queue->running
                                         : queue->pending) +=
            row.resources().cpus.value * static_cast<std::int64_t>(row.tasks.task_count());
      }
    }));
    TRY(print_named(queues, line.operands, print, "No such queue"));
    listing_.finish("bqueues", "QUEUES");
    return 0;
  }

  Listing listing_;
  bool long_ = false;
};

class Bparams : public LsfCommand {
  Usage usage() override {
    return {.options = {honoured("-a -l", "", "Also what bsub means by a size, as NAME = VALUE", assign(all_, true))}};
  }

  Result<int> run(const CommandLine& /*line*/) override {
    Client client;
    const Site site = TRY(read_site(client));
    const std::vector<SiteQueue> queues = queues_of(site);
    const std::string& queue = std::ranges::find_if(queues, &SiteQueue::is_default)->name;
    if (!all_) {
      print_line("Default Queues:  {}", queue);
      return 0;
    }
    print_line("\tDEFAULT_QUEUE = {}", queue);
    for (const auto& [name, value] : fixed_settings) {
      const bool sites_own = name == "LSF_UNIT_FOR_LIMITS" && !site.old_names.lsf_unit.empty();
      print_line("\t{} = {}", name, sites_own ? std::string_view{site.old_names.lsf_unit} : value);
    }
    return 0;
  }

  bool all_ = false;
};

class Lsid : public LsfCommand {
  Usage usage() override { return {}; }

  Result<int> run(const CommandLine& /*line*/) override {
    const api::ClusterInfo cluster = TRY(Client{}.call(api::DescribeCluster{}));
    // Tools take the first number for the version whose behaviour they can expect.
    print_line("allot, with the commands of LSF 10.1.0\n\nMy cluster name is {}\nMy master name is {}",
               printable(cluster.name), printable(cluster.master_host));
    return 0;
  }
};

}  // namespace

std::vector<CommandEntry> cluster_commands() {
  return {command<Bhosts>("bhosts", "List hosts and their slots"),
          command<Bqueues>("bqueues", "List queues and their slots"),
          command<Bparams>("bparams", "Print the default queue and other settings"),
          command<Lsid>("lsid", "Name the cluster and its master")};
}

}  // namespace allot::lsf
