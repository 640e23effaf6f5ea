#include <algorithm>
#include <map>

#include "client/dialects/slurm/command.h"
#include "client/dialects/slurm/listings/node_group.h"
#include "client/dialects/slurm/listings/report.h"
#include "client/dialects/slurm/listings/sinfo_json.h"
#include "client/dialects/slurm/output/job_filter.h"
#include "client/dialects/slurm/output/json_listing.h"
#include "client/dialects/slurm/output/layout.h"
#include "client/dialects/slurm/output/node_json.h"
#include "client/dialects/slurm/output/nodes.h"
#include "client/dialects/slurm/output/text.h"
#include "client/dialects/slurm/values.h"
#include "client/library/cluster.h"
#include "client/library/windows.h"
#include "client/output/spool.h"
#include "common/model/sums.h"
#include "common/model/try.h"
#include "common/system/host.h"
#include "common/text/host_list.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot::slurm {
namespace {

// Fields that add nodes up, and those that give the least of them. Any other field keeps unlike nodes apart.
constexpr std::string_view summing_letters = "ACDFN";
constexpr std::string_view ranging_letters = "cdemzXYZ";

std::string sockets_of(const NodeGroup& g) {
  return g.least([](const NodeView& n) { return n.hardware.sockets; });
}
std::string cores_of(const NodeGroup& g) {
  return g.least([](const NodeView& n) { return cores_per_socket(n.hardware); });
}
std::string threads_of(const NodeGroup& g) {
  return g.least([](const NodeView& n) { return n.hardware.threads_per_core; });
}
std::string host_of(const NodeGroup& g) {
  return g.text([](const NodeView& n) { return n.name; });
}
std::string features_of(const NodeGroup& g) {
  return g.text([](const NodeView& n) { return join(n.features, ","); });
}

std::string groups_of_partition(const NodeGroup& group) {
  return group.queue != nullptr && group.queue->users ? join(group.queue->users->names, ",") : "all";
}

std::string allocated_and_idle(const NodeGroup& group) {
  const StateCounts counts = group.counts_by_state(false);
  return fmt::format("{}/{}", counts.allocated, counts.idle);
}

const Fields<NodeGroup>& sinfo_fields() {
  using G = const NodeGroup&;
  using N = const NodeView&;
  // clang-format off
  static const Fields<NodeGroup> fields{
      {{"Partition", 0, "PARTITION", 'P'}, [](G g) { return g.partition("*"); }},
      {{"PartitionName", 0, "PARTITION", 'R'}, [](G g) { return g.partition(""); }},
      {{"Time", 0, "TIMELIMIT", 'l'}, [](G g) { return g.limit(&SiteQueue::max_time, "infinite"); }},
      {{"DefaultTime", 0, "DEFAULTTIME", 'L'}, [](G g) { return g.limit(&SiteQueue::default_time, "n/a"); }},
      {{"Groups", 0, "GROUPS", 'g'}, groups_of_partition},

      {{"Nodes", 0, "NODES", 'D'}, [](G g) { return std::to_string(g.nodes.size()); }},
      {{"NodeList", 0, "NODELIST", 'N'}, [](G g) { return g.names(); }},
      {{"NodeHost", 0, "HOSTNAMES", 'n'}, host_of},
      {{"NodeAddr", 0, "NODE_ADDR", 'o'}, host_of},
      {{"NodeAI", 0, "NODES(A/I)", 'A'}, allocated_and_idle},
      {{"NodeAIOT", 0, "NODES(A/I/O/T)", 'F'}, [](G g) { return g.counts_by_state(false).text(); }},
      {{"CPUsState", 0, "CPUS(A/I/O/T)", 'C'}, [](G g) { return g.counts_by_state(true).text(); }},
      {{"StateCompact", 0, "STATE", 't'}, [](G g) { return g.text([](N n) { return words_for(n).compact; }); }},
      {{"StateLong", 0, "STATE", 'T'}, [](G g) { return g.text([](N n) { return words_for(n).extended; }); }},
      {{"StateComplete", 0, "STATECOMPLETE"}, [](G g) { return g.text([](N n) { return lower(words_for(n).complete); }); }},
      {{"Reason", 0, "REASON", 'E'}, [](G g) { return g.text([](N n) { return n.reason; }, "none"); }},

      {{"CPUs", 0, "CPUS", 'c'}, [](G g) { return g.least([](N n) { return n.hardware.cpus.value; }); }},
      {{"Sockets", 0, "SOCKETS", 'X'}, sockets_of},
      {{"Cores", 0, "CORES", 'Y'}, cores_of},
      {{"Threads", 0, "THREADS", 'Z'}, threads_of},
      {{"SocketCoreThread", 0, "S:C:T", 'z'}, [](G g) { return sockets_of(g) + ":" + cores_of(g) + ":" + threads_of(g); }},
      {{"Memory", 0, "MEMORY", 'm'}, [](G g) { return g.least([](N n) { return n.hardware.memory.value; }); }},
      {{"FreeMem", 0, "FREE_MEM", 'e'}, [](G g) { return g.least([](N n) { return n.free.memory.value; }); }},
      {{"AllocMem", 0, "ALLOCMEM"}, [](G g) { return g.least([](N n) { return held_on(n).memory.value; }); }},
      {{"Disk", 0, "TMP_DISK", 'd'}, [](G g) { return g.least([](N n) { return n.hardware.scratch.value; }); }},
      {{"Features", 0, "AVAIL_FEATURES", 'f'}, features_of},
      {{"features_act", 0, "ACTIVE_FEATURES", 'b'}, features_of},
      {{"Gres", 0, "GRES", 'G'}, [](G g) { return g.text(gres_of); }},
      {{"GresUsed", 0, "GRES_USED"}, [](G g) { return g.text(gres_used_on); }},

      // What allot does not have reads as it does in a Slurm that does not use it.
      {{"AllocNodes", 0, "ALLOCNODES", 'S'}, nullptr, "all"},
      {{"Available", 0, "AVAIL", 'a'}, nullptr, "up"},
      {{"Cluster", 0, "CLUSTER", 'V'}, nullptr, "N/A"},
      {{"Comment", 0, "COMMENT"}, nullptr, "(null)"},
      {{"CPUsLoad", 0, "CPU_LOAD", 'O'}, nullptr, "N/A"},
      {{"Extra", 0, "EXTRA"}, nullptr, "(null)"},
      {{"MaxCPUsPerNode", 0, "MAX_CPUS_PER_NODE", 'B'}, nullptr, "UNLIMITED"},
      {{"OverSubscribe", 0, "OVERSUBSCRIBE", 'h'}, nullptr, "NO"},
      {{"Port", 0, "PORT"}, nullptr, "0"},
      {{"PreemptMode", 0, "PREEMPT_MODE", 'M'}, nullptr, "REQUEUE"},
      {{"PriorityJobFactor", 0, "PRIO_JOB_FACTOR", 'I'}, nullptr, "1"},
      {{"PriorityTier Priority", 0, "PRIO_TIER", 'p'}, nullptr, "1"},
      {{"Root", 0, "ROOT", 'r'}, nullptr, "no"},
      {{"Size", 0, "JOB_SIZE", 's'}, nullptr, "1-infinite"},
      {{"TimeStamp", 0, "TIMESTAMP", 'H'}, nullptr, "Unknown"},
      {{"User", 0, "USER", 'u'}, nullptr, "Unknown"},
      {{"UserLong", 0, "USER", 'U'}, nullptr, "Unknown"},
      {{"Version", 0, "VERSION", 'v'}, nullptr, release},
      {{"Weight", 0, "WEIGHT", 'w'}, nullptr, "1"},
  };
  // clang-format on
  return fields;
}

class Sinfo : public SlurmCommand {
  Usage usage() override {
    const Options which{
        honoured("-p --partition", "NAME,...", "These partitions", append(partitions_)),
        honoured("-n --nodes", "NODES", "These nodes", store(names_, parse_node_list)),
        honoured("-t --states", "STATE,...", "Nodes in these states", append(states_)),
        honoured("-d --dead", "", "Nodes that do not respond", assign(responding_, false)),
        honoured("-r --responding", "", "Nodes that do", assign(responding_, true)),
        honoured("-R --list-reasons", "", "Nodes that take no jobs, with the reason", assign(reasons_, true)),
        honoured("-T --reservation", "", "Bookings and planned downtime instead", assign(reservations_, true)),
        clusters_.option(),
        always("-F --future", "", "Nodes that have not joined yet, too"),
    };
    const Options how{
        honoured("-N --Node", "", "A line for each node and partition", assign(by_node_, true)),
        honoured("-s --summarize", "", "A line for each partition", assign(summary_, true)),
        honoured("-e --exact", "", "Group only nodes of the very same size", assign(exact_, true)),
        honoured("-S --sort", "[-]LETTER,...", "Sort by these fields", store(sort_)),
        always("--noconvert", "", "Print sizes in megabytes"),
    };
    return {.description =
                "A partition is a queue of the site file. SINFO_FORMAT, SINFO_SORT and SINFO_PARTITION give defaults.",
            .options = section("Which nodes", which) + section("Output", format_.options() + how + report_.options()) +
                       about(),
            .examples = {{"sinfo -Nl"}, {"sinfo -O nodelist,gres,gresused", "Which GPUs are free"}}};
  }

