#include "master/etcd/poller.h"

#include <algorithm>

#include "common/text/strings.h"

namespace allot::etcd {
namespace {

constexpr std::string_view silence = "it does not answer";
// After a call to each member, these take longer than an election does.
constexpr std::size_t calls_until_outage = 8;

}  // namespace

std::optional<Call> Poller::advance(const replication::EtcdOrders& orders, Time now) {
  const bool is_another_etcd = orders.failover != orders_.failover;
  if (is_another_etcd) {
    failures_.assign(orders.failover.etcd.size(), std::string{silence});
    unanswered_.clear();
    member_ = 0;
    calls_since_answer_ = 0;
  }
  const bool is_urgent = is_another_etcd || (orders.swap && orders.swap != orders_.swap);
  orders_ = orders;
  const bool clock_went_back = due_ > now + interval;
  if (orders.failover.etcd.empty() || (now < due_ && !is_urgent && !clock_went_back)) {
    return std::nullopt;
  }
  if (calls_since_answer_++ > 0) {
    member_ = (member_ + 1) % orders.failover.etcd.size();
  }
  std::erase_if(unanswered_, [&](const auto& entry) {
    const bool is_over = now > entry.second.at + longest_call;
    if (is_over) {
      failures_[entry.second.member] = silence;
    }
    return is_over;
  });
  unanswered_[++last_id_] = {member_, now};
  due_ = now + interval;
  Call call{
      .id = last_id_, .member = orders.failover.etcd[member_], .cluster = cluster_, .holds_lease = orders.hold_lease};
  if (orders.swap) {
    call.desired = orders.swap->desired;
    call.expected = orders.swap->expected;
  }
  return call;
}

std::optional<replication::Reading> Poller::on_answer(const Answer& answer, Time now) {
  const auto made = unanswered_.extract(answer.id);
  // A host that was paused may find an answer which has long been untrue.
  if (!made || now > made.mapped().at + longest_call) {
    return std::nullopt;
  }
  if (!answer.failure.empty()) {
    failures_[made.mapped().member] = answer.failure;
    if (calls_since_answer_ < failures_.size()) {
      due_ = now;
    }
    return std::nullopt;
  }
  unanswered_.erase(unanswered_.begin(), unanswered_.lower_bound(answer.id));
  member_ = made.mapped().member;
  std::ranges::fill(failures_, silence);
  calls_since_answer_ = 0;
  return replication::Reading{.term = answer.term, .leased = answer.leased};
}

std::optional<Time> Poller::wake_at() const {
  return orders_.failover.etcd.empty() ? std::nullopt : std::optional{due_};
}

std::string Poller::outage() const {
  std::vector<std::string> lines;
  for (std::size_t at = 0; calls_since_answer_ >= failures_.size() + calls_until_outage && at < failures_.size();
       ++at) {
    lines.push_back(fmt::format("{}: {}", orders_.failover.etcd[at], failures_[at]));
  }
  return join(lines, "; ");
}

}  // namespace allot::etcd
