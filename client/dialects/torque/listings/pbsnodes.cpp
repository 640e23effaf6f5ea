#include <algorithm>
#include <map>

#include "client/dialects/torque/commands.h"
#include "client/dialects/torque/job_ids.h"
#include "client/dialects/torque/listings/formats.h"
#include "client/library/cluster.h"
#include "client/library/jobs.h"
#include "client/output/console.h"
#include "client/output/xml.h"
#include "common/model/try.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::torque {
namespace {

std::string node_state_word(NodeState state) {
  switch (state) {
    case NodeState::idle:
    case NodeState::mixed:
      return "free";
    case NodeState::full:
      return "job-exclusive";
    case NodeState::asleep:
    case NodeState::down:
    case NodeState::expected:
      return "down";
    default:
      return "offline";
  }
}

// The words that -l takes, and the states that each lists.
const Labels& state_classes() {
  static const Labels classes{
      {"all", "free job-exclusive offline down"},
      {"up", "free job-exclusive"},
      {"active", "job-exclusive"},
      {"busy", "job-exclusive"},
      {"free", "free"},
      {"offline", "offline"},
      {"down", "down"},
      {"unknown", "down"},
  };
  return classes;
}

std::string status_text(const NodeView& node) {
  return fmt::format("ncpus={},physmem={}kb,availmem={}kb{}{}", node.hardware.cpus.value,
                     node.hardware.memory.value * 1024, node.free.memory.value * 1024,
                     node.attributes.empty() ? "" : ",", posix_batch::list_text(node.attributes));
}

std::string pro_state_word(NodeState state) { return state == NodeState::full ? "job-busy" : node_state_word(state); }

// Rounded down to fit a column: "62gb".
std::string rough_size_text(Megabytes size) {
  return size.value < 1024 ? fmt::format("{}mb", size.value) : fmt::format("{}gb", size.value / 1024);
}

std::string or_dashes(const std::string& text) { return text.empty() ? "--" : printable(text); }

void print_hardware_summary(const std::vector<NodeView>& nodes) {
  print_line(
      "vnode           state           OS       hardware host            queue        mem     ncpus   nmics   ngpus  "
      "comment");
  print_line(
      "--------------- --------------- -------- -------- --------------- ---------- -------- ------- ------- ------- "
      "---------");
  for (const NodeView& node : nodes) {
    print_line("{0:<15} {1:<15} --       --       {0:<15} --         {2:>8} {3:>7}       0 {4:>7} {5}", node.name,
               pro_state_word(node.state), rough_size_text(node.hardware.memory), node.hardware.cpus.value,
               node.hardware.gpus.size(), or_dashes(node.reason));
  }
}

class Pbsnodes : public TorqueCommand {
  enum class Verb { describe, list, drain, resume };

  Usage usage() override {
    return {
        .operands = "[NODE | :PROPERTY]...",
        .options =
            {
                honoured("-a", "", "Describe every node, as is done when none is named", assign(all_, true)),
                honoured("-x", "", "Print XML", assign(xml_, true)),
                honoured("-S", "", "Print a line for each node, as PBS Pro does", assign(summary_, true)),
                honoured("-j", "", "With -S, show their jobs, and what is free of the total", assign(with_jobs_, true)),
                always("-v", "", "List vnodes: each node is one"),
                always("-L", "", "With -S, cut nothing short, as is always so"),
                honoured("-l", "",
                         "List the nodes that are down or offline, or in the state that follows: all, up, free, "
                         "active, offline or down",
                         assign(verb_, Verb::list)),
                honoured("-n", "", "With -l, show their notes", assign(notes_, true)),
                honoured("-o", "", "Take nodes offline: they finish their jobs and get no more",
                         assign(verb_, Verb::drain)),
                honoured("-N", "NOTE", "With -o, say why", store(note_)),
                honoured("-c -r", "", "Put nodes back in service", assign(verb_, Verb::resume)),
                warned("-q", "", "errors are always printed"),
                warned("-s", "SERVER", "ALLOT_DIR chooses the cluster"),
                refused("-m", "STATE", "nodes' power is not managed"),
                refused("-d -p", "", "use `allot nodes`"),
                refused("-F", "FORMAT", "use -x, or `allot nodes --json`"),
                version_option(),
            },
        .examples = {{"pbsnodes :broadwell"}, {"pbsnodes -aSj"}, {"pbsnodes -o -N 'new disk' wh07"}}};
  }

  Result<int> run(const CommandLine& line) override {
    if (answered_version(line)) {
      return 0;
    }
    if (summary_ && (xml_ || verb_ != Verb::describe)) {
      return bad_usage("-S cannot go with -x, -l, -o, -c or -r");
    }
    Words names = line.operands;
    std::string states = "offline down";
    if (verb_ == Verb::list && !names.empty() && state_classes().contains(names.front())) {
      states = state_classes().at(names.front());
      names.erase(names.begin());
    }
    if (note_ && verb_ != Verb::drain && (verb_ != Verb::resume || !note_->empty())) {
      return bad_usage("only an offline node has a note", "give -N with -o");
    }
    if (names.empty() && (verb_ == Verb::drain || verb_ == Verb::resume)) {
      return bad_usage("name a node");
    }
    const std::vector<NodeView> nodes = TRY(chosen_nodes(all_ && verb_ == Verb::describe ? Words{} : names));
    if (verb_ == Verb::list) {
      list(nodes, words(states));
    } else {
      TRY(verb_ == Verb::describe ? describe(nodes) : change(nodes));
    }
    return 0;
  }

