#include "master/core/nodes/master_pair.h"

#include <algorithm>

#include "common/text/copy_state.h"
#include "common/text/endpoint.h"
#include "master/core/effects/mail.h"

namespace allot {
namespace {

// A daemon that restarts is back before anyone is told.
constexpr Duration patience_with_pair = std::chrono::seconds{10};
constexpr std::size_t most_tenures = 256;

bool is_ip_address(const std::string& host) {
  return host.starts_with('[') || (!host.empty() && host.find_first_not_of("0123456789.") == std::string::npos);
}

}  // namespace

MasterPair::MasterPair(Records& records, const Scheduler& scheduler, NodeRegistry& nodes, Host& host, Outbox& outbox,
                       Time now)
    : records_(records),
      scheduler_(scheduler),
      nodes_(nodes),
      host_(host),
      outbox_(outbox),
      stored_(records.setting<StoredPair>()) {
  if (const auto standby = host_.standby()) {
    begin_tenure(*standby, now);
  }
}

// A host leads only in epochs of one parity, which tells the two apart whatever they are called.
void MasterPair::begin_tenure(const StandbyView& standby, Time now) {
  std::vector<Tenure>& tenures = stored_.tenures;
  Tenure own{.epoch = standby.term.epoch, .since = now, .host = host_.facts().name};
  const auto is_here = [&](const Tenure& one) { return one.epoch % 2 == own.epoch % 2 && one.host == own.host; };
  if (tenures.empty()) {
    tenures.push_back(std::move(own));
    records_.save(stored_);
    for (const Node* node : nodes_.local_nodes()) {
      on_node_up(*node);
    }
    return;
  }
  if (is_here(tenures.back())) {
    return;
  }
  const std::string former = tenures.back().host;
  const auto earlier = std::find_if(tenures.rbegin(), tenures.rend(), is_here);
  own.node = earlier == tenures.rend() ? "" : earlier->node;
  own.first_job = records_.setting<Counters>().next_job;
  tenures.push_back(std::move(own));
  if (tenures.size() > most_tenures) {
    tenures.erase(tenures.begin());
  }
  ++stored_.takeovers;
  stored_.told_of_copy = true;
  records_.save(stored_);
  tell_admins("takeover", fmt::format("{} has taken over as the master", host_.facts().name),
              fmt::format("There is no second copy of the queue until {} is back as the standby.{}", former,
                          move_dashboard(standby)));
}

// An address of the other host cannot be bound here. Listening on all of ours might show it to more than was meant.
std::string MasterPair::move_dashboard(const StandbyView& standby) {
  auto dashboard = records_.setting<StoredDashboard>();
  Address address = split_address(dashboard.address);
  if (dashboard.token.empty() || !is_ip_address(address.host) || address.is_wildcard() || address.is_loopback()) {
    return "";
  }
  const std::string own = address_of_endpoint(standby.master_endpoint).host;
  address.host = is_ip_address(own) ? own : "127.0.0.1";
  dashboard.address = address.text();
  records_.save(dashboard);
  return fmt::format(" The dashboard is now on {}, which `allot dashboard --listen` changes.", dashboard.address);
}

void MasterPair::on_node_up(const Node& node) {
  if (stored_.tenures.empty() || !node.is_on_masters_host()) {
    return;
  }
  std::string& name = stored_.tenures.back().node;
  const Node* present = nodes_.find(name);
  if (present == nullptr || !present->is_on_masters_host() || (present->only_user() && !node.only_user())) {
    name = node.name();
    records_.save(stored_);
  }
}

Result<std::string> MasterPair::submit_host_of(const StoredJob& job) const {
  const std::vector<Tenure>& tenures = stored_.tenures;
  const auto later = std::ranges::upper_bound(tenures, job.job.id, {}, &Tenure::first_job);
  if (!job.via.empty() || later == tenures.end()) {
    return job.via;
  }
  const Tenure& then = later == tenures.begin() ? *later : *std::prev(later);
  if (then.epoch % 2 == tenures.back().epoch % 2 && then.host == tenures.back().host) {
    return std::string{};
  }
  if (then.node.empty()) {
    return fail(
        {.cause = fmt::format("it was submitted on {}, which is no longer the master and has no worker", then.host),
         .remedy = "submit it again"});
  }
  return then.node;
}

std::optional<api::PairView> MasterPair::view() const {
  const std::optional<StandbyView> standby = host_.standby();
  if (!standby) {
    return std::nullopt;
  }
  const bool has_taken_over = stored_.takeovers > 0 && !stored_.tenures.empty();
  return api::PairView{.master_host = host_.facts().name,
                       .standby = *standby,
                       .took_over = has_taken_over ? std::optional{stored_.tenures.back().since} : std::nullopt,
                       .takeovers = stored_.takeovers,
                       .master_has_worker = !nodes_.local_nodes().empty()};
}

void MasterPair::advance(Time now) {
  wake_at_.reset();
  const std::optional<StandbyView> standby = host_.standby();
  if (seen_ && (!standby || standby->endpoint != seen_->endpoint)) {
    nodes_.distrust_other_host();
  }
  if (standby != seen_) {
    nodes_.tell_of_masters(standby && seen_ && standby->term != seen_->term);
    if (standby) {
      begin_tenure(*standby, now);
    }
    seen_ = standby;
  }
  if (standby) {
    watch_copy(*standby, now);
    watch_etcd(*standby, now);
    return;
  }
  behind_since_ = etcd_silent_since_ = std::nullopt;
  if (stored_.told_of_copy || stored_.told_of_etcd) {
    stored_.told_of_copy = stored_.told_of_etcd = false;
    records_.save(stored_);
  }
}

// Trouble is news once it has lasted, and its end is news if the trouble was. `told` is a field of stored_.
bool MasterPair::take_news(bool is_well, std::optional<Time>& unwell_since, bool& told, Time now) {
  unwell_since = is_well ? std::nullopt : std::optional{unwell_since.value_or(now)};
  if (is_well != told) {
    return false;
  }
  if (unwell_since && now < *unwell_since + patience_with_pair) {
    wake_at_ = sooner(wake_at_, *unwell_since + patience_with_pair);
    return false;
  }
  told = !is_well;
  records_.save(stored_);
  return true;
}

void MasterPair::watch_copy(const StandbyView& standby, Time now) {
  const bool is_well = standby.state == CopyState::in_sync;
  if (!take_news(is_well, behind_since_, stored_.told_of_copy, now)) {
    return;
  }
  const std::string headline = fmt::format("The standby {} is {}", standby.host, words_for(standby.state));
  if (is_well) {
    tell_admins("standby_in_sync", headline, "It has a copy of the queue, and can take over.");
  } else {
    tell_admins(standby.state == CopyState::away ? "standby_away" : "standby_behind", headline,
                fmt::format("Jobs run on, but only {} has the queue, and nothing can take over from it. "
                            "`allot doctor` says what to do.",
                            host_.facts().name));
  }
}

void MasterPair::watch_etcd(const StandbyView& standby, Time now) {
  const bool is_well = !standby.automatic || standby.etcd_answers;
  if (!take_news(is_well, etcd_silent_since_, stored_.told_of_etcd, now)) {
    return;
  }
  if (!is_well) {
    tell_admins("etcd_lost", "etcd does not answer",
                "Jobs run on, but if either master's host is lost too, the queue stands still until an admin acts.");
  } else if (standby.automatic) {
    tell_admins("etcd_back", "etcd answers again", "The standby can take over by itself.");
  }
}

void MasterPair::tell_admins(std::string event, const std::string& headline, const std::string& details) {
  outbox_.alerts.push_back({.event = std::move(event), .text = fmt::format("{}. {}", headline, details)});
  mail_admins(outbox_, scheduler_.site(), host_.facts(), headline, details);
}

}  // namespace allot
