#include "worker/supervisor/helper_process.h"

#include <unistd.h>

#include <csignal>

#include "worker/launch/child.h"

namespace allot::worker {

HelperProcess HelperProcess::hook(std::string title, const std::string& command, const Labels& variables,
                                  Duration timeout, Time now) {
  HelperProcess helper{timeout, now};
  if (auto hook = Hook::start(std::move(title), command, variables)) {
    helper.hook_ = *std::move(hook);
    helper.pid_ = helper.hook_->process().pid();
    helper.hook_->process().detach();
  } else {
    helper.failure_ = hook.error().cause;
  }
  return helper;
}

HelperProcess HelperProcess::forked(std::string failure, const std::function<bool()>& work, Duration timeout,
                                    Time now) {
  HelperProcess helper{timeout, now};
  helper.failure_ = std::move(failure);
  const pid_t pid = ::fork();
  if (pid == 0) {
    close_from(STDERR_FILENO + 1);
    ::_exit(work() ? 0 : 1);
  }
  helper.pid_ = std::max(pid, 0);
  return helper;
}

bool HelperProcess::on_exit(pid_t pid, int status) {
  if (pid != pid_) {
    return false;
  }
  pid_ = 0;
  if (hook_) {
    failure_ = hook_->failure(outcome_of(status).shell_status());
  } else if (status == 0) {
    failure_.clear();
  }
  return true;
}

void HelperProcess::advance(Time now) {
  if (over() || now < deadline_) {
    return;
  }
  abandon();
  if (hook_) {
    failure_ = hook_->overdue(timeout_);
  }
}

void HelperProcess::abandon() {
  if (!over()) {
    ::kill(hook_ ? -pid_ : pid_, SIGKILL);
    pid_ = 0;
  }
}

}  // namespace allot::worker
