#include "worker/supervisor/errand.h"

#include <unistd.h>

#include <csignal>

#include "worker/launch/launcher.h"

namespace allot::worker {

Errand Errand::hook(std::string title, const std::string& command, const Labels& variables, Duration timeout,
                    Time now) {
  Errand errand{timeout, now};
  if (auto hook = Hook::start(std::move(title), command, variables)) {
    errand.hook_ = *std::move(hook);
    errand.pid_ = errand.hook_->process().pid();
    errand.hook_->process().detach();
  } else {
    errand.complaint_ = hook.error().cause;
  }
  return errand;
}

Errand Errand::forked(std::string failure, const std::function<bool()>& work, Duration timeout, Time now) {
  Errand errand{timeout, now};
  errand.complaint_ = std::move(failure);
  const pid_t pid = ::fork();
  if (pid == 0) {
    ::closefrom(STDERR_FILENO + 1);
    ::_exit(work() ? 0 : 1);
  }
  errand.pid_ = std::max(pid, 0);
  return errand;
}

bool Errand::on_exit(pid_t pid, int status) {
  if (pid != pid_) {
    return false;
  }
  pid_ = 0;
  if (hook_) {
    complaint_ = hook_->complaint(outcome_of(status).shell_status());
  } else if (status == 0) {
    complaint_.clear();
  }
  return true;
}

void Errand::advance(Time now) {
  if (over() || now < deadline_) {
    return;
  }
  abandon();
  if (hook_) {
    complaint_ = hook_->overdue(timeout_);
  }
}

void Errand::abandon() {
  if (!over()) {
    ::kill(hook_ ? -pid_ : pid_, SIGKILL);
    pid_ = 0;
  }
}

}  // namespace allot::worker
