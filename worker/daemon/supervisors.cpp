#include "worker/daemon/supervisors.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/log.h"
#include "common/text/strings.h"
#include "worker/host/process_tree.h"

namespace allot::worker {
namespace {

constexpr Duration idle_time = std::chrono::seconds{2};

void kill_supervisor(const std::string& name) {
  for (const auto pid : all_pids()) {
    const auto arguments = split(read_file(fmt::format("/proc/{}/cmdline", pid)).value_or(""), '\0');
    if (arguments.size() > 4 && arguments[1] == "serve" && arguments[4] == name) {
      ::kill(pid, SIGKILL);
    }
  }
}

}  // namespace

Supervisors::Supervisors(EventLoop& loop, ClusterDirectory cluster, std::string node, const Ledger& ledger,
                         std::string cgroup, Handlers handlers)
    : loop_(loop),
      cluster_(std::move(cluster)),
      node_(std::move(node)),
      state_(cluster_.worker_state(node_)),
      ledger_(ledger),
      cgroup_(std::move(cgroup)),
      handlers_(std::move(handlers)) {}

Supervisors::~Supervisors() {
  for (auto& member : members_) {
    member.watch = {};
    if (member.process) {
      member.process->detach();
    }
  }
}

std::vector<RunRecord> Supervisors::take_over() {
  for (auto& name : list_directory(state_.sockets())) {
    auto& member = members_.emplace_back(std::move(name));
    if (auto socket = connect_unix(state_.socket(member.name))) {
      set_nonblocking(socket->get());
      member.socket.emplace(*std::move(socket));
    }
  }
  std::map<std::uint32_t, RunRecord> records;
  const auto deadline = wall_clock() + std::chrono::seconds{60};
  for (auto& member : members_) {
    if (auto record = member.socket ? await_greeting(member, deadline) : std::nullopt) {
      member.duty = {record->run, record->page};
      records[member.duty->page] = *std::move(record);
    }
  }
  // Only now is the ledger complete: nothing that the last worker ordered can still begin.
  for (auto& record : ledger_.records()) {
    if (records.emplace(record.page, record).second && !record.end) {
      const auto dead = std::ranges::find_if(members_, [&](const Member& member) {
        return member.name == record.supervisor && !member.socket && !member.duty;
      });
      auto& member = dead != members_.end() ? *dead : members_.emplace_back(record.supervisor);
      member.duty = {record.run, record.page};
      member.greeted = true;
    }
  }
  for (auto& member : members_) {
    due_.push_back(&member);
    if (!member.socket) {
      continue;
    }
    listen_to(member);
    if (member.duty) {
      busy_[member.duty->run] = &member;
    } else {
      idle_.push_back(&member);
    }
  }
  std::vector<RunRecord> known;
  known.reserve(records.size());
  for (auto& [page, record] : records) {
    known.push_back(std::move(record));
  }
  return known;
}

std::optional<RunRecord> Supervisors::await_greeting(Member& member, Time deadline) {
  auto frame = member.socket->receive();
  while (frame && !*frame && wait_readable(member.socket->fd(), std::max(deadline - wall_clock(), Duration{}))) {
    frame = member.socket->receive();
  }
  auto report = frame && *frame ? decode<Report>(**frame) : fail("it does not answer");
  if (auto* greeting = report ? std::get_if<Greeting>(&report->body) : nullptr) {
    member.greeted = true;
    return std::move(greeting->running);
  }
  if (frame) {
    // Left alive, it might yet start a run that we are about to say was never started.
    log::error("supervisor {} does not answer, and is killed", member.name);
    kill_supervisor(member.name);
  }
  member.socket.reset();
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
Result<Supervisors::Member*> Supervisors::hire() {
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
  auto& member = members_.emplace_back(std::move(name), FrameSocket{*std::move(socket)}, *std::move(process));
  listen_to(member);
  return &member;
}

void Supervisors::listen_to(Member& member) {
  member.watch = loop_.watch(member.socket->fd(), [this, &member] {
    if (member.socket->unsent_bytes() > 0) {
      due_.push_back(&member);
    }
    read_reports(member);
  });
}

void Supervisors::assign(Assignment assignment) {
  const Duty duty{assignment.record.run, assignment.record.page};
  const auto hired = idle_.empty() ? hire() : idle_.back();
  if (!hired) {
    handlers_.on_abandoned(duty.run, {.ending = Ending::node_fault,
                                      .detail = fmt::format("cannot start on {}: {}", node_, hired.error().cause)});
    return;
  }
  auto& member = **hired;
  std::erase(idle_, &member);
  member.duty = duty;
  member.stands_by = false;
  busy_[duty.run] = &member;
  send(member, {std::move(assignment)});
}

void Supervisors::instruct(RunId run, const Instruction& instruction) {
  // The two ends of a step repeat what is lost, and that must not pile up behind a supervisor that is stuck.
  constexpr std::size_t most_unsent = 32U << 20U;
  const auto busy = busy_.find(run);
  if (busy != busy_.end() && (busy->second->socket->unsent_bytes() < most_unsent ||
                              !std::holds_alternative<link::StepBytes>(instruction.body))) {
    send(*busy->second, instruction);
  }
}

void Supervisors::send(Member& member, const Instruction& instruction) {
  if (member.socket->unsent_bytes() == 0) {
    due_.push_back(&member);
  }
  member.socket->queue(encode(instruction));
}

void Supervisors::read_reports(Member& member) {
  do {
    const auto frame = member.socket->receive();
    if (!frame) {
      on_gone(member);
      return;
    }
    if (!*frame) {
      return;
    }
    if (auto report = decode<Report>(**frame)) {
      hear(member, *std::move(report));
    } else {
      log::warning("a report of supervisor {} is ignored: {}", member.name, report.error().line());
    }
  } while (member.socket->has_frame());
}

void Supervisors::hear(Member& member, Report report) {
  member.greeted = true;
  if (const auto* finished = std::get_if<Finished>(&report.body)) {
    busy_.erase(finished->end.run);
    member.duty.reset();
    if (finished->reusable) {
      member.idle_since = wall_clock();
      idle_.push_back(&member);
    }
  }
  handlers_.on_report(std::move(report));
}

void Supervisors::on_gone(Member& member) {
  member.watch = {};
  member.socket.reset();
  member.process.reset();
  std::erase(idle_, &member);
  std::erase(due_, &member);
  if (member.duty) {
    busy_.erase(member.duty->run);
  } else if (!path_exists(state_.socket(member.name))) {
    dismiss(member);
    return;
  }
  auto sweeper = start("sweep", member.name, -1);
  if (!sweeper) {
    log::error("cannot clear up after supervisor {}: {}", member.name, sweeper.error().line());
    dismiss(member);
    return;
  }
  member.process = *std::move(sweeper);
  member.watch = loop_.watch(member.process->fd(), [this, &member] { dismiss(member); });
}

void Supervisors::dismiss(Member& member) {
  const auto duty = member.duty;
  const bool greeted = member.greeted;
  ::unlink(state_.socket(member.name).c_str());
  members_.remove_if([&](const Member& other) { return &other == &member; });
  if (!duty) {
    return;
  }
  const auto record = ledger_.read(duty->page);
  if (record && record->run == duty->run && record->end) {
    handlers_.on_report({Finished{.end = *record->end, .fault = record->fault}});
  } else if (record && record->boot != boot_identity()) {
    handlers_.on_abandoned(duty->run, {.ending = Ending::node_lost, .detail = fmt::format("{} restarted", node_)});
  } else if (greeted || record) {
    handlers_.on_abandoned(duty->run,
                           {.ending = Ending::node_lost, .detail = fmt::format("its supervisor on {} died", node_)});
  } else {
    handlers_.on_abandoned(
        duty->run, {.ending = Ending::node_fault,
                    .detail = fmt::format("a supervisor does not start on {}; the worker's log says why", node_)});
  }
}

void Supervisors::attend_to(Member& member) {
  if (!member.socket) {
    on_gone(member);
    return;
  }
  // A broken connection is still read to its end.
  const bool open = member.socket->flush().has_value();
  member.watch.want({.write = open && member.socket->unsent_bytes() > 0});
  if (member.socket->has_frame()) {
    read_reports(member);
  }
}

std::optional<Time> Supervisors::advance(Time now) {
  while (!due_.empty()) {
    auto& member = *due_.back();
    due_.pop_back();
    attend_to(member);
  }
  return retire_idle(now);
}

// The last to leave is replaced by a new one, which holds nothing of any job and spares the next its start-up.
std::optional<Time> Supervisors::retire_idle(Time now) {
  while (!idle_.empty()) {
    const Member& oldest = *idle_.front();
    if (!winding_down_ && oldest.stands_by && idle_.size() == 1) {
      break;
    }
    if (!winding_down_ && std::chrono::abs(now - oldest.idle_since) < idle_time) {
      return oldest.idle_since + idle_time;
    }
    ::shutdown(oldest.socket->fd(), SHUT_WR);
    idle_.erase(idle_.begin());
    if (!idle_.empty() || winding_down_) {
      continue;
    }
    if (const auto hired = hire()) {
      idle_.emplace_back(*hired)->stands_by = true;
    }
  }
  return std::nullopt;
}

}  // namespace allot::worker
