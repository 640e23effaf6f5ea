#include <algorithm>
#include <map>

#include "client/dialects/htcondor/commands/entries.h"
#include "client/dialects/htcondor/commands/job_ad.h"
#include "client/library/client.h"
#include "client/library/cluster.h"
#include "client/output/table.h"
#include "common/model/try.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot::htcondor {
namespace {

using Attributes = std::vector<std::pair<std::string, Value>>;

// It refers to them. The first of a name counts.
ListedAd ad_of(const Attributes& attributes) {
  const auto find = [&attributes](std::string_view name) {
    const auto found =
        std::ranges::find_if(attributes, [&](const auto& each) { return equal_ignoring_case(each.first, name); });
    return found == attributes.end() ? std::nullopt : std::optional{Expression{.value = found->second}};
  };
  const auto names = [&attributes] {
    Words all = transformed(attributes, &Attributes::value_type::first);
    std::ranges::stable_sort(all, {}, lower);
    all.erase(std::unique(all.begin(), all.end(), equal_ignoring_case), all.end());
    return all;
  };
  return {find, names};
}

// A node is a partitionable slot that shows what is left, and each job on it has a dynamic one.
struct Slot {
  const NodeView* node;
  const NodeTask* task = nullptr;

  [[nodiscard]] std::string name() const {
    return task != nullptr ? dynamic_slot(task->task, node->name) : "slot1@" + node->name;
  }
  [[nodiscard]] const Resources& resources() const { return task != nullptr ? task->resources : node->free; }
  [[nodiscard]] std::string state() const {
    return task != nullptr                                               ? "Claimed"
           : takes_jobs(node->state) || node->state == NodeState::asleep ? "Unclaimed"
                                                                         : "Drained";
  }
  [[nodiscard]] std::string activity() const {
    return task != nullptr                      ? (task->suspended ? "Suspended" : "Busy")
           : node->state == NodeState::draining ? "Retiring"
                                                : "Idle";
  }
  [[nodiscard]] std::string arch() const {
    return node->attributes.contains("arch") ? printable(upper(node->attributes.at("arch"))) : "UNKNOWN";
  }

  [[nodiscard]] Attributes attributes() const {
    constexpr std::int64_t kilobytes = 1024;
    const Resources total = node->hardware.total();
    Attributes all{{"MyType", "Machine"},
                   {"Name", name()},
                   {"Machine", node->name},
                   {"OpSys", "LINUX"},
                   {"Arch", arch()},
                   {"State", state()},
                   {"Activity", activity()},
                   {"SlotID", std::int64_t{1}},
                   {"SlotType", task != nullptr ? "Dynamic" : "Partitionable"},
                   {task != nullptr ? "DynamicSlot" : "PartitionableSlot", true},
                   {"Cpus", resources().cpus.value},
                   {"Memory", resources().memory.value},
                   {"Disk", resources().scratch.value * kilobytes},
                   {"GPUs", resources().gpus.value / one_gpu.value},
                   {"TotalCpus", total.cpus.value},
                   {"DetectedCpus", total.cpus.value},
                   {"TotalMemory", total.memory.value},
                   {"DetectedMemory", total.memory.value},
                   {"TotalDisk", total.scratch.value * kilobytes},
                   {"TotalGPUs", total.gpus.value / one_gpu.value},
                   {"TotalSlotCpus", (task != nullptr ? resources() : total).cpus.value},
                   {"TotalSlotMemory", (task != nullptr ? resources() : total).memory.value},
                   task != nullptr ? Attributes::value_type{"RemoteOwner", task->user}
                                   : Attributes::value_type{"NumDynamicSlots", std::ssize(node->tasks)}};
    std::ranges::for_each(node->features, [&](const std::string& feature) { all.emplace_back(feature, true); });
    for (const auto& [attribute, text] : node->attributes) {
      const Result<Expression> number = Expression::parse(text);
      all.emplace_back(attribute, number && number->value.number() ? number->value : Value{text});
    }
    return all;
  }
};

class Status : public CondorCommand {
  enum class Layout { slots, machines, totals };

