#include "worker/daemon/health_check.h"

#include <csignal>

namespace allot::worker {

// A command that is stuck on a mount does not die, and must never be waited for.
HealthCheck::~HealthCheck() {
  watch_ = {};
  if (hook_) {
    hook_->process().signal(SIGKILL);
    hook_->process().detach();
  }
}

void HealthCheck::start(const CheckHealth& order, const Labels& variables, Time now) {
  if (hook_) {
    on_done_(hook_->overdue(timeout_));
    return;
  }
  auto hook = Hook::start("the health command", order.command, variables);
  if (!hook) {
    on_done_(hook.error().cause);
    return;
  }
  hook_ = *std::move(hook);
  timeout_ = order.timeout;
  deadline_ = now + timeout_;
  watch_ = loop_.watch(hook_->process().fd(), [this] { on_exit(); });
}

void HealthCheck::on_exit() {
  watch_ = {};
  hook_->process().signal(SIGKILL);  // whatever it left in its group
  auto failure = hook_->failure(hook_->process().wait());
  hook_.reset();
  if (std::exchange(deadline_, std::nullopt)) {
    on_done_(std::move(failure));
  }
}

std::optional<Time> HealthCheck::advance(Time now) {
  if (deadline_ && now >= *deadline_) {
    deadline_.reset();
    hook_->process().signal(SIGKILL);
    on_done_(hook_->overdue(timeout_));
  }
  return deadline_;
}

}  // namespace allot::worker
