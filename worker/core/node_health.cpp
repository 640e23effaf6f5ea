#include "worker/core/node_health.h"

#include <utility>

namespace allot::worker {
namespace {

constexpr int faults_that_drain = 3;

bool take_if_due(std::optional<Time>& at, Time now) {
  return at && *at <= now && std::exchange(at, std::nullopt).has_value();
}

}  // namespace

void NodeHealth::configure(const Hooks& hooks, Time now) {
  const bool changed = std::exchange(hooks_, hooks) != hooks;
  if (hooks.health.empty()) {
    failure_ = "";
    check_at_.reset();
  } else if (changed) {
    check_at_ = now;
  }
  if (changed && trial_at_) {
    trial_at_ = now;
  }
}

void NodeHealth::on_checked(std::string failure, Time now) {
  checking_ = false;
  if (!hooks_.health.empty()) {
    failure_ = std::move(failure);
    check_at_ = check_at_.value_or(now + hooks_.health_interval);
  }
}

void NodeHealth::on_job_ended(const Outcome& outcome, const std::optional<NodeFault>& fault, Time now) {
  if (!fault) {
    faults_in_a_row_ = outcome.ending == Ending::exited ? 0 : faults_in_a_row_;
    if (trial_at_) {  // the job may have been the cause, as by filling the scratch disk
      trial_at_ = now;
    }
    return;
  }
  if (drained_for_.empty() && (fault->drains_at_once || ++faults_in_a_row_ >= faults_that_drain)) {
    drained_for_ = fault->drains_at_once ? fault->reason : "launches keep failing: " + fault->reason;
    trial_at_ = now + hooks_.health_interval;
  }
}

void NodeHealth::on_trial_ended(const Outcome& outcome, const std::optional<NodeFault>& fault, Time now) {
  if (outcome.succeeded() && !fault) {
    drained_for_.clear();
    faults_in_a_row_ = 0;
  } else if (!drained_for_.empty()) {
    trial_at_ = now + hooks_.health_interval;
  }
}

void NodeHealth::reset(Time now) {
  drained_for_.clear();
  faults_in_a_row_ = 0;
  trial_at_.reset();
  if (!hooks_.health.empty()) {
    check_at_ = now;
  }
}

bool NodeHealth::take_check(Time now) {
  if (checking_) {
    return false;
  }
  checking_ = take_if_due(check_at_, now);
  return checking_;
}

bool NodeHealth::take_trial(Time now) { return take_if_due(trial_at_, now); }

std::optional<Time> NodeHealth::wake_at() const { return sooner(checking_ ? std::nullopt : check_at_, trial_at_); }

std::string NodeHealth::fault() const {
  if (!failure_) {
    return "the health command has not finished yet";
  }
  return failure_->empty() ? drained_for_ : *failure_;
}

}  // namespace allot::worker
