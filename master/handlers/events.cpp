#include <algorithm>
#include <map>
#include <set>

#include "common/model/footprint.h"
#include "common/model/try.h"
#include "common/model/validate.h"
#include "common/text/host_list.h"
#include "master/handlers/lookup.h"

namespace allot {
namespace {

constexpr std::size_t events_read_for_a_page = 5000;
constexpr std::size_t events_in_a_page = 1000;
constexpr std::size_t jobs_named_in_a_page = 500;
constexpr std::size_t bytes_read_for_events = 2U << 20U;

struct Meaning {
  std::string_view name;
  std::optional<State> leaves;  // its tasks in this state
};

Meaning meaning_of(EventKind kind) {
  using enum EventKind;
  // clang-format off
  switch (kind) {
    case submitted:      return {"submitted", State::pending};
    case held:           return {"held", State::held};
    case released:       return {"released", State::pending};
    case edited:         return {"edited"};
    case started:        return {"started", State::running};
    case requeued:       return {"requeued", State::pending};
    case adopted:        return {"adopted", State::running};
    case completed:      return {"completed", State::completed};
    case failed:         return {"failed", State::failed};
    case cancelled:      return {"cancelled", State::cancelled};
    case node_joined:    return {"node_joined"};
    case node_up:        return {"node_up"};
    case node_down:      return {"node_down"};
    case node_lost:      return {"node_lost"};
    case node_drained:   return {"node_drained"};
    case node_resumed:   return {"node_resumed"};
    case node_removed:   return {"node_removed"};
    case node_asleep:    return {"node_asleep"};
    case node_waking:    return {"node_waking"};
    case site_changed:   return {"site_changed"};
    case window_added:   return {"maintenance_added"};
    case window_removed: return {"maintenance_removed"};
    case window_began:   return {"maintenance_began"};
    case window_ended:   return {"maintenance_ended"};
    case master_started: return {"master_started"};
    case store_restored: return {"store_restored"};
    case suspended:      return {"suspended", State::running};
    case continued:      return {"continued", State::running};
    case gpus_idle:      return {"gpus_idle"};
    case time_limit_near: return {"time_limit_near"};
  }
  // clang-format on
  std::unreachable();
}

// The log holds only numbers. A page reads each job once for its name, its owner and its indices.
class EventReader {
 public:
  EventReader(const Records& records, TaskSet tasks, const std::vector<std::string>& users)
      : records_(records), only_tasks_(std::move(tasks)), only_users_(users.begin(), users.end()) {}

  api::EventPage read_after(std::uint64_t position) {
    api::EventPage page{.position = position};
    std::size_t read = 0;
    records_.each_event(position, [&](Event event) {
      page.position = event.sequence;
      bytes_ += (event.tasks.range_count() * sizeof(TaskRange)) + event.node.size() + event.detail.size();
      if (auto view = view_if_wanted(std::move(event))) {
        bytes_ += (view->nodes.size() * sizeof(std::string)) +
                  (view->job && view->job->indices ? view->job->indices->strides.size() * sizeof(Stride) : 0);
        page.events.push_back(*std::move(view));
      }
      return ++read < events_read_for_a_page && page.events.size() < events_in_a_page &&
             jobs_.size() < jobs_named_in_a_page && bytes_ < bytes_read_for_events;
    });
    page.more = page.position < records_.last_event();
    return page;
  }

 private:
  std::optional<api::EventView> view_if_wanted(Event event) {
    if (!only_tasks_.empty()) {
      event.tasks = event.tasks & only_tasks_;
      if (event.tasks.empty()) {
        return std::nullopt;
      }
    }
    const Job* job = event.tasks.empty() ? nullptr : job_of(event);
    if (!only_users_.empty() && (job == nullptr || !only_users_.contains(job->owner.name))) {
      return std::nullopt;
    }
    const Meaning meaning = meaning_of(event.kind);
    api::EventView view{.position = event.sequence,
                        .time = event.time,
                        .kind = std::string{meaning.name},
                        .job = event.tasks.empty() ? std::nullopt : std::optional{JobRef{.id = event.job}},
                        .state = std::string{meaning.leaves ? name_of(*meaning.leaves) : ""},
                        .attempt = event.attempt == Attempt{} ? std::nullopt : std::optional{event.attempt},
                        .exit_code = event.exit_code,
                        .nodes = expand_hosts(event.node).value_or(std::vector<std::string>{}),
                        .detail = std::move(event.detail)};
    if (job != nullptr) {
      view.name = job->request.name;
      view.user = job->owner.name;
      if (job->request.array) {
        view.job->indices = job->request.array->indices.of_tasks(event.tasks, job->id);
      }
    }
    return view;
  }

  // Retention takes a job after its events, unless a later time stands before one of them in the log.
  const Job* job_of(const Event& event) {
    const auto [entry, is_new] = jobs_.try_emplace(event.job);
    if (is_new) {
      entry->second = records_.find_job(event.job);
      bytes_ += entry->second ? footprint_of(entry->second->job.request) : 0;
    }
    return entry->second ? &entry->second->job : nullptr;
  }

  const Records& records_;
  TaskSet only_tasks_;
  std::set<std::string> only_users_;
  std::map<JobId, std::optional<StoredJob>> jobs_;
  std::size_t bytes_ = 0;
};

Result<> check_position(const WaitingCall& call, std::uint64_t after) {
  const Records& records = call.state.records;
  if (const std::uint64_t gone = records.setting<RetentionMark>().last_event; after < gone) {
    return fail(Error{
        .cause = fmt::format("the events from position {} to {} are older than the site's keep_finished, and are gone",
                             after + 1, gone),
        .remedy = fmt::format("catch up with `allot status --all`, and go on after position {}", gone),
        .fault = Fault::not_found});
  }
  if (after > records.last_event()) {
    return fail(Error{.cause = fmt::format("there is no position {}: the log ends at {}", after, records.last_event()),
                      .remedy = "a position holds only for the cluster that gave it"});
  }
  return {};
}

}  // namespace

Result<> answer(const WaitingCall& call, const api::ReadEvents& request) {
  if (request.wait != Duration{}) {
    TRY(validate_span(request.wait, "the wait"));
  }
  if (request.after) {
    TRY(check_position(call, *request.after));
  }
  TRY(check_breadth(request.jobs));
  TRY(check_breadth(request.users));
  TaskSet tasks;
  JobFinder finder(call);
  for (const JobRef& ref : request.jobs) {
    tasks |= TRY(finder.find_tasks(ref)).tasks;
  }
  Time earliest;
  if (!tasks.empty()) {
    // Nothing happens to a job before it is submitted. The hour allows for a clock that was set back.
    const FoundJob* first = TRY(finder.find({.id = tasks.front()}));
    earliest = std::min(call.now, first->job().submitted - std::chrono::hours{1});
  }
  const std::uint64_t after =
      request.after ? *request.after
                    : call.state.records.last_event_before(std::max(earliest, request.since.value_or(Time{})));
  if (after == call.state.records.last_event() && request.wait != Duration{}) {
    call.subscribers.add(call.caller.id, request.wait, call.now);
  } else {
    call.clients.send(call.caller.id, {EventReader{call.state.records, tasks, request.users}.read_after(after)});
  }
  return {};
}

}  // namespace allot
