#include "master/core/clients/diagnostics.h"

#include <algorithm>

#include "common/text/lists.h"

namespace allot {

Result<> Diagnostics::start(const Caller& caller, const diagnostics::Questions& questions,
                            diagnostics::Diagnosis so_far, Time now) {
  // Each starts a process on every node.
  constexpr std::ptrdiff_t most_of_one_user = 2;
  if (std::ranges::count(open_, caller.user.uid, [](const auto& open) { return open.second.asker; }) >=
      most_of_one_user) {
    return fail(Error{.cause = "your earlier checks of the nodes are still under way", .remedy = "try again shortly"});
  }
  // From the clock, so that an answer meant for the master before a restart matches nothing.
  const auto id = last_id_ = std::max(last_id_ + 1, static_cast<std::uint64_t>(now.time_since_epoch().count()));
  const std::size_t probed = so_far.nodes.size();
  diagnostics::Probe probe{.id = id, .asker = caller.user, .questions = questions};
  if (caller.user.uid == root_uid && !caller.trusted) {
    probe.questions.directory.clear();  // it may not have root look around on other nodes
  }
  const bool needs_relay = std::ranges::any_of(
      so_far.nodes, [&](const auto& report) { return !nodes_.find(report.node)->session->master_host.empty(); });
  so_far.accounts_failure = "the account database did not answer in time";
  open_[id] = {.client = caller.id,
               .asker = caller.user.uid,
               .started = now,
               .diagnosis = std::move(so_far),
               .unanswered = probed + 1,
               .watch = clients_.on_disconnect(
                   caller.id, [this, id](Disconnect /*how*/, Time /*now*/) { open_.at(id).client.reset(); }),
               .timeout = clients_.after(diagnostics::timeout, now, [this, id](Time /*now*/) { finish(id); })};
  if (needs_relay) {
    streams_.find_relay_port(caller.user.uid, [this, probe](const Result<std::string>& port, Time /*now*/) {
      probe_nodes(probe, port.value_or(""));
    });
  } else {
    probe_nodes(std::move(probe), "");
  }
  host_.find_uids(transformed(questions.logins, &diagnostics::Login::name), now,
                  [this, id, logins = questions.logins](const Result<Host::Uids>& uids, Time /*now*/) {
                    on_uids_found(id, logins, uids);
                  });
  return {};
}

void Diagnostics::probe_nodes(diagnostics::Probe probe, const std::string& relay_port) {
  const auto found = open_.find(probe.id);
  if (found == open_.end()) {
    return;
  }
  for (const diagnostics::NodeReport& report : found->second.diagnosis.nodes) {
    if (const Node* node = nodes_.find(report.node); node != nullptr && node->connected()) {
      const std::string& host = node->session->master_host;
      probe.relay = host.empty() || relay_port.empty() ? "" : fmt::format("{}:{}", host, relay_port);
      nodes_.send(report.node, probe);
    }
  }
}

void Diagnostics::on_uids_found(std::uint64_t id, const std::vector<diagnostics::Login>& logins,
                                const Result<Host::Uids>& uids) {
  const auto found = open_.find(id);
  if (found == open_.end()) {
    return;
  }
  diagnostics::Diagnosis& diagnosis = found->second.diagnosis;
  diagnosis.accounts_failure = uids ? "" : uids.error().cause;
  for (std::size_t at = 0; uids && at < logins.size(); ++at) {
    if (uids->at(at) != logins[at].uid) {
      diagnosis.differing.push_back({logins[at].name, uids->at(at)});
    }
  }
  if (--found->second.unanswered == 0) {
    finish(id);
  }
}

void Diagnostics::on_probed(const std::string& node, diagnostics::Probed probed, Time now) {
  const auto found = open_.find(probed.id);
  if (found == open_.end()) {
    return;
  }
  Open& open = found->second;
  const auto report = std::ranges::find(open.diagnosis.nodes, node, &diagnostics::NodeReport::node);
  if (report == open.diagnosis.nodes.end() || report->answers) {
    return;
  }
  report->answers = std::move(probed.answers);
  // A node's word goes into the arithmetic. Its clock was read at some time between our asking and now.
  constexpr Duration farthest = std::chrono::years{100};
  const Time clock = std::clamp(probed.clock, now - farthest, now + farthest);
  report->clock_lead = clock - std::clamp(clock, std::min(open.started, now), now);
  if (--open.unanswered == 0) {
    finish(probed.id);
  }
}

void Diagnostics::finish(std::uint64_t id) {
  auto done = open_.extract(id);
  if (const auto& client = done.mapped().client) {
    clients_.send(*client, {std::move(done.mapped().diagnosis)});
  }
}

}  // namespace allot
