#include "client/library/repeating.h"

#include "common/model/overloaded.h"

namespace allot {
namespace {

template <class Type, class... Cases>
constexpr bool is_one_of = (std::is_same_v<Type, Cases> || ...);

Repeating repeating_of_body(const api::Submit& request) {
  return request.check_only ? Repeating::harmless : Repeating::idempotent;  // by its key
}

Repeating repeating_of_body(const api::Control& request) {
  const bool counts_twice = request.action == api::Action::requeue || request.action == api::Action::signal ||
                            request.action == api::Action::extend || request.action == api::Action::resume;
  return counts_twice ? Repeating::forbidden : Repeating::idempotent;
}

Repeating repeating_of_body(const api::ApplySite& request) {
  // A repeat would take its own change for someone else's.
  return request.dry_run ? Repeating::harmless : request.based_on ? Repeating::forbidden : Repeating::idempotent;
}

template <class Body>
Repeating repeating_of_body(const Body& /*request*/) {
  using namespace api;
  if constexpr (is_one_of<Body, ListJobs, Identify, ListApiTokens, AwaitTokenEnd, Await, Explain, ReadPayload,
                          RenewLease, OpenStep, ResumeStep, DescribeCluster, ListNodes, ListShares, ReadSite,
                          diagnostics::Diagnose, ReadOverview, ReadHistory, ReadJobUsage, ReadBackup, ReadUsage,
                          ReadEvents, ListAttempts, ListTokens, ListSteps, OpenStream>) {
    return Repeating::harmless;
  } else if constexpr (is_one_of<Body, EditJob, Finish, Drain, Resume, IssueToken, ClosePort, OpenDashboard,
                                 CloseDashboard, EndStep>) {
    return Repeating::idempotent;
  } else {
    return Repeating::forbidden;
  }
}

}  // namespace

Repeating repeating_of(const api::Request& request) {
  return std::visit([](const auto& body) { return repeating_of_body(body); }, request.body);
}

Duration asked_wait(const api::Request& request) {
  return std::visit(Overloaded{[](const api::Await& body) { return body.timeout.value_or(Duration::max()); },
                               [](const api::ReadEvents& body) { return body.wait; },
                               [](const auto& /*other*/) { return Duration{}; }},
                    request.body);
}

api::Request without_waiting(api::Request request) {
  std::visit(Overloaded{[](api::Await& body) { body.timeout = Duration{}; },
                        [](api::ReadEvents& body) { body.wait = {}; }, [](auto& /*other*/) {}},
             request.body);
  return request;
}

bool ends_wait(const api::Response& response) {
  return std::visit(Overloaded{[](const api::Awaited& reply) { return reply.reached; },
                               [](const api::EventPage& reply) { return !reply.events.empty() || reply.more; },
                               [](const auto& /*other*/) { return true; }},
                    response.body);
}

bool adds_jobs(const api::Request& request) {
  const auto* submit = std::get_if<api::Submit>(&request.body);
  return submit != nullptr && !submit->check_only && !submit->submission.jobs.empty();
}

Error unanswered(const api::Request& request, Error why, bool in_doubt) {
  if (repeating_of(request) == Repeating::harmless) {
    return why;
  }
  const auto* submit = std::get_if<api::Submit>(&request.body);
  if (submit != nullptr && !adds_jobs(request)) {
    why.cause += fmt::format(", so the ids are unknown, but all {} jobs were submitted", submit->jobs_before);
    why.remedy = "do not submit them again: `allot status` lists them once the master is back";
  } else if (in_doubt && (submit == nullptr || submit->jobs_after == 0)) {
    why.cause += submit != nullptr ? ", so the job may or may not have been submitted"
                                   : ", so the request may or may not have been carried out";
    why.remedy = "once the master is back, look before you try again";
    why.remedy += submit != nullptr ? ", with `allot status --all`" : "";
  } else {
    why.cause += submit != nullptr ? ", so nothing was submitted" : ", so the request was not carried out";
  }
  return why;
}

}  // namespace allot
