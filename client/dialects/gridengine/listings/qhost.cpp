#include <algorithm>
#include <array>
#include <map>

#include "client/dialects/gridengine/commands.h"
#include "client/dialects/gridengine/job_lists.h"
#include "client/dialects/gridengine/listings/rows.h"
#include "client/library/cluster.h"
#include "client/library/jobs.h"
#include "client/output/console.h"
#include "client/output/xml.h"
#include "common/model/sums.h"
#include "common/model/try.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot::gridengine {
namespace {

constexpr std::array host_value_names{"arch_string", "num_proc",  "m_socket", "m_core",     "m_thread",
                                      "load_avg",    "mem_total", "mem_used", "swap_total", "swap_used"};
using HostValues = std::array<std::string, host_value_names.size()>;

// Load and swap are not measured. Memory in use is what jobs have reserved.
HostValues host_values(const NodeView* node) {
  HostValues values;
  values.fill("-");
  if (node != nullptr) {
    const Hardware& hardware = node->hardware;
    values = {architecture_of(*node),
              std::to_string(hardware.cpus.value),
              std::to_string(hardware.sockets),
              std::to_string(hardware.cpus.value / std::max(hardware.threads_per_core, 1U)),
              std::to_string(hardware.cpus.value),
              "-",
              memory_text(hardware.memory),
              memory_text(held_on(*node).memory),
              "-",
              "-"};
  }
  return values;
}

class Qhost : public Command {
  Usage usage() override {
    return {.description = "MEMUSE is the memory that jobs have reserved. Load and swap are not measured.",
            .syntax = word_syntax,
            .options = {
                honoured("-h", "HOST,...", "Only these nodes", append(hosts_)),
                honoured("-q", "", "With their queues", assign(queues_, true)),
                honoured("-j", "", "With their jobs", assign(jobs_, true)),
                honoured("-u", "USER,...", "With these users' jobs", append(users_)),
                honoured("-F", "[NAME,...]", "With their resources", append(values_)),
                honoured("-xml", "", "Print XML", assign(xml_, true)),
                warned("-ncb", "", "sockets, cores and threads are always shown"),
                refused("-l", "NAME=VALUE,...", "use `allot nodes`"),
            }};
  }

  Result<int> run(const CommandLine& /*line*/) override {
    std::vector<NodeView> nodes = TRY(list_compute_nodes(client_)).nodes;
    for (const std::string& host : hosts_) {
      if (host != "global" && std::ranges::count(nodes, host, &NodeView::name) == 0) {
        return fail("can't resolve hostname \"{}\"", printable(host));
      }
    }
    std::erase_if(nodes, [&](const NodeView& node) { return !allows(hosts_, node.name); });
    if (jobs_ || !users_.empty()) {
      const Words users = users_.empty() ? Words{} : TRY(users_filter(client_, users_));
      TRY(for_each_row(client_, {.users = users, .stage = api::Stage::running}, Rows::folded, [&](const TaskRow& row) {
        for (const std::string& node : row.state() == State::running ? row.nodes() : Words{}) {
          jobs_on_[node] += text_printed_by([&] { xml_ ? write_job_on(row, node) : print_job_on(row, node); });
        }
      }));
    }
    xml_ ? print_xml(nodes) : print_table(nodes);
    return 0;
  }

  static void print_host(std::string_view name, const HostValues& v) {
    print_line("{:<23} {:<12} {:>4} {:>4} {:>4} {:>4} {:>5} {:>7} {:>7} {:>7} {:>7}", name, v[0], v[1], v[2], v[3],
               v[4], v[5], v[6], v[7], v[8], v[9]);
  }