  Result<std::vector<NodeView>> chosen_nodes(const Words& names) {
    std::vector<NodeView> all = TRY(list_compute_nodes(client_)).nodes;
    std::vector<NodeView> chosen;
    for (const std::string& name : names) {
      const std::size_t before = chosen.size();
      std::ranges::copy_if(all, std::back_inserter(chosen), [&](const NodeView& node) {
        const auto is_named = [&](const std::string& feature) { return equal_ignoring_case(':' + feature, name); };
        return node.name == name || std::ranges::any_of(node.features, is_named);
      });
      if (chosen.size() == before) {
        return fail("Unknown node {}", in_quotes(name));
      }
    }
    return names.empty() ? all : chosen;
  }

  void list(const std::vector<NodeView>& nodes, const Words& states) const {
    for (const NodeView& node : nodes) {
      if (const std::string state = node_state_word(node.state); std::ranges::count(states, state) > 0) {
        print_line("{:<20} {}", node.name, notes_ ? fmt::format("{:<26} {}", state, printable(node.reason)) : state);
      }
    }
  }

  Result<> change(const std::vector<NodeView>& nodes) {
    const Words names = transformed(nodes, &NodeView::name);
    TRY(verb_ == Verb::drain ? client_.call(api::Drain{.nodes = names, .reason = note_.value_or("")})
                             : client_.call(api::Resume{.nodes = names}));
    return {};
  }

  Result<> describe(const std::vector<NodeView>& nodes) {
    TRY(learn_job_ids(nodes));
    if (summary_) {
      with_jobs_ ? print_job_summary(nodes) : print_hardware_summary(nodes);
      return {};
    }
    if (!xml_) {
      std::ranges::for_each(nodes, [&](const NodeView& node) { print_in_full(node.name, fields_of(node), "     "); });
      return {};
    }
    XmlWriter xml{"Data", ""};
    for (const NodeView& node : nodes) {
      posix_batch::Fields fields = fields_of(node);
      std::erase_if(fields, [](const auto& field) { return field.second.empty(); });
      fields.emplace(fields.begin(), "name", node.name);
      xml.record("Node", fields);
    }
    xml.close();
    return {};
  }

  // A node knows a task's number, and only its job knows its index.
  Result<> learn_job_ids(const std::vector<NodeView>& nodes) {
    server_ = TRY(server_name(client_));
    api::ListJobs query{.detail = api::Detail::summary};
    for (const NodeView& node : nodes) {
      for (const NodeTask& task : node.tasks) {
        if (jobs_.try_emplace(task.job).second) {
          query.jobs.push_back({.id = task.job});
        }
      }
    }
    return query.jobs.empty() ? Result<>{} : for_each_job(client_, query, [&](const JobView& view) {
      jobs_[view.job.id] = {.id = view.job.id, .request = {.array = view.job.request.array}};
    });
  }

  [[nodiscard]] std::string id_of(const NodeTask& task) const {
    const std::optional<std::uint32_t> index = jobs_.at(task.job).index_of(task.task);
    return job_id_text(task.job, index.has_value(), index, server_);
  }

  void print_job_summary(const std::vector<NodeView>& nodes) const {
    print_line("{:56}mem       ncpus   nmics   ngpus", "");
    print_line("vnode           state           njobs   run   susp      f/t        f/t     f/t     f/t   jobs");
    print_line("--------------- --------------- ------ ----- ------ ------------ ------- ------- ------- -------");
    for (const NodeView& node : nodes) {
      const Words jobs = transformed(node.tasks, [&](const NodeTask& held) { return id_of(held); });
      print_line("{0:<15} {1:<15} {2:>6} {2:>5}      0 {3:>12} {4:>7}     0/0 {5:>7} {6}", node.name,
                 pro_state_word(node.state), jobs.size(),
                 fmt::format("{}/{}", rough_size_text(node.free.memory), rough_size_text(node.hardware.memory)),
                 fmt::format("{}/{}", node.free.cpus.value, node.hardware.cpus.value),
                 fmt::format("{}/{}", format_gpus(node.free.gpus), node.hardware.gpus.size()),
                 or_dashes(join(jobs, ",")));
    }
  }

  [[nodiscard]] posix_batch::Fields fields_of(const NodeView& node) const {
    Words jobs;
    std::int64_t first_slot = 0;
    for (const NodeTask& task : node.tasks) {
      jobs.push_back(fmt::format("{}/{}", slots_text(first_slot, task.resources.cpus), id_of(task)));
      first_slot += task.resources.cpus.value;
    }
    return {{"state", node_state_word(node.state)},
            {"power_state", node.state == NodeState::asleep ? "Sleep" : ""},
            {"np", std::to_string(node.hardware.cpus.value)},
            {"properties", join(node.features, ",")},
            {"ntype", "cluster"},
            {"jobs", join(jobs, ",")},
            {"status", status_text(node)},
            {"note", node.reason},
            {"gpus", node.hardware.gpus.empty() ? "" : std::to_string(node.hardware.gpus.size())}};
  }

  Client client_;
  std::string server_;
  std::map<JobId, Job> jobs_;

  Verb verb_ = Verb::describe;
  std::optional<std::string> note_;
  bool all_ = false;
  bool xml_ = false;
  bool notes_ = false;
  bool summary_ = false;
  bool with_jobs_ = false;
};

}  // namespace

CommandEntry pbsnodes_command() { return command<Pbsnodes>("pbsnodes", "List nodes, or take them offline"); }

}  // namespace allot::torque