  Usage usage() override {
    const Options own{
        constraints_.option(),
        honoured("-available -avail", "", "Only slots that are unclaimed", assign(state_, "Unclaimed")),
        honoured("-claimed -run", "", "Only slots that run a job", assign(state_, "Claimed")),
        honoured("-compact", "", "A row for each machine", assign(layout_, Layout::machines)),
        honoured("-total", "", "Only the totals", assign(layout_, Layout::totals)),
        honoured("-startd -slot -wide", "", "A row for each slot (default)", assign(layout_, Layout::slots)),
        honoured("-offline", "", "Only the machines that are asleep", assign(offline_, true)),
        refused("-schedd -submitters -master -collector -negotiator -any -server -state -gpus -absent", "",
                "use -af, or allot nodes"),
        refused("-sort -direct", "VALUE", "slots come from the master, in the order of their machines"),
        other_pools()};
    return {.operands = "[HOST | SLOT]...", .syntax = condor_syntax, .options = own + printer_.options()};
  }

  Result<int> run(const CommandLine& line) override {
    Client client;
    const api::NodeList list = TRY(list_compute_nodes(client));
    const std::vector<Slot> slots = slots_of(list.nodes, line.operands);
    if (printer_.is_chosen()) {
      std::ranges::for_each(slots, [&](const Slot& slot) { printer_.print(ad_of(slot.attributes())); });
      printer_.finish();
    } else if (!slots.empty()) {
      if (layout_ != Layout::totals) {
        layout_ == Layout::slots ? print_slots(slots) : print_machines(slots);
      }
      print_summary(slots);
    }
    return 0;
  }

  [[nodiscard]] std::vector<Slot> slots_of(const std::vector<NodeView>& nodes, const Words& names) const {
    std::vector<Slot> slots;
    for (const NodeView& node : nodes) {
      if (offline_ ? node.state == NodeState::asleep : responds(node.state)) {
        slots.push_back({&node});
        std::ranges::for_each(node.tasks, [&](const NodeTask& task) { slots.push_back({&node, &task}); });
      }
    }
    std::erase_if(slots, [&](const Slot& slot) {
      const bool named =
          names.empty() || std::ranges::count(names, slot.name()) + std::ranges::count(names, slot.node->name) > 0;
      const bool folded = layout_ == Layout::machines && printer_.is_chosen() && slot.task != nullptr;
      return !named || folded || (!state_.empty() && slot.state() != state_) ||
             !constraints_.hold_for(ad_of(slot.attributes()).find);
    });
    return slots;
  }

  // Load and times in a state are not known, but programs count on their columns.
  static void print_slots(const std::vector<Slot>& slots) {
    std::size_t width = 18;
    std::ranges::for_each(slots, [&](const Slot& slot) { width = std::max(width, slot.name().size()); });
    print_line("{} OpSys      Arch   State     Activity LoadAv Mem    ActvtyTime\n", padded("Name", width));
    for (const Slot& slot : slots) {
      print_line("{} LINUX      {:6} {:9} {:8}  0.000 {:5}  0+00:00:00", padded(slot.name(), width), slot.arch(),
                 slot.state(), slot.activity(), slot.resources().memory.value);
    }
    print_line("");
  }

  static void print_machines(const std::vector<Slot>& slots) {
    const auto gigabytes = [](Megabytes size) { return static_cast<double>(size.value) / 1024; };
    std::size_t width = 12;
    std::ranges::for_each(slots, [&](const Slot& slot) { width = std::max(width, slot.node->name.size()); });
    print_line("{} Platform     Slots Cpus Gpus  TotalGb FreCpu  FreeGb ST\n", padded("Machine", width));
    const NodeView* last = nullptr;
    for (const Slot& slot : slots) {
      if (const NodeView& node = *slot.node; std::exchange(last, &node) != &node) {
        print_line("{} {:12} {:5} {:4} {:4} {:8.2f} {:6} {:7.2f} {}", padded(node.name, width), slot.arch() + "/LINUX",
                   node.tasks.size(), node.hardware.cpus.value, node.hardware.gpus.size(),
                   gigabytes(node.hardware.memory), node.free.cpus.value, gigabytes(node.free.memory),
                   !takes_jobs(node.state) && node.state != NodeState::asleep ? "Di"
                   : node.state == NodeState::full                            ? "Cb"
                   : node.tasks.empty()                                       ? "Ui"
                                                                              : "**");
      }
    }
    print_line("");
  }