  void print_table(const std::vector<NodeView>& nodes) {
    print_host("HOSTNAME", {"ARCH", "NCPU", "NSOC", "NCOR", "NTHR", "LOAD", "MEMTOT", "MEMUSE", "SWAPTO", "SWAPUS"});
    print_line("{:-<94}", "");
    print_host("global", host_values(nullptr));
    bool titled = false;
    for (const NodeView& node : nodes) {
      print_host(node.name, host_values(&node));
      for (const auto& [name, value] : values_ ? values_of(node, *values_) : posix_batch::Fields{}) {
        print_line("   {}={}", printable(name), printable(value));
      }
      for (const std::string& queue : queues_ ? node.queues : Words{}) {
        print_line("   {:<20} BIP   {:<13} {}", queue, slots_text(node), state_letters(node));
      }
      if (jobs_on_.contains(node.name) && !std::exchange(titled, true)) {
        print_line(
            "   job-ID  prior   name       user         state submit/start at     queue      master ja-task-ID \n   "
            "{:-<94}",
            "");
      }
      print_text(jobs_on_[node.name]);
    }
  }

  static const char* role_on(const TaskRow& row, const std::string& node) {
    return row.view->run->placement.front().node == node ? "MASTER" : "SLAVE";
  }

  static void print_job_on(const TaskRow& row, const std::string& node) {
    print_line("   {} {} {:<6} {}", line_start(row), posix_batch::column(row.queue() + '@' + node, 10),
               role_on(row, node), tasks_text(row));
  }

  static void write_job_on(const TaskRow& row, const std::string& node) {
    XmlWriter xml{std::size_t{2}, " "};
    write_values(xml, "job", "jobid", fmt::format("{}", row.job().id),
                 {{"job_name", row.request().name},
                  {"job_owner", row.job().owner.name},
                  {"job_state", state_word(row)},
                  {"start_time", std::to_string(whole_seconds(shown_time(row).time_since_epoch()))},
                  {"qinstance_name", row.queue() + '@' + node},
                  {"pe_master", role_on(row, node)},
                  {"taskid", tasks_text(row)}});
  }

  static void open_host(XmlWriter& xml, const std::string& name, const HostValues& values) {
    xml.open("host", {{"name", name}});
    for (std::size_t at = 0; at < values.size(); ++at) {
      xml.element("hostvalue", values.at(at), {{"name", host_value_names.at(at)}});
    }
  }

  // <queue name="main"><queuevalue qname="main" name="slots">8</queuevalue>...
  static void write_values(XmlWriter& xml, const std::string& kind, const char* key, const std::string& name,
                           const posix_batch::Fields& values) {
    xml.open(kind, {{"name", name}});
    for (const auto& [field, value] : values) {
      xml.element(kind + "value", value, {{key, name}, {"name", field}});
    }
    xml.close();
  }

  void print_xml(const std::vector<NodeView>& nodes) {
    XmlWriter xml{"qhost", " "};
    open_host(xml, "global", host_values(nullptr));
    xml.close();
    for (const NodeView& node : nodes) {
      open_host(xml, node.name, host_values(&node));
      for (const auto& [name, value] : values_ ? values_of(node, *values_) : posix_batch::Fields{}) {
        xml.element("resourcevalue", value, {{"name", name.substr(3)}, {"dominance", name.substr(0, 2)}});
      }
      for (const std::string& queue : queues_ ? node.queues : Words{}) {
        write_values(xml, "queue", "qname", queue,
                     {{"qtype_string", "BIP"},
                      {"slots_used", std::to_string(held_on(node).cpus.value)},
                      {"slots", std::to_string(node.hardware.cpus.value)},
                      {"slots_resv", "0"},
                      {"state_string", state_letters(node)}});
      }
      print_text(jobs_on_[node.name]);
      xml.close();
    }
    xml.close();
  }

  Client client_;
  std::map<std::string, std::string> jobs_on_;  // as they are printed under each node
  Words hosts_;
  Words users_;
  std::optional<Words> values_;
  bool queues_ = false;
  bool jobs_ = false;
  bool xml_ = false;
};

}  // namespace

CommandEntry qhost_command() { return command<Qhost>("qhost", "List nodes"); }

}  // namespace allot::gridengine
