#include <algorithm>

#include "common/model/footprint.h"
#include "common/model/limits.h"
#include "common/model/transfer.h"
#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/text/lists.h"
#include "master/handlers/dependency_statuses.h"
#include "master/handlers/lookup.h"

namespace allot {
namespace {

constexpr std::size_t longest_request_key = 64;
constexpr std::size_t most_warnings = 20;
constexpr std::size_t most_bytes_of_a_piece = 2U << 20U;

Result<> check_submitter(const JobCall& call, std::size_t new_jobs) {
  const User& user = call.caller.user;
  if (!call.caller.trusted && (user.uid == root_uid || user.gid == Gid{0})) {
    return fail(Error{.cause = fmt::format("root's jobs are not accepted from node {}", call.caller.id.via),
                      .remedy = "submit on the master's host, or mark the node 'trusted' in the site file",
                      .fault = Fault::denied});
  }
  return check_queue_limit(call, user.uid, new_jobs);
}

void add_warning(api::Submitted& reply, const std::string& text) {
  if (reply.warnings.size() < most_warnings && std::ranges::find(reply.warnings, text) == reply.warnings.end()) {
    reply.warnings.push_back(text);
  }
}

bool has_webhook_for(const Site& site, const User& user) {
  return std::ranges::any_of(site.notify, [&](const SiteNotify& entry) { return entry.hears_jobs_of(user); });
}

void lease_if_allocation(const JobCall& call, const Job& job) {
  if (job.request.launch.program == Program::allocation) {
    call.leases.of(job.id).attach(call.caller.id);
  }
}

StoredJob model_for(const JobCall& call, const std::string& receipt_key) {
  const std::string& via = call.caller.id.via;
  return {.job = {.owner = call.caller.user,
                  .submitted = call.now,
                  .submit_host = via.empty() ? call.state.host.facts().name : via},
          .via = via,
          .receipt_key = receipt_key};
}

// The first job gets the model's id. The model is left as the next job of the submission would need it.
std::vector<JobId> enqueue(const JobCall& call, StoredJob& model, Submission submission, std::size_t jobs_in_batch) {
  Job& job = model.job;
  if (job.id == job.batch) {
    model.script_hash = call.records.save_payload(submission.payload.script, jobs_in_batch);
    model.context_hash = call.records.save_payload(encode(submission.payload.context), jobs_in_batch);
  }
  DependencyStatuses statuses;
  NewDependents dependents;
  std::vector<JobId> ids;
  // The statuses come from the records, which would not show a job that ended during this loop.
  const std::size_t allowance = call.scheduler.allow_settling(0);
  for (JobRequest& request : submission.jobs) {
    job.request = std::move(request);
    if (job.request.launch.program == Program::allocation) {
      job.request.requeue = false;  // its client could not follow it to another attempt
      job.request.retries = 0;
    }
    // They were there when it was checked, but the history may have been pruned between two pieces.
    const Result<> found = statuses.read(call, job.request.dependencies);
    if (!found) {
      job.request.dependencies.clear();
    }
    call.records.save(model);
    dependents.add(job);
    call.records.log({.time = call.now, .kind = EventKind::submitted, .job = job.id, .tasks = TaskSet{job.tasks()}});
    if (job.request.hold) {
      call.records.log({.time = call.now, .kind = EventKind::held, .job = job.id, .tasks = TaskSet{job.tasks()}});
    }
    call.scheduler.submit(job, statuses.all(), call.now);
    call.deadlines.watch(job);
    call.bundles.add(model);
    lease_if_allocation(call, job);
    if (!found) {
      call.scheduler.cancel(job.id, TaskSet{job.tasks()}, {.ending = Ending::cancelled, .detail = found.error().cause},
                            call.now);
    }
    ids.push_back(std::exchange(job.id, job.tasks().end()));
    model.receipt_key.clear();
  }
  call.scheduler.allow_settling(allowance);
  call.records.save(dependents);
  job.request = {};
  return ids;
}

Result<> check_disk(const JobCall& call, const Submission& submission) {
  constexpr std::size_t bytes_a_job = 1024;
  const std::size_t bytes = submission.payload.script.size() + (submission.jobs.size() * bytes_a_job) +
                            summed(submission.payload.context.environment, std::ranges::size);
  if (Host& host = call.state.host; !host.has_disk_space_for(bytes)) {
    return fail(Error{.cause = "the master's disk is full, so it takes no new jobs",
                      .remedy = fmt::format("free some space on {} and submit again", host.facts().name)});
  }
  return {};
}

Result<> check_host_serves_files(const JobCall& call, const Launch& launch) {
  if (!launch.transfer || launch.transfer->bundle == through_shared_disk) {
    return {};
  }
  const Result<> serves = call.state.streams.check_host(call.caller.id.via, call.caller.user.uid);
  return serves ? serves
                : fail(Error{.cause = "files cannot be sent from here: " + serves.error().cause,
                             .remedy = serves.error().remedy});
}

std::uint64_t jobs_in_all(const api::Submit& request) {
  return std::uint64_t{request.jobs_before} + request.submission.jobs.size() + request.jobs_after;
}

Result<> check_piece(const api::Submit& request, const PendingSubmission* pending) {
  if (jobs_in_all(request) > limits::jobs_per_submission) {
    return fail("a submission has at most {} jobs", limits::jobs_per_submission);
  }
  const auto is_allocation = [](const JobRequest& job) { return job.launch.program == Program::allocation; };
  if (request.key.empty() || std::ranges::any_of(request.submission.jobs, is_allocation)) {
    return fail("a submission in pieces needs a request key, and cannot hold an allocation");
  }
  if (!request.check_only && (request.jobs_before != (pending == nullptr ? 0 : pending->received) ||
                              (pending != nullptr && pending->jobs != jobs_in_all(request)))) {
    return fail(Error{.cause = "the submission was interrupted for too long, and none of its jobs was submitted",
                      .remedy = "submit it again"});
  }
  return {};
}

bool is_whole(const api::Submit& request) { return request.jobs_before == 0 && request.jobs_after == 0; }

// The jobs of one request enter the queue in one turn. The last may be as large as any job.
Result<> check_size(std::span<const JobRequest> jobs) {
  const auto footprint = [](const JobRequest& job) { return footprint_of(job); };
  if (jobs.size() > limits::jobs_per_request ||
      (jobs.size() > 1 && summed(jobs.first(jobs.size() - 1), footprint) > most_bytes_of_a_piece)) {
    return fail(Error{.cause = fmt::format("one request holds at most {} jobs, and {} MB of them before the last",
                                           limits::jobs_per_request, most_bytes_of_a_piece >> 20U),
                      .remedy = "send the submission in pieces"});
  }
  return {};
}

// Of all that does not concern one job.
Result<> check_request(const JobCall& call, const api::Submit& request, const std::string& receipt_key) {
  if (!is_whole(request)) {
    TRY(check_piece(request, call.submissions.find(receipt_key)));
  }
  TRY(check_submitter(call, jobs_in_all(request)));
  return request.check_only ? Result<>{} : check_disk(call, request.submission);
}

api::Submitted take_whole(const JobCall& call, api::Submit request, const std::string& receipt_key,
                          api::Submitted reply) {
  Records& records = call.records;
  auto counters = records.setting<Counters>();
  if (request.check_only) {
    if (const std::vector<JobRequest>& jobs = request.submission.jobs; jobs.size() == 1) {
      reply.next_id = counters.next_job;
      reply.earliest_start = call.scheduler.earliest_start(jobs.front(), call.caller.user, call.now);
    }
    return reply;
  }
  StoredJob model = model_for(call, receipt_key);
  model.job.id = model.job.batch = counters.next_job;
  const std::size_t jobs = request.submission.jobs.size();
  reply.ids = enqueue(call, model, std::move(request.submission), jobs);
  counters.next_job = model.job.id;
  records.save(counters);
  if (!receipt_key.empty()) {
    records.save_receipt(receipt_key, {.ids = reply.ids, .queue = reply.queue, .fingerprint = request.fingerprint});
  }
  return reply;
}

// The commit of the last piece accepts them all. From then on enqueue_piece() goes on, with or without the client.
api::Submitted take_piece(const JobCall& call, const api::Submit& request, const std::string& receipt_key,
                          api::Submitted reply) {
  reply.incomplete = !request.check_only || request.jobs_after > 0;
  if (request.check_only) {
    return reply;
  }
  call.submissions.add_piece({.key = receipt_key,
                              .model = model_for(call, receipt_key),
                              .queue = reply.queue,
                              .jobs = static_cast<std::uint32_t>(jobs_in_all(request))},
                             request.submission, call.now);
  if (request.jobs_after == 0) {
    auto counters = call.records.setting<Counters>();
    call.records.save_receipt(receipt_key, call.submissions.accept(receipt_key, counters.next_job));
    call.records.save(counters);
  }
  return reply;
}

std::optional<Result<api::Submitted>> answer_to_repeat(const JobCall& call, const api::Submit& request,
                                                       const std::string& receipt_key) {
  const PendingSubmission* pending = call.submissions.find(receipt_key);
  if (pending != nullptr && (pending->next_id || request.jobs_before < pending->received)) {
    return api::Submitted{.incomplete = true};
  }
  auto receipt = call.records.receipt(receipt_key);
  if (!receipt) {
    return std::nullopt;
  }
  if (receipt->fingerprint != request.fingerprint) {
    return fail(Error{
        .cause = fmt::format("that key was used for job {}, which asked for something else", receipt->ids.front()),
        .remedy = "give each job a key of its own"});
  }
  if (const JobId first = receipt->ids.front(); call.scheduler.is_active(first)) {
    lease_if_allocation(call, call.records.job(first).job);
  }
  return api::Submitted{.ids = std::move(receipt->ids), .queue = std::move(receipt->queue)};
}

// Checks one job in each step, and takes them all in the last.
class SubmitSteps {
 public:
  SubmitSteps(api::Submit request, std::string receipt_key)
      : request_(std::move(request)), receipt_key_(std::move(receipt_key)) {}