  Result<int> execute(const CommandLine& /*line*/) override {
    if (const auto unknown = std::ranges::find_if_not(states_, is_node_state); unknown != states_.end()) {
      return fail({.cause = fmt::format("Invalid node state specified: {}", *unknown),
                   .remedy = "choose from idle, mix, alloc, drain, draining, drained, maint, down and unknown"});
    }
    if (partitions_.empty()) {
      partitions_ = split_list(environment_variable("SINFO_PARTITION").value_or(""));
    }
    report_.tell_settings({{"partitions", join(partitions_, ",")},
                           {"nodes", compress_hosts(names_)},
                           {"states", join(states_, ",")},
                           {"format", format_.text()},
                           {"sort", sort_.value_or("")}});
    return report_.run([this] { return print(); });
  }

  Result<> print() {
    const api::ClusterInfo cluster = TRY(clusters_.describe(client_));
    std::vector<NodeView> nodes = TRY(list_compute_nodes(client_)).nodes;
    if (reservations_) {
      print_reservations(cluster, nodes);
      return {};
    }
    const Site site = TRY(read_site(client_));
    std::vector<SiteQueue> queues = queues_of(site);
    std::erase_if(queues, [&](const SiteQueue& queue) { return !allows(partitions_, queue.name); });
    if (report_.json) {
      return print_json(cluster, site, queues, std::move(nodes));
    }
    std::erase_if(nodes, [&](const NodeView& node) { return !admits(node); });

    const Fields<NodeGroup>& fields = sinfo_fields();
    const Headings headings = headings_of(fields);
    const Layout layout = TRY(format_.layout(default_format(queues, nodes), headings));
    const SortOrder order = TRY(SortOrder::parse(sort_.value_or(by_node_ ? "N" : ""), headings));
    Spool lines;
    for (const NodeGroup& one : group(queues, nodes, layout)) {
      lines.add(layout.line(fields, one), order.key(fields, one));
    }
    print_text(report_.header ? layout.header() : "");
    lines.print();
    return {};
  }

