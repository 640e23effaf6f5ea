#include <map>
#include <regex>
#include <set>

#include <gmock/gmock.h>

#include "common/protocol/codec.h"
#include "common/system/files.h"
#include "common/text/strings.h"
#include "worker/protocol/messages.h"

// An older node skips what it does not know. So each field and enumerant that can reach a supervisor must be in one
// of these three tables.
namespace allot::worker {
namespace {

// With what a job or an order that uses it needs.
const std::map<std::string, Capabilities> tied_to_a_capability{
    {"Model.Launch.container", needed_by(JobRequest{.launch = {.container = Container{}}})},
    {"Model.Container.image", needed_by(JobRequest{.launch = {.container = Container{}}})},
    {"Model.Container.mounts", needed_by(JobRequest{.launch = {.container = Container{}}})},
    {"Model.Container.directory", needed_by(JobRequest{.launch = {.container = Container{}}})},
    {"Model.Container.withoutHome", needed_by(JobRequest{.launch = {.container = Container{}}})},
    {"Model.Container.entrypoint", needed_by(JobRequest{.launch = {.container = Container{}}})},
    {"Model.Mount.from", needed_by(JobRequest{.launch = {.container = Container{}}})},
    {"Model.Mount.to", needed_by(JobRequest{.launch = {.container = Container{}}})},
    {"Model.Mount.readOnly", needed_by(JobRequest{.launch = {.container = Container{}}})},
    {"Node.Assignment.containerRuntimes", needed_by(JobRequest{.launch = {.container = Container{}}})},
    {"Steps.Start.container", needed_by(StepRequest{.container = Container{}})},
    {"Model.Launch.transfer", needed_by(JobRequest{.launch = {.transfer = Transfer{}}})},
    {"Model.Transfer.send", needed_by(JobRequest{.launch = {.transfer = Transfer{}}})},
    {"Model.Transfer.fetch", needed_by(JobRequest{.launch = {.transfer = Transfer{}}})},
    {"Model.Transfer.inPlace", needed_by(JobRequest{.launch = {.transfer = Transfer{}}})},
    {"Model.Transfer.bundle", needed_by(JobRequest{.launch = {.transfer = Transfer{}}})},
    {"Model.SentFile.source", needed_by(JobRequest{.launch = {.transfer = Transfer{}}})},
    {"Model.SentFile.name", needed_by(JobRequest{.launch = {.transfer = Transfer{}}})},
    {"Model.SentFile.mayComeLater", needed_by(JobRequest{.launch = {.transfer = Transfer{}}})},
    {"Model.SentFile.executable", needed_by(JobRequest{.launch = {.transfer = Transfer{}}})},
    {"Model.FetchedFiles.pick", needed_by(JobRequest{.launch = {.transfer = Transfer{}}})},
    {"Model.FetchedFiles.source", needed_by(JobRequest{.launch = {.transfer = Transfer{}}})},
    {"Model.FetchedFiles.target", needed_by(JobRequest{.launch = {.transfer = Transfer{}}})},
    {"Model.Pick.matching", needed_by(JobRequest{.launch = {.transfer = Transfer{}}})},
    {"Model.Pick.required", needed_by(JobRequest{.launch = {.transfer = Transfer{}}})},
    {"Model.Pick.optional", needed_by(JobRequest{.launch = {.transfer = Transfer{}}})},
    {"Model.Pick.newFiles", needed_by(JobRequest{.launch = {.transfer = Transfer{}}})},
    {"Model.Launch.notes", needed_by(JobRequest{.launch = {.notes = {Note{}}}})},
    {"Model.Launch.warning", needed_by(JobRequest{.launch = {.warning = WarningSignal{}}})},
    {"Model.Program.allocation", needed_by(JobRequest{.launch = {.program = Program::allocation}})},
    {"Node.Instruction.setTimeLimit", link::needed_for<link::SetTimeLimit>},
    {"Node.Instruction.signalRun", link::needed_for<link::SignalRun>},
    {"Node.Instruction.stepBytes", link::needed_for<link::StepBytes>},
    {"Link.SignalRun.ending", {Capability::step_resources}},
    {"Link.SignalRun.step", {Capability::step_resources}},
    {"Model.Allotment.spareThreads", needed_by(JobRequest{.demand = {.parts = {{.whole_cores = true}}}})},
    {"Model.Allotment.parts", needed_by(JobRequest{.launch = {.names_parts = true}})},
    {"Model.Launch.namesParts", needed_by(JobRequest{.launch = {.names_parts = true}})},
    {"Model.PartShare.part", needed_by(JobRequest{.launch = {.names_parts = true}})},
    {"Model.PartShare.tasks", needed_by(JobRequest{.launch = {.names_parts = true}})},
    {"Model.Ending.preempted", {Capability::tiers}},
    {"Model.Outcome.grace", {Capability::tiers}},
    {"Node.Instruction.suspend", link::needed_for<link::SetSuspended>},
    {"Node.Instruction.resume", link::needed_for<link::SetSuspended>},
    {"Node.Suspend.run", link::needed_for<link::SetSuspended>},
    {"Node.Continue.run", link::needed_for<link::SetSuspended>},
    {"Node.Continue.bound", link::needed_for<link::SetSuspended>},
    {"Node.Continue.cpus", link::needed_for<link::SetSuspended>},
    {"Node.RunRecord.suspended", link::needed_for<link::SetSuspended>},
    {"Model.Run.suspendedSince", link::needed_for<link::SetSuspended>},
    {"Model.Array.lastHasOwnNumber", needed_by(JobRequest{.array = Array{.last_has_own_number = true}})},
    {"Model.Part.wholeCores", needed_by(JobRequest{.demand = {.parts = {{.whole_cores = true}}}})},
    {"Model.StepShare.cards", needed_by(StepRequest{.gpus = one_gpu})},
    {"Model.StepShare.memory", needed_by(StepRequest{.memory = Megabytes{1}})},
    {"Model.StepShare.ranks", needed_by(StepRequest{.ranks_in_turn = 1})},
    {"Steps.Binding.cardsPerTask",
     needed_by(JobRequest{.demand = {.parts = {{.gpus = one_gpu, .gpus_per = Per::task}}}})},
};

// With why the job runs just the same on a node that skips it.
const std::map<std::string, std::string> safe_to_ignore{
    {"Steps.Start.onHost", "a node that skips it runs no job in a container"},
    {"Link.StartRun.needs", "it only repeats a check that the master has made"},
    {"Link.StartRun.restored", "the master has made the job append, and only a step's own files are emptied"},
    {"Link.RunEnded.undelivered", "only the master reads it"},
    {"Link.RunEnded.ranFor", "only the master reads it"},
    {"Model.Launch.oldError", "the job appends, and so loses nothing"},
    {"Model.Launch.oldOutput", "the job appends, and so loses nothing"},
    {"Model.OldContents.written", "only those two hold it"},
    {"Node.RunRecord.runningSince", "a supervisor only writes it"},
    {"Node.RunRecord.timeLimit", "a supervisor only writes it"},
    {"Node.GpuUse.measured", "its cards then never count as idle"},
    {"Node.GpuUse.watched", "its cards then never count as idle"},
    {"Node.GpuUse.worked", "its cards then never count as idle"},
    {"Model.MailRequest.onRequeue", "the master acts on it"},
    {"Model.MailRequest.atPercentOfLimit", "the master acts on it"},
    {"Model.MailRequest.noNotices", "the master acts on it"},
    {"Model.MailRequest.onTimeLimit", "the master acts on it"},
    {"Model.MailRequest.onInvalidDependency", "the master acts on it"},
    {"Model.MailRequest.onStageOut", "the master acts on it"},
    {"Model.MailRequest.forEachTask", "the master acts on it"},
    {"Model.JobRequest.notify", "the master acts on it"},
    {"Model.NotifyRequest.onBegin", "the master acts on it"},
    {"Model.NotifyRequest.onEnd", "the master acts on it"},
    {"Model.NotifyRequest.onFailure", "the master acts on it"},
    {"Model.NotifyRequest.onRequeue", "the master acts on it"},
    {"Model.NotifyRequest.onWarning", "the master acts on it"},
    {"Model.Hooks.fence", "the master runs it"},
    {"Model.JobRequest.requeueOnSilence", "the master acts on it"},
    {"Model.JobRequest.deadline", "the master acts on it"},
    {"Model.JobRequest.leastTime", "the master acts on it"},
    {"Model.Part.mayExceedMemory", "the master acts on it"},
    {"Model.Demand.tier", "the master acts on it"},
    {"Model.Run.tier", "the master acts on it"},
    {"Model.Run.suspendedFor", "the master acts on it"},
    {"Model.Run.suspendedBy", "the master acts on it"},
    {"Model.Run.yieldsTo", "the master acts on it"},
    {"Node.RunRecord.oneThreadACore", "only the worker reads it"},
    {"Model.Run.demand", "only optional variables use it"},
    {"Model.Demand.booking", "the master acts on it"},
    {"Model.Part.queue", "the master acts on it"},
    {"Model.Part.widening", "the master acts on it"},
    {"Model.Widening.none", "the master acts on it"},
    {"Model.Widening.sameTasks", "the master acts on it"},
    {"Model.Widening.moreTasks", "the master acts on it"},
    {"Model.Condition.delay", "the master acts on it"},
    {"Model.Context.optionalVariables", "they are optional"},
    {"Model.Launch.shIsBash", "its script runs under the node's sh, as it names"},
    {"Model.Note.atTimeLimit", "the note's other text is written"},
    {"Steps.Packet.socket", "a supervisor only writes it"},
    {"Steps.Drained.used", "a supervisor only writes it"},
};

// How many fields each type had in release 0.1.0. Never raise a number, and add no row.
const std::map<std::string, int> known_to_every_node{
    {"Api.SignalTarget", 3},   {"Link.CloseStep", 2},  {"Link.RunEnded", 3},     {"Link.SetTimeLimit", 2},
    {"Link.SignalRun", 3},     {"Link.StartRun", 3},   {"Link.StepBytes", 3},    {"Link.StopRun", 2},
    {"Model.After", 5},        {"Model.Allotment", 6}, {"Model.Array", 2},       {"Model.Condition", 2},
    {"Model.Consumption", 4},  {"Model.Context", 6},   {"Model.Count", 2},       {"Model.Demand", 6},
    {"Model.Dependency", 1},   {"Model.Ending", 11},   {"Model.GpuShare", 2},    {"Model.Hooks", 5},
    {"Model.Indices", 1},      {"Model.Job", 6},       {"Model.JobRef", 2},      {"Model.JobRequest", 14},
    {"Model.Label", 2},        {"Model.Launch", 12},   {"Model.MailRequest", 4}, {"Model.Moment", 4},
    {"Model.Note", 3},         {"Model.Number", 1},    {"Model.Outcome", 5},     {"Model.Part", 17},
    {"Model.Payload", 2},      {"Model.Per", 5},       {"Model.Program", 3},     {"Model.Resources", 4},
    {"Model.Run", 6},          {"Model.RunId", 2},     {"Model.SoftLimit", 2},   {"Model.StepLayout", 4},
    {"Model.StepShare", 3},    {"Model.Stride", 4},    {"Model.User", 4},        {"Model.WarningSignal", 3},
    {"Node.Assignment", 9},    {"Node.CpuSet", 1},     {"Node.Device", 2},       {"Node.GpuUse", 3},
    {"Node.Instruction", 7},   {"Node.NodeFault", 2},  {"Node.RunRecord", 14},   {"Steps.Abort", 1},
    {"Steps.Contribution", 1}, {"Steps.Down", 6},      {"Steps.Exited", 2},      {"Steps.Gathered", 2},
    {"Steps.Input", 1},        {"Steps.MpiEvent", 3},  {"Steps.Output", 3},      {"Steps.Packet", 6},
    {"Steps.Resize", 2},       {"Steps.Signal", 1},    {"Steps.Start", 15},      {"Steps.Stopping", 1},
    {"Steps.Terminate", 1},    {"Steps.Up", 6},        {"Steps.World", 3},
};

struct SchemaField {
  std::string name;
  int number = 0;
  std::string type;
};

std::multimap<std::string, SchemaField> fields_by_type() {
  const std::regex opening{R"(^(?:struct|enum) (\w+))"};
  const std::regex field{R"(^ +(\w+) @(\d+)(?: :(?:List\()*([\w.]+))?)"};
  std::multimap<std::string, SchemaField> fields;
  for (const auto& [prefix, path] : Labels{{"Api.", "common/protocol/api.capnp"},
                                           {"Link.", "common/protocol/link.capnp"},
                                           {"Model.", "common/protocol/model.capnp"},
                                           {"Node.", "worker/protocol/node.capnp"},
                                           {"Steps.", "common/steps/messages.capnp"}}) {
    std::string type;
    for (const std::string& line : split(read_file(path).value(), '\n')) {
      if (std::smatch found; std::regex_search(line, found, opening)) {
        type = prefix + found.str(1);
      } else if (std::regex_search(line, found, field)) {
        fields.emplace(type, SchemaField{.name = type + "." + found.str(1),
                                         .number = std::stoi(found.str(2)),
                                         .type = (found.str(3).contains('.') ? "" : prefix) + found.str(3)});
      }
    }
  }
  return fields;
}

// Without these a step's tasks run on all of their job's cpus, which only costs speed.
bool only_binds(const SchemaField& field) {
  static const std::regex names{
      R"(Steps\.(Start\.binding|Binding\.\w+|BindTo\.\w+|CpuMask\.cpus)|Node\.(Assignment\.cpus|Cpu\.\w+)|Model\.StepShare\.cpuPlaces)"};
  return std::regex_match(field.name, names);
}

TEST(Compatibility, EveryFieldThatAnOlderNodeWouldSkipIsAccountedFor) {
  const auto fields = fields_by_type();
  std::vector<std::string> to_visit{"Node.Instruction", "Steps.Packet", "Steps.Down", "Steps.Up", "Steps.MpiEvent"};
  std::set<std::string> visited;
  std::set<std::string> reached;
  while (!to_visit.empty()) {
    const std::string type = to_visit.back();
    to_visit.pop_back();
    if (!visited.insert(type).second) {
      continue;
    }
    const int known = known_to_every_node.contains(type) ? known_to_every_node.at(type) : 0;
    for (auto [entry, end] = fields.equal_range(type); entry != end; ++entry) {
      const SchemaField& field = entry->second;
      reached.insert(field.name);
      to_visit.push_back(field.type);
      EXPECT_TRUE(field.number < known || tied_to_a_capability.contains(field.name) ||
                  safe_to_ignore.contains(field.name) || only_binds(field))
          << field.name << " is new: give it a Capability, or list it as safe to ignore";
    }
  }
  for (const auto& [type, count] : known_to_every_node) {
    EXPECT_TRUE(visited.contains(type) && fields.contains(type)) << type << " is not reached; has it been renamed?";
  }
  for (const auto& [name, needed] : tied_to_a_capability) {
    EXPECT_TRUE(reached.contains(name) && !needed.empty() && own_capabilities.covers(needed)) << name;
  }
}

TEST(Compatibility, APeerThatStatesNothingHasWhatTheFirstReleaseHad) {
  using enum Capability;
  const Capabilities first{notes, warning_signal, steps, several_nodes, gpu_fractions, signals, time_limit_changes};
  const std::string no_fields = encode(link::Joined{});
  EXPECT_EQ(decode<Hardware>(no_fields)->capabilities, first);
  EXPECT_EQ(decode<link::Welcome>(no_fields)->capabilities, first);
  EXPECT_EQ(decode<SupervisorHello>(no_fields)->capabilities, first);
}

TEST(Compatibility, ANodeHearsWhatARunNeedsEvenIfItHasNoNameForThat) {
  const link::StartRun order{.job = {.request = {.launch = {.notes = {Note{}}}}}};
  EXPECT_EQ(decode<link::StartRun>(encode(order))->needs, Capabilities{Capability::notes});
  const auto later = Capabilities::from_bits(1ULL << 40U);
  EXPECT_EQ(decode<link::StartRun>(encode(link::StartRun{.needs = later}))->needs, later);
}

}  // namespace
}  // namespace allot::worker