  std::optional<Result<api::Submitted>> operator()(const JobCall& call) {
    const std::vector<JobRequest>& jobs = request_.submission.jobs;
    const bool is_last = checked_ + 1 >= jobs.size();
    // Other requests may have come in between, a repeat of this one among them.
    if (checked_ == 0 || is_last) {
      if (auto repeated = answer_to_repeat(call, request_, receipt_key_)) {
        return repeated;
      }
      TRY(check_request(call, request_, receipt_key_));
    }
    if (checked_ == 0) {
      TRY(check_size(jobs));
      TRY(validate(request_.submission));
    }
    TRY(check_job(call, jobs[checked_++]));
    if (!is_last) {
      return std::nullopt;
    }
    for (const Window& window : call.state.maintenance.windows()) {
      add_warning(reply_, window.notice());
    }
    return Result<api::Submitted>{is_whole(request_) ? take_whole(call, std::move(request_), receipt_key_, reply_)
                                                     : take_piece(call, request_, receipt_key_, reply_)};
  }

 private:
  Result<> check_job(const JobCall& call, const JobRequest& job) {
    TRY(check_may_use_tier(call, job.demand));
    TRY(check_host_serves_files(call, job.launch));
    const Admission admission = TRY(call.scheduler.admit(job, call.caller.user));
    for (const std::string& warning : admission.warnings) {
      add_warning(reply_, warning);
    }
    if (job.notify != NotifyRequest{} && !has_webhook_for(call.scheduler.site(), call.caller.user)) {
      add_warning(reply_,
                  "--notify has no effect: no [[notify]] of the site file takes your jobs; ask an admin for one, or "
                  "use --mail");
    }
    if (reply_.queue.empty()) {
      reply_.queue = admission.queue;
    }
    return statuses_.read(call, job.dependencies);
  }

  api::Submit request_;
  std::string receipt_key_;
  std::size_t checked_ = 0;
  DependencyStatuses statuses_;
  api::Submitted reply_;
};

}  // namespace

Result<InSteps<api::Submitted>> answer(const JobCall& call, api::Submit request) {
  if (request.key.size() > longest_request_key) {
    return fail("a request key has at most {} bytes", longest_request_key);
  }
  if (const Capabilities lacking = own_capabilities.missing(request.needs); !lacking.empty()) {
    return fail(Error{.cause = "the master does not support " + lacking.names(), .remedy = "upgrade its host"});
  }
  std::string receipt_key = request.key.empty() ? "" : fmt::format("{}:{}", call.caller.user.uid, request.key);
  return InSteps<api::Submitted>{SubmitSteps{std::move(request), std::move(receipt_key)}};
}

void enqueue_piece(const JobCall& call, PendingSubmissions::Piece& piece) {
  enqueue(call, piece.model, std::move(piece.submission), piece.jobs_in_batch);
}

}  // namespace allot