  [[nodiscard]] Result<> print_json(const api::ClusterInfo& cluster, const Site& site,
                                    const std::vector<SiteQueue>& queues, std::vector<NodeView> nodes) const {
    std::map<const SiteQueue*, Json> partitions;
    for (const SiteQueue& queue : queues) {
      partitions[&queue] = partition_json(site, queue, nodes);
    }
    std::erase_if(nodes, [&](const NodeView& node) { return !admits(node); });
    const Layout layout = TRY(Layout::by_names(sinfo_json_fields, headings_of(sinfo_fields())));
    JsonListing json{"sinfo", cluster, JsonListing::Dated::no};
    for (const NodeGroup& one : group(queues, nodes, layout)) {
      json.add(node_group_json(one, partitions[one.queue]));
    }
    json.finish();
    return {};
  }

  [[nodiscard]] bool admits(const NodeView& node) const {
    const auto is_in = [&](const std::string& state) { return is_in_state(node, state); };
    return allows(names_, node.name) && (states_.empty() || std::ranges::any_of(states_, is_in)) &&
           responding_ != !is_capacity(node.state) &&
           (!reasons_ || (!takes_jobs(node.state) && node.state != NodeState::asleep));
  }

  [[nodiscard]] std::string default_format(const std::vector<SiteQueue>& queues,
                                           const std::vector<NodeView>& nodes) const {
    std::size_t queue_width = 9;
    std::size_t node_width = 9;
    for (const SiteQueue& queue : queues) {
      queue_width = std::max(queue_width, queue.name.size() + (queue.is_default ? 1 : 0));
    }
    for (const NodeView& node : nodes) {
      node_width = std::max(node_width, node.name.size());
    }
    const bool more = report_.long_form;
    if (reasons_) {
      return more ? "%20E %12U %19H %6t %N" : "%20E %9u %19H %N";
    }
    if (summary_) {
      return fmt::format("%{}P %.5a %.10l %.16F %N", queue_width);
    }
    if (by_node_) {
      return fmt::format("%{}N %.6D %.{}P {}", node_width, queue_width,
                         more ? "%.11T %4c %.8z %.6m %.8d %.6w %.8f %20E" : "%6t");
    }
    return fmt::format("%{}P %.5a %.10l {} %N", queue_width, more ? "%.10s %.4r %.8h %.10g %.6D %.11T" : "%.6D %.6t");
  }

