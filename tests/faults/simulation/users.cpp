#include "tests/faults/simulation/users.h"

#include <algorithm>

namespace allot::faults {

using enum Promise;

void Users::live_a_tick() {
  for (Wish& wish : wishes_) {
    if (!wish.id && !wish.refused && storm_.now() >= wish.next_try) {
      submit(wish);
    }
  }
  Wish& wish = wishes_[storm_.below(wishes_.size())];
  if (wish.id && storm_.strikes(Mishap::whim)) {
    meddle(wish);
  } else if (wish.id && !storm_.rages()) {
    release(wish);
  }
}

bool Users::are_answered() const {
  return std::ranges::all_of(wishes_, [](const Wish& wish) { return wish.id || wish.refused; });
}

void Users::submit(Wish& wish) {
  if (wish.after) {
    const std::optional<JobId> earlier = wishes_[*wish.after].id;
    if (!earlier) {
      return;
    }
    wish.request.submission.jobs.front().dependencies = {{.any_of = {{.job = {*earlier}}}}};
  }
  wish.next_try = storm_.within(8s);
  terminals_.ask_anywhere(wish.owner, wish.request, [&](const api::Response& answer) { on_submitted(wish, answer); });
}

void Users::on_submitted(Wish& wish, const api::Response& response) {
  const std::string& name = wish.job().name;
  if (const auto* error = std::get_if<Error>(&response.body)) {
    require(!wish.is_possible, nothing_silently_dropped, "job '{}' could run, and is refused: {}", name, error->line());
    wish.refused = true;
    return;
  }
  const JobId id = std::get<api::Submitted>(response.body).ids.at(0);
  storm_.narrate("job '{}' is printed as {}", name, id);
  require(wish.is_possible, nothing_silently_dropped, "job '{}' could never run, and is accepted", name);
  require(wish.id.value_or(id) == id, printed_id_is_on_disk, "a repeated submission made job {}", id);
  wish.id = id;
  for (const Wish& other : wishes_) {
    require(&other == &wish || !other.id || !TaskSet{other.tasks()}.intersects(TaskSet{wish.tasks()}),
            printed_id_is_on_disk, "id {} is used again", id);
  }
}

void Users::meddle(Wish& wish) {
  const auto control = [&](api::Action action) {
    terminals_.ask_anywhere(wish.owner, api::Control{.action = action, .jobs = {{*wish.id}}});
  };
  switch (storm_.below(8)) {
    case 0:
    case 1:
      cancel(wish);
      break;
    case 2:
      storm_.narrate("job {} is to be held", *wish.id);
      control(api::Action::hold);
      break;
    case 3:
      release(wish);
      break;
    case 4:
      storm_.narrate("job {} is to be requeued", *wish.id);
      wish.requeued = wish.job().requeue;
      control(api::Action::requeue);
      break;
    case 5:
      submit(wish);
      break;
    default:
      look_up(wish);
  }
}

void Users::cancel(Wish& wish) {
  // The first number of an array stands for all its tasks.
  const JobId named = *wish.id + storm_.below(wish.job().task_count());
  std::set<JobId> tasks{named};
  for (JobId task = named; named == wish.id && task < wish.tasks().end(); task = task + 1) {
    tasks.insert(task);
  }
  storm_.narrate("{} is to be cancelled", named);
  wish.cancelled.insert(tasks.begin(), tasks.end());
  terminals_.ask_anywhere(wish.owner, api::Control{.jobs = {{named}}}, [&wish, tasks](const api::Response& answer) {
    if (!std::get<api::Verdicts>(answer.body).verdicts.at(0).error) {
      wish.cancelled_for_sure.insert(tasks.begin(), tasks.end());
    }
  });
}

void Users::release(Wish& wish) {
  wish.released = true;
  terminals_.ask_at_master(wish.owner, api::Control{.action = api::Action::release, .jobs = {{*wish.id}}});
}

void Users::look_up(const Wish& wish) {
  terminals_.ask_anywhere(wish.owner, api::ListJobs{.jobs = {{*wish.id}}}, [&](const api::Response& answer) {
    require(std::get<api::JobPage>(answer.body).unknown.empty(), printed_id_is_on_disk, "job {} is gone", *wish.id);
  });
  terminals_.ask_anywhere(wish.owner, api::ListNodes{}, [this](const api::Response& answer) {
    for (const NodeView& node : std::get<api::NodeList>(answer.body).nodes) {
      referee_.check(node);
    }
  });
}

}  // namespace allot::faults