  static void print_summary(const std::vector<Slot>& slots) {
    using States = std::map<std::string, std::size_t>;
    std::map<std::string, States> platforms;
    States total;
    for (const Slot& slot : slots) {
      ++platforms[slot.arch() + "/LINUX"][slot.state()];
      ++total[slot.state()];
    }
    const auto print_row = [](std::string_view title, States states) {
      print_line("\n{:>14} {:5}     0 {:7} {:9}       0          0 {:6}        0      0", title,
                 states["Claimed"] + states["Unclaimed"] + states["Drained"], states["Claimed"], states["Unclaimed"],
                 states["Drained"]);
    };
    print_line("               Total Owner Claimed Unclaimed Matched Preempting  Drain Backfill BkIdle");
    std::ranges::for_each(platforms, [&](const auto& platform) { print_row(platform.first, platform.second); });
    print_row("Total", total);
  }

  AdPrinter printer_;
  Constraints constraints_;
  Layout layout_ = Layout::slots;
  bool offline_ = false;
  std::string state_;
};

// As in HTCondor, a lower priority goes first, and an unused one is 500.
class Userprio : public CondorCommand {
  Usage usage() override {
    const Options own{honoured("-allusers -all", "", "Also users with no jobs and no usage", assign(all_users_, true)),
                      warned("-most -priority -usage -flat", "", "the table always has the same columns"),
                      refused("-setfactor -setprio -setceil -setfloor -setaccum", "USER VALUE",
                              "shares are in the site file; use allot config edit"),
                      refused("-resetusage -delete", "USER", "usage is kept, and decays by fairshare.half_life"),
                      refused("-resetall -quotas -grouporder -grouprollup -hierarchical", "", "use allot shares"),
                      other_pools()};
    return {.syntax = condor_syntax, .options = own + printer_.options()};
  }

  Result<int> run(const CommandLine& /*line*/) override {
    Client client;
    const api::ClusterInfo cluster = TRY(client.call(api::DescribeCluster{}));
    std::vector<ShareView> users = TRY(client.call(api::ListShares{})).shares;
    std::erase_if(users, [&](const ShareView& share) {
      return !share.is_user || (!all_users_ && share.running + share.waiting == 0 && share.cpu_seconds == 0);
    });
    std::ranges::stable_sort(users, {}, priority_of);
    std::map<std::string, std::int64_t> cpus;
    const api::NodeList list = TRY(list_compute_nodes(client));
    for (const NodeView& node : list.nodes) {
      std::ranges::for_each(node.tasks, [&](const NodeTask& task) { cpus[task.user] += task.resources.cpus.value; });
    }
    const std::string rule = "------------------------ ------------ --------- ------ ------------\n";
    if (!printer_.is_chosen()) {
      print_line("Last Priority Update: {}", day_and_minute(cluster.now));
      print_text(
          "                          Effective   Priority  Wghted Total Usage\n"
          "User Name                  Priority    Factor   In Use (wghted-hrs)\n" +
          rule);
    }
    for (const ShareView& user : users) {
      const std::string name = user.name + "@" + cluster.name;
      const double factor = user.shares > 0 ? usual_factor / user.shares : 0;
      if (printer_.is_chosen()) {
        printer_.print(ad_of({{"Name", name},
                              {"Priority", priority_of(user)},
                              {"PriorityFactor", factor},
                              {"ResourcesUsed", static_cast<std::int64_t>(user.running)},
                              {"WeightedResourcesUsed", cpus[user.name]},
                              {"WeightedAccumulatedUsage", user.cpu_seconds}}));
      } else {
        print_line("{} {:12.2f} {:9.2f} {:6} {:12.2f}", padded(printable(name), 24), priority_of(user), factor,
                   cpus[user.name], user.cpu_seconds / 3600);
      }
    }
    printer_.finish();
    print_text(printer_.is_chosen() ? "" : fmt::format("{}Number of users: {}\n", rule, users.size()));
    return 0;
  }

  static constexpr double usual_factor = 1000;
  static double priority_of(const ShareView& user) {
    constexpr double worst = 1e8;
    return user.shares > 0 && user.target > 0 ? std::min(usual_factor * (0.5 + user.usage / user.target), worst)
           : user.shares > 0                  ? usual_factor * (0.5 + user.usage)
                                              : worst;
  }

  AdPrinter printer_;
  bool all_users_ = false;
};

}  // namespace

CommandEntry status_entry() { return command<Status>("condor_status", "List slots"); }
CommandEntry userprio_entry() {
  return command<Userprio>("condor_userprio", "List users by priority, the lowest first");
}

}  // namespace allot::htcondor
