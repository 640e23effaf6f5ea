#include "client/commands/reach/time_limit_watch.h"

#include <unistd.h>

#include <algorithm>

#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/signal_mask.h"
#include "common/text/units.h"

namespace allot {
namespace {

constexpr Duration longest_notice = std::chrono::minutes{10};
constexpr Duration look_interval = std::chrono::seconds{30};  // an edit may shorten the limit

std::optional<Time> warning_time(const Run& run) {
  return run.limit_time().transform(
      [&](Time end) { return end - std::min(longest_notice, run.time_limit.value_or(Duration{}) / 2); });
}

void warn_of_limit(const Job& job, const Run& run, Time now) {
  const Time end = std::max(run.limit_time().value_or(now), now);
  // With a carriage return, since ssh has put the terminal in raw mode.
  std::ignore = write_all(
      STDERR_FILENO,
      fmt::format("allot: job {0} reaches its time limit in {1}, at {2}; `allot extend {0} DURATION` asks for more\r\n",
                  job.task_name(run.id.task),
                  format_duration_roughly(std::chrono::ceil<std::chrono::seconds>(end - now)),
                  format_time(end, "%H:%M:%S")));
}

}  // namespace

TimeLimitWatch::TimeLimitWatch(ListedTask task) {
  const SignalsBlocked blocked;  // signals are the other thread's to take
  thread_ = std::thread{&TimeLimitWatch::watch, this, std::move(task)};
}

TimeLimitWatch::~TimeLimitWatch() {
  {
    const std::lock_guard lock{mutex_};
    is_over_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

bool TimeLimitWatch::pause(Duration span) {
  std::unique_lock lock{mutex_};
  return !changed_.wait_for(lock, span, [this] { return is_over_; });
}

void TimeLimitWatch::watch(ListedTask task) {
  std::optional<Time> warned_for;
  while (task.view.state == State::running && task.view.run) {
    const Run run = *task.view.run;
    const Time now = system_time();
    const std::optional<Time> due = warning_time(run);
    if (due && now >= *due && std::exchange(warned_for, due) != due) {
      warn_of_limit(task.job, run, now);
    }
    const Time next = due && now < *due ? *due : run.limit_time().value_or(Time::max());
    if (!pause(next > now ? std::min<Duration>(next - now, look_interval) : look_interval)) {
      return;
    }
    Client client;
    client.patience().limit = std::chrono::seconds{1};
    client.patience().tell = nullptr;
    task = find_task(client, run.id.task).value_or(task);
  }
}

}  // namespace allot
