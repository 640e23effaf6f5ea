#include "client/steps/allocation.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "client/library/jobs.h"
#include "client/output/console.h"
#include "client/steps/foreground.h"
#include "client/steps/local_command.h"
#include "common/model/try.h"
#include "common/system/host.h"

namespace allot {
namespace {

constexpr Duration first_wait = std::chrono::seconds{1};
constexpr Duration later_wait = std::chrono::seconds{10};

}  // namespace

Result<ListedTask> await_start_of(Client& client, JobId id, std::optional<Duration> timeout,
                                  const std::function<void()>& on_wait) {
  const std::vector<JobRef> job = refs_to({&id, 1});
  const Time began = wall_clock();
  std::string told;
  for (Duration turn = first_wait;; turn = later_wait) {
    const Duration left = timeout ? std::max(began + *timeout - wall_clock(), Duration{}) : turn;
    if (TRY(client.call(api::Await{.jobs = job, .until = api::Until::started, .timeout = std::min(turn, left)}))
            .reached) {
      break;
    }
    const bool gives_up = timeout && left <= turn;
    if (!gives_up && turn == first_wait && on_wait) {
      on_wait();
    }
    if (!gives_up && !is_terminal(stderr)) {
      continue;  // an explanation is work for the master, and nobody would see it
    }
    const std::string why = client.call(api::Explain{job.front()}).value_or(Explanation{}).summary;
    if (gives_up) {
      TRY(client.call(api::Control{.jobs = job}));
      return fail("job {} could not start in time: {}", id, why);
    }
    if (std::exchange(told, why) != why) {
      complain(fmt::format("job {} waits (Ctrl-C cancels it): {}", id, why));
    }
  }
  ListedTask task = TRY(find_task(client, id));
  if (task.view.state != State::running || !task.view.run) {
    return fail("job {} did not start: {}", id, task.view.outcome ? task.view.outcome->reason() : task.view.reason);
  }
  return task;
}

Allocation::Allocation(Client client, JobId id) : client_(std::move(client)), id_(id) {
  client_.persist();
  client_.hold_lease(id);
}

Result<> Allocation::await_start(std::optional<Duration> timeout, const std::function<void()>& on_wait) {
  ListedTask task = TRY(await_start_of(client_, id_, timeout, on_wait));
  job_ = std::move(task.job);
  run_ = std::move(task.view.run).value_or(Run{});
  // It is refused only if the job has ended, which what follows will find out.
  std::ignore = client_.call(api::RenewLease{.job = id_, .takes_notices = true});
  return {};
}

Result<Outcome> Allocation::run_step(const Step& step) { return finish(run_in_foreground(client_, id_, step, true)); }

Result<Outcome> Allocation::run_here(const std::vector<std::string>& arguments) {
  return finish(run_local_command(client_, job_, run_, arguments));
}

Result<Outcome> Allocation::finish(Result<Outcome> outcome) {
  const Outcome last = outcome ? *outcome : Outcome{.ending = Ending::launch_failed, .detail = outcome.error().cause};
  // It may have ended already. Otherwise wait, so that whatever the user does next finds it finished.
  if (!client_.call(api::Finish{.job = id_, .outcome = last})) {
    return outcome;
  }
  if (!job_.request.launch.transfer) {
    std::ignore = client_.call(api::Await{.jobs = refs_to({&id_, 1}), .timeout = later_wait});
    return outcome;
  }
  TRY(client_.call(api::Await{.jobs = refs_to({&id_, 1})}));
  if (const Outcome ended = TRY(find_task(client_, id_)).view.outcome.value_or(last); ended.reason() != last.reason()) {
    complain(fmt::format("job {}: {}", id_, ended.reason()));  // its results have not come back
    return outcome ? ended : outcome;
  }
  return outcome;
}

}  // namespace allot
