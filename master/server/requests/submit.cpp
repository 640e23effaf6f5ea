#include <algorithm>

#include "common/vocabulary/try.h"
#include "common/wire/codec.h"
#include "master/server/requests/lookup.h"

namespace allot {
namespace {

constexpr std::size_t longest_request_key = 64;
constexpr std::size_t most_warnings = 20;

Result<> check_submitter(const Call& call, std::size_t new_jobs) {
  const User& user = call.caller.user;
  if (!call.caller.trusted && (user.uid == root_uid || user.gid == Gid{0})) {
    return fail(Error{.cause = fmt::format("root's jobs are not accepted from node {}", call.caller.id.via),
                      .remedy = "submit on the master's host, or mark the node 'trusted' in the site file",
                      .fault = Fault::denied});
  }
  return check_queue_room(call, user.uid, new_jobs);
}

Result<api::Submitted> admit_all(const Call& call, const std::vector<JobRequest>& requests) {
  api::Submitted reply;
  const auto warn = [&](const std::string& text) {
    if (reply.warnings.size() < most_warnings && std::ranges::find(reply.warnings, text) == reply.warnings.end()) {
      reply.warnings.push_back(text);
    }
  };
  for (const JobRequest& request : requests) {
    const Admission admission = TRY(call.cluster.scheduler.admit(request, call.caller.user));
    std::ranges::for_each(admission.warnings, warn);
    if (reply.queue.empty()) {
      reply.queue = admission.queue;
    }
  }
  for (const Window& window : call.cluster.calendar.windows()) {
    warn(window.notice());
  }
  return reply;
}

void tie_if_allocation(const Call& call, const Job& job) {
  if (job.request.launch.program == Program::allocation) {
    call.cluster.tethers.tie(job.id, call.caller.id);
  }
}

std::vector<JobId> enqueue(const Call& call, Submission submission, const std::string& context,
                           const Precedents& precedents, const std::string& receipt_key) {
  Cluster& cluster = call.cluster;
  auto counters = cluster.records.setting<Counters>();
  const std::string& via = call.caller.id.via;
  StoredJob stored{.job = {.batch = counters.next_job,
                           .owner = call.caller.user,
                           .submitted = call.now,
                           .submit_host = via.empty() ? cluster.host.facts().name : via},
                   .script_hash = cluster.records.save_payload(submission.payload.script),
                   .context_hash = cluster.records.save_payload(context),
                   .via = via,
                   .receipt_key = receipt_key};
  std::vector<JobId> ids;
  for (JobRequest& request : submission.jobs) {
    Job& job = stored.job;
    job.id = counters.next_job;
    job.request = std::move(request);
    if (job.request.launch.program == Program::allocation) {
      job.request.requeue = false;  // its client could not follow it to another attempt
      job.request.retries = 0;
    }
    counters.next_job = job.tasks().end();
    cluster.records.save(stored);
    cluster.records.log({.time = call.now, .kind = EventKind::submitted, .job = job.id, .tasks = TaskSet{job.tasks()}});
    cluster.ledger.activate(job);
    cluster.scheduler.submit(job, precedents.all(), call.now);
    tie_if_allocation(call, job);
    ids.push_back(job.id);
    stored.receipt_key.clear();
  }
  cluster.records.save(counters);
  return ids;
}

}  // namespace

Result<api::Submitted> answer(const Call& call, api::Submit request) {
  Cluster& cluster = call.cluster;
  if (request.key.size() > longest_request_key) {
    return fail("a request key has at most {} bytes", longest_request_key);
  }
  const std::string receipt_key = request.key.empty() ? "" : fmt::format("{}:{}", call.caller.user.uid, request.key);
  if (auto receipt = cluster.records.receipt(receipt_key)) {
    if (const JobId first = receipt->ids.front(); cluster.ledger.active().contains(first)) {
      tie_if_allocation(call, cluster.records.job(first).job);
    }
    return api::Submitted{.ids = std::move(receipt->ids), .queue = std::move(receipt->queue)};
  }

  Submission& submission = request.submission;
  TRY(validate(submission));
  TRY(check_submitter(call, submission.jobs.size()));
  api::Submitted reply = TRY(admit_all(call, submission.jobs));
  Precedents precedents;
  for (const JobRequest& job : submission.jobs) {
    TRY(precedents.add(call, job.dependencies));
  }
  if (request.check_only) {
    return reply;
  }

  constexpr std::size_t bytes_a_job = 1024;
  const std::string context = encode(submission.payload.context);
  if (!cluster.host.has_room_for(submission.payload.script.size() + context.size() +
                                 (submission.jobs.size() * bytes_a_job))) {
    return fail(Error{.cause = "the master's disk is full, so it takes no new jobs",
                      .remedy = fmt::format("free some space on {} and submit again", cluster.host.facts().name)});
  }
  reply.ids = enqueue(call, std::move(submission), context, precedents, receipt_key);
  if (!receipt_key.empty()) {
    cluster.records.save_receipt(receipt_key, {.ids = reply.ids, .queue = reply.queue});
  }
  return reply;
}

}  // namespace allot
