#include "worker/daemon/supervisors.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/log.h"
#include "common/text/lists.h"

namespace allot::worker {
namespace {

constexpr Duration idle_time = std::chrono::seconds{2};

// One that is stuck on a mount may not die, and must never be waited for.
void drop_stuck(Process& supervisor) {
  supervisor.signal(SIGKILL);
  ::waitpid(supervisor.pid(), nullptr, WNOHANG);
  supervisor.detach();
}

}  // namespace

Supervisors::Supervisors(EventLoop& loop, ClusterDirectory cluster, std::string node, const RunJournal& journal,
                         std::string cgroup, Handlers handlers)
    : loop_(loop),
      cluster_(std::move(cluster)),
      node_(std::move(node)),
      state_(cluster_.worker_state(node_)),
      journal_(journal),
      cgroup_(std::move(cgroup)),
      handlers_(std::move(handlers)) {}

Supervisors::~Supervisors() {
  for (auto& entry : entries_) {
    entry.watch = {};
    if (entry.process) {
      entry.process->detach();
    }
    if (entry.stuck) {
      entry.stuck->detach();
    }
  }
}

std::vector<RunRecord> Supervisors::adopt() {
  for (auto& name : list_directory(state_.sockets())) {
    auto& entry = entries_.emplace_back(std::move(name));
    if (auto socket = connect_unix(state_.socket(entry.name))) {
      set_nonblocking(socket->get());
      entry.socket.emplace(*std::move(socket));
    }
  }
  std::map<std::uint32_t, RunRecord> records;
  const auto deadline = wall_clock() + std::chrono::seconds{5};
  for (auto& entry : entries_) {
    if (auto record = entry.socket ? await_hello(entry, deadline) : std::nullopt) {
      entry.assigned = AssignedRun{.run = record->run, .page = record->page};
      records[entry.assigned->page] = *std::move(record);
    }
  }
  // Only now is the journal complete: nothing that the last worker ordered can still begin.
  for (auto& record : journal_.records()) {
    if (records.emplace(record.page, record).second && !record.end) {
      const auto dead = std::ranges::find_if(entries_, [&](const Entry& entry) {
        return entry.name == record.supervisor && !entry.socket && !entry.assigned;
      });
      auto& entry = dead != entries_.end() ? *dead : entries_.emplace_back(record.supervisor);
      entry.assigned = AssignedRun{.run = record.run, .page = record.page};
      entry.greeted = true;
    }
  }
  for (auto& entry : entries_) {
    due_.push_back(&entry);
    if (!entry.socket) {
      continue;
    }
    listen_to(entry);
    if (entry.assigned) {
      busy_[entry.assigned->run] = &entry;
    } else {
      on_idle(entry);
    }
  }
  return transformed(records, [](const auto& entry) { return entry.second; });
}

std::optional<RunRecord> Supervisors::await_hello(Entry& entry, Time deadline) {
  auto frame = entry.socket->receive();
  while (frame && !*frame && wall_clock() < deadline) {
    if (!wait_readable(entry.socket->fd(), std::chrono::milliseconds{100})) {
      signal(entry, SIGCONT);
    }
    frame = entry.socket->receive();
  }
  auto report = frame && *frame ? decode<Report>(**frame) : fail("it does not answer");
  if (auto* hello = report ? std::get_if<SupervisorHello>(&report->body) : nullptr) {
    entry.greeted = true;
    if (hello->running && !hello->capabilities.covers(own_capabilities)) {
      older_runs_.push_back({hello->running->run, hello->capabilities});
    }
    return std::move(hello->running);
  }
  if (frame) {
    // One that has a run can have been given no other.
    for (RunRecord& record : journal_.records()) {
      if (record.supervisor == entry.name && !record.end) {
        entry.greeted = true;
        return std::move(record);
      }
    }
    // Left alive, it might yet start a run that we are about to say was never started.
    log::error("supervisor {} does not answer, and is killed", entry.name);
    signal(entry, SIGKILL);
  }
  entry.socket.reset();
  return std::nullopt;
}

Result<Process> Supervisors::start(const char* action, const std::string& name, int listener) const {
  static const auto program = sibling_program("allot-supervisor");
  Spawn spawn{.arguments = {program, action, cluster_.path(), node_, name},
              .descriptors = {-1, -1, log::descriptor(), listener},
              .directory = "/",
              .own_session = true};
  if (!cgroup_.empty()) {
    spawn.arguments.push_back(cgroup_);
  }
  return Process::start(spawn);
}

// Its socket is there before it is, so a worker that follows us cannot overlook it.
Result<Supervisors::Entry*> Supervisors::spawn() {
  auto name = fmt::format("{:012x}", random_number() >> 16U);
  const auto path = state_.socket(name);
  const auto listener = TRY(listen_unix(path, 0600));
  auto socket = connect_unix(path);
  auto process = socket ? start("serve", name, listener.get()) : fail(socket.error());
  if (!process) {
    ::unlink(path.c_str());
    return fail(process.error());
  }
  set_nonblocking(socket->get());
  auto& entry = entries_.emplace_back(std::move(name), FrameSocket{*std::move(socket)}, *std::move(process));
  listen_to(entry);
  return &entry;
}

void Supervisors::listen_to(Entry& entry) {
  entry.watch = loop_.watch(entry.socket->fd(), [this, &entry] {
    if (entry.socket->unsent_bytes() > 0) {
      due_.push_back(&entry);
    }
    read_reports(entry);
  });
}

void Supervisors::assign(Assignment assignment) {
  const AssignedRun assigned{.run = assignment.record.run, .page = assignment.record.page};
  const auto spawned = idle_.empty() ? spawn() : idle_.back();
  if (!spawned) {
    handlers_.on_abandoned(
        assigned.run,
        {.ending = Ending::node_fault, .detail = fmt::format("cannot start on {}: {}", node_, spawned.error().cause)});
    return;
  }
  auto& entry = **spawned;
  std::erase(idle_, &entry);
  entry.assigned = assigned;
  entry.is_spare = false;
  busy_[assigned.run] = &entry;
  send(entry, {std::move(assignment)});
}

std::string Supervisors::workspace_note(RunId run) const {
  const auto found = busy_.find(run);
  return found == busy_.end() ? "" : state_.workspace_note(found->second->name);
}

void Supervisors::instruct(RunId run, const Instruction& instruction) {
  // The two ends of a step repeat what is lost, and that must not pile up behind a supervisor that is stuck.
  constexpr std::size_t most_unsent = 32U << 20U;
  const auto busy = busy_.find(run);
  if (busy == busy_.end()) {
    return;
  }
  Entry& entry = *busy->second;
  if (const auto* stop = std::get_if<link::StopRun>(&instruction.body)) {
    entry.assigned->stop = entry.assigned->stop.value_or(stop->outcome);
    entry.assigned->stop->used = {};  // another node's
  } else if (const auto* limit = std::get_if<link::SetTimeLimit>(&instruction.body)) {
    entry.assigned->new_limit = *limit;
  }
  if (entry.socket->unsent_bytes() < most_unsent || !std::holds_alternative<link::StepBytes>(instruction.body)) {
    send(entry, instruction);
  }
}

void Supervisors::send(Entry& entry, const Instruction& instruction) {
  if (entry.socket->unsent_bytes() == 0) {
    due_.push_back(&entry);
  }
  entry.socket->queue(encode(instruction));
}

void Supervisors::read_reports(Entry& entry) {
  do {
    const auto frame = entry.socket->receive();
    if (!frame) {
      on_gone(entry);
      return;
    }
    if (!*frame) {
      return;
    }
    if (auto report = decode<Report>(**frame)) {
      on_report(entry, *std::move(report));
    } else {
      log::warning("a report of supervisor {} is ignored: {}", entry.name, report.error().line());
    }
  } while (entry.socket->has_frame());
}

void Supervisors::on_report(Entry& entry, Report report) {
  entry.greeted = true;
  if (entry.assigned) {
    entry.assigned->heard = true;
  }
  if (const auto* finished = std::get_if<Finished>(&report.body)) {
    busy_.erase(finished->end.run);
    entry.assigned.reset();
    if (finished->reusable) {
      on_idle(entry);
    }
  }
  handlers_.on_report(std::move(report));
}

// One that an earlier worker started may be of an earlier release, so it gets no further run.
void Supervisors::on_idle(Entry& entry) {
  if (entry.process) {
    entry.idle_since = wall_clock();
    idle_.push_back(&entry);
  } else {
    ::shutdown(entry.socket->fd(), SHUT_WR);
  }
}

void Supervisors::on_gone(Entry& entry) {
  entry.watch = {};
  entry.socket.reset();
  entry.process.reset();
  std::erase(idle_, &entry);
  std::erase(due_, &entry);
  if (entry.assigned) {
    busy_.erase(entry.assigned->run);
  } else if (!path_exists(state_.socket(entry.name))) {
    remove(entry);
    return;
  }
  auto sweeper = start("sweep", entry.name, -1);
  if (!sweeper) {
    log::error("cannot clear up after supervisor {}: {}", entry.name, sweeper.error().line());
    remove(entry);
    return;
  }
  entry.process = *std::move(sweeper);
  entry.watch = loop_.watch(entry.process->fd(), [this, &entry] { remove(entry); });
}

void Supervisors::remove(Entry& entry) {
  const auto assigned = entry.assigned;
  const bool greeted = entry.greeted;
  if (entry.stuck) {
    drop_stuck(*entry.stuck);
  }
  ::unlink(state_.socket(entry.name).c_str());
  entries_.remove_if([&](const Entry& other) { return &other == &entry; });
  if (!assigned) {
    return;
  }
  const auto record = journal_.read(assigned->page);
  if (record && record->run == assigned->run && record->end) {
    handlers_.on_report({Finished{.end = *record->end, .fault = record->fault}});
  } else if (assigned->killed_for) {
    handlers_.on_abandoned(assigned->run, *assigned->killed_for);
  } else if (record && record->boot != boot_identity()) {
    handlers_.on_abandoned(assigned->run, {.ending = Ending::node_lost, .detail = fmt::format("{} restarted", node_)});
  } else if (greeted || record) {
    handlers_.on_abandoned(assigned->run,
                           {.ending = Ending::node_lost, .detail = fmt::format("its supervisor on {} died", node_)});
  } else {
    handlers_.on_abandoned(
        assigned->run, {.ending = Ending::node_fault,
                        .detail = fmt::format("a supervisor does not start on {}; the worker's log says why", node_)});
  }
}

void Supervisors::exchange_frames(Entry& entry) {
  if (!entry.socket) {
    on_gone(entry);
    return;
  }
  // A broken connection is still read to its end.
  const bool open = entry.socket->flush().has_value();
  entry.watch.want({.write = open && entry.socket->unsent_bytes() > 0});
  if (entry.socket->has_frame()) {
    read_reports(entry);
  }
}

std::optional<Time> Supervisors::advance(Time now) {
  const auto next_check = check_busy(now);
  while (!due_.empty()) {
    auto& entry = *due_.back();
    due_.pop_back();
    exchange_frames(entry);
  }
  return sooner(next_check, stop_idle(now));
}

// The last to leave is replaced by a new one, which holds nothing of any job and spares the next its start-up.
std::optional<Time> Supervisors::stop_idle(Time now) {
  while (!idle_.empty()) {
    const Entry& oldest = *idle_.front();
    if (!keeps_no_idle_ && oldest.is_spare && idle_.size() == 1) {
      break;
    }
    if (!keeps_no_idle_ && now - oldest.idle_since < idle_time) {
      return oldest.idle_since + idle_time;
    }
    ::shutdown(oldest.socket->fd(), SHUT_WR);
    signal(oldest, SIGCONT);
    idle_.erase(idle_.begin());
    if (!idle_.empty() || keeps_no_idle_) {
      continue;
    }
    if (const auto spawned = spawn()) {
      idle_.emplace_back(*spawned)->is_spare = true;
    }
  }
  return std::nullopt;
}

}  // namespace allot::worker
