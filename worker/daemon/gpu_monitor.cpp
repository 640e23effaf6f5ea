#include "worker/daemon/gpu_monitor.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/files.h"
#include "common/text/strings.h"
#include "worker/hardware/gpu_survey.h"

namespace allot::worker {
namespace {

using namespace std::chrono_literals;

// Long enough to give up on one card and report the others. A node waits as long for its first before it joins.
constexpr Duration survey_wait = 10s;
constexpr Duration survey_timeout = 30s;
// Cards that nothing holds open are slow to start, so surveys are kept to a tenth of the time.
constexpr int pause_per_survey = 10;
constexpr Duration shortest_survey_pause = 2s;
constexpr Duration longest_survey_pause = 15s;
constexpr Duration seldom_interval = 1min;

}  // namespace

GpuMonitor::~GpuMonitor() {
  for (Child& child : children_) {
    child.end_watch = {};
    child.process.signal(SIGKILL);
    child.process.detach();
  }
}

Time GpuMonitor::advance(Time now, bool seldom) {
  const auto due = [&] { return seldom ? std::max(next_start_, started_ + seldom_interval) : next_start_; };
  if (output_ && late_at_ && now >= *late_at_) {
    late_at_.reset();
    on_survey_({.fault = "the GPUs' driver does not answer"});
  }
  if (output_ && now >= started_ + survey_timeout) {
    finish(now);
  }
  if (!output_ && now >= due()) {
    // Beside one that cannot be killed, another may start only if it knows which card to leave alone.
    next_start_ = now + shortest_survey_pause;
    if (const auto started = children_.size() <= hung_.size() ? start(now) : Result<>{}; !started) {
      on_survey_({.fault = "the GPUs cannot be read: " + started.error().cause});
    }
  }
  return output_ ? late_at_.value_or(started_ + survey_timeout) : due();
}

Result<> GpuMonitor::start(Time now) {
  // Not by its path, where an upgrade may have put another release.
  std::vector<std::string> arguments{"/proc/self/exe", "--survey-gpus", children_.empty() ? "none" : join(hung_, ",")};
  Pipe pipe = TRY(make_pipe());
  Process process = TRY(Process::start(
      {.arguments = std::move(arguments), .descriptors = {-1, pipe.write.get(), STDERR_FILENO}, .own_session = true}));
  const auto child = children_.insert(children_.end(), {.process = std::move(process)});
  child->end_watch = loop_.watch(child->process.fd(), [this, child] { children_.erase(child); });
  output_ = std::move(pipe.read);
  output_watch_ = loop_.watch(output_.get(), [this] { on_output(); });
  received_.clear();
  started_ = now;
  late_at_ = now + std::min(survey_wait + last_took_, survey_timeout);
  return {};
}

void GpuMonitor::on_output() {
  std::array<char, 16384> buffer{};
  if (const ssize_t count = ::read(output_.get(), buffer.data(), buffer.size()); count > 0) {
    received_.append(buffer.data(), count);
    return;
  }
  finish(wall_clock());
  GpuSurvey survey =
      decode<GpuSurvey>(received_).value_or(GpuSurvey{.fault = "the GPUs' driver crashes when it is asked"});
  hung_ = survey.hung;
  on_survey_(std::move(survey));
}

void GpuMonitor::finish(Time now) {
  output_watch_ = {};
  output_.reset();
  for (const Child& child : children_) {
    child.process.signal(SIGKILL);
  }
  last_took_ = now - started_;
  next_start_ = now + std::clamp(last_took_ * pause_per_survey, shortest_survey_pause, longest_survey_pause);
}

void print_gpu_survey(const std::vector<std::string>& hung) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  // A driver's library may print, and a thread that is stuck in one keeps the process from ending.
  Fd output{::dup(STDOUT_FILENO)};
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
  const bool is_written = write_all(output.get(), encode(survey_gpus({.hung = hung}))).has_value();
  output.reset();
  ::_exit(is_written ? 0 : 1);
}

}  // namespace allot::worker