  // In the order of the partitions, and in each from the states that need attention down to idle.
  [[nodiscard]] std::vector<NodeGroup> group(const std::vector<SiteQueue>& queues, std::vector<NodeView>& nodes,
                                             const Layout& layout) const {
    std::ranges::stable_sort(nodes, std::greater{}, &NodeView::state);
    std::vector<NodeGroup> groups;
    std::map<Words, std::size_t> places;
    const auto add = [&](const SiteQueue* queue, const NodeView& node) {
      const auto [place, is_new] = places.try_emplace(grouping_key({queue, {&node}}, layout), groups.size());
      NodeGroup& group = is_new ? groups.emplace_back(NodeGroup{queue}) : groups[place->second];
      if (std::ranges::count(group.nodes, &node) == 0) {
        group.nodes.push_back(&node);
      }
    };
    for (const SiteQueue& queue : queues) {
      const std::size_t before = groups.size();
      for (const NodeView& node : nodes) {
        if (serves(node, queue)) {
          add(&queue, node);
        }
      }
      if (groups.size() == before && !by_node_ && !reasons_ && (layout.shows('P') || layout.shows('R'))) {
        groups.push_back({&queue});
      }
    }
    return groups;
  }

  [[nodiscard]] Words grouping_key(const NodeGroup& one, const Layout& layout) const {
    Words key{by_node_ ? one.partition("") + " " + one.names() : ""};
    for (const std::size_t place : layout.fields()) {
      const Field<NodeGroup>& field = sinfo_fields()[place];
      if (!summing_letters.contains(field.heading.letter) &&
          (exact_ || !ranging_letters.contains(field.heading.letter))) {
        key.push_back(field.of(one));
      }
    }
    return key;
  }

  void print_reservations(const api::ClusterInfo& cluster, const std::vector<NodeView>& nodes) const {
    const std::vector<Window> windows = windows_of(cluster);
    if (report_.json) {
      JsonListing json{"reservations", cluster};
      for (const Window& window : windows) {
        json.add(reservation_json(window, nodes));
      }
      json.finish();
      return;
    }
    static constexpr std::string_view line = "{:9}  {:>8}  {:>19}  {:>19}  {:>11}  {}";
    if (report_.header) {
      print_line(line, "RESV_NAME", "STATE", "START_TIME", "END_TIME", "DURATION", "NODELIST");
    }
    for (const Window& window : windows) {
      print_line(line, printable(window_name(window)), window.start <= cluster.now ? "ACTIVE" : "INACTIVE",
                 stamp(window.start), stamp(window.end), full_span(window.end - window.start),
                 compress_hosts(reservation_of(window, nodes).nodes));
    }
  }

  Client client_;
  ClusterChoice clusters_;
  Words partitions_;
  Words names_;
  Words states_;
  std::optional<bool> responding_;
  FormatChoice format_{"SINFO_FORMAT", nullptr};
  Report report_;
  std::optional<std::string> sort_ = environment_variable("SINFO_SORT");
  bool reasons_ = false;
  bool reservations_ = false;
  bool by_node_ = false;
  bool summary_ = false;
  bool exact_ = false;
};

}  // namespace

CommandEntry sinfo_command() { return command<Sinfo>("sinfo", "List partitions and their nodes"); }

}  // namespace allot::slurm
