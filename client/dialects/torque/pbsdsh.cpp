#include <algorithm>

#include "client/dialects/torque/commands.h"
#include "client/steps/foreground.h"
#include "client/steps/step.h"
#include "common/model/try.h"
#include "common/text/strings.h"

namespace allot::torque {
namespace {

class Pbsdsh : public Command {
  Usage usage() override {
    return {.operands = "PROGRAM [ARG...]",
            .description = "Each copy starts as the job's script did, and reads its number in PBS_VNODENUM.",
            .syntax = {.stops_at_operand = true},
            .options =
                {
                    honoured("-c", "COPIES", "Run only this many", store_count(copies_, 1)),
                    honoured("-u", "", "Run one on each node", assign(each_node_, true)),
                    honoured("-n", "NUMBER", "Run only the one with this number, from 0", store_count(number_)),
                    honoured("-h", "NODE", "Run one, on this node", store(host_)),
                    honoured("-s", "", "Run one after another", assign(in_turn_, true)),
                    honoured("-E", "", "Pass on this shell's environment", assign(inherit_, true)),
                    honoured("-o", "", "Print their output here, as is always done", assign(step_.output, "")),
                    honoured("-v", "", "Report copies that fail, as is always done", assign(step_.quiet, false)),
                    refused("-e", "LIST", "use -E, or env in the command"),
                },
            .examples = {{"pbsdsh -u hostname"}}};
  }

  Result<int> run(const CommandLine& line) override {
    if (line.operands.empty()) {
      return bad_usage("name a program");
    }
    const std::optional<JobId> task = enclosing_task();
    if (!task) {
      return fail("it runs only inside a job");
    }
    step_.arguments = line.operands;
    if (inherit_) {
      step_.context = TRY(step_from_here(line.operands)).context;
    }
    const Words slots = TRY(slots_of(*task));
    if (!number_ && !host_ && !in_turn_) {
      step_.request.tasks = static_cast<std::uint32_t>(slots.size());
      step_.request.tasks_per_node = each_node_ ? std::optional{1U} : std::nullopt;
      return run_copies(*task, "{rank}");
    }
    int status = 0;
    for (const std::size_t slot : TRY(chosen(slots))) {
      step_.request = {.tasks = 1, .required_nodes = {slots[slot]}};
      status = std::max(status, TRY(run_copies(*task, std::to_string(slot))));
    }
    return status;
  }

  // The node of each copy.
  [[nodiscard]] Result<Words> slots_of(JobId task) const {
    Client client;
    Words slots;
    const ListedTask listed = TRY(find_task(client, task));
    for (const Allotment& allotment : listed.view.run.value_or(Run{}).placement) {
      slots.insert(slots.end(), each_node_ ? 1 : allotment.tasks, allotment.node);
    }
    if (copies_ > slots.size()) {
      return fail("the job has room for {} copies, not {}", slots.size(), *copies_);
    }
    slots.resize(copies_.value_or(slots.size()));
    return slots;
  }

  [[nodiscard]] Result<std::vector<std::size_t>> chosen(const Words& slots) const {
    std::vector<std::size_t> numbers;
    for (std::size_t slot = 0; slot < slots.size() && (numbers.empty() || !host_); ++slot) {
      if (number_.value_or(slot) == slot && host_.value_or(slots[slot]) == slots[slot]) {
        numbers.push_back(slot);
      }
    }
    if (numbers.empty()) {
      return fail("the job has no {}",
                  host_ ? "node " + in_quotes(*host_) : fmt::format("slot {}", number_.value_or(0)));
    }
    return numbers;
  }

  Result<int> run_copies(JobId task, const std::string& number) {
    step_.variables = {{"PBS_VNODENUM", number}, {"PBS_NODENUM", "{node_rank}"}};
    return TRY(run_step(task, step_)).shell_status();
  }

  Step step_{.feed = Feed::none, .offer_mpi = false};
  std::optional<std::uint32_t> copies_;
  std::optional<std::uint32_t> number_;
  std::optional<std::string> host_;
  bool each_node_ = false;
  bool in_turn_ = false;
  bool inherit_ = false;
};

}  // namespace

CommandEntry pbsdsh_command() {
  return command<Pbsdsh>("pbsdsh", "Inside a job, run a program once for each of its cpus");
}

}  // namespace allot::torque
