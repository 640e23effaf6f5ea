// The requests of a Client that go in chunks when they are large. The master serves one request at a time, and a chunk
// takes it a few milliseconds.

#include <algorithm>
#include <iterator>
#include <numeric>

#include "client/library/client.h"
#include "client/library/context.h"
#include "client/library/master_release.h"
#include "client/library/sent_files.h"
#include "client/library/shared_files.h"
#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/host.h"
#include "common/system/stopwatch.h"
#include "common/text/lists.h"

namespace allot {
namespace {

constexpr std::size_t jobs_in_a_chunk = 200;
constexpr std::size_t bytes_in_a_chunk = 256U << 10U;
constexpr std::size_t key_bytes = 16;

// At least one, if there are any.
std::vector<JobRequest> take_jobs(std::span<JobRequest>& left) {
  std::vector<JobRequest> taken;
  for (std::size_t bytes = 0; !left.empty() && taken.size() < jobs_in_a_chunk && bytes < bytes_in_a_chunk;) {
    taken.push_back(std::move(left.front()));
    left = left.subspan(1);
    bytes += left.empty() ? 0 : encode(taken.back()).size();
  }
  return taken;
}

std::vector<JobRef> take_refs(std::span<const JobRef>& left) {
  const auto taken = left.first(std::min(left.size(), jobs_in_a_chunk));
  left = left.subspan(taken.size());
  return {taken.begin(), taken.end()};
}

Result<api::Submitted> send_in_chunks(Client& client, Submission submission, Capabilities needs, bool check_only,
                                      const RepeatKey& repeat) {
  const std::string key = repeat.key.empty() ? random_bytes(key_bytes) : repeat.key;
  std::span<JobRequest> left{submission.jobs};
  api::Submitted all{.incomplete = true};
  while (all.incomplete) {
    api::Submit chunk{.key = key, .check_only = check_only, .needs = needs, .fingerprint = repeat.fingerprint};
    chunk.jobs_before = static_cast<std::uint32_t>(submission.jobs.size() - left.size());
    chunk.submission = {.payload = std::exchange(submission.payload, {}), .jobs = take_jobs(left)};
    chunk.jobs_after = static_cast<std::uint32_t>(left.size());
    api::Submitted reply = TRY(client.call(std::move(chunk)));
    all.next_id = reply.next_id;
    all.earliest_start = reply.earliest_start;
    std::ranges::copy_if(reply.warnings, std::back_inserter(all.warnings), [&](const std::string& warning) {
      return std::ranges::find(all.warnings, warning) == all.warnings.end();
    });
    all.ids = std::move(reply.ids);
    all.queue = all.queue.empty() ? reply.queue : all.queue;
    all.incomplete = reply.incomplete;
  }
  return all;
}

}  // namespace

Result<api::Submitted> Client::submit(Submission submission, bool check_only, const RepeatKey& repeat) {
  declare_job_variables(submission);
  TRY(validate(submission));
  share_output_files(submission);
  Capabilities needs;
  for (const JobRequest& job : submission.jobs) {
    needs |= needed_of_master_by(job);
  }
  TRY(check_master_reads(*this, needs));
  return submit_with_files(*this, std::move(submission), check_only, [&](Submission ready, bool only_check) {
    return send_in_chunks(*this, std::move(ready), needs, only_check, repeat);
  });
}

Result<api::Verdicts> Client::call(api::Control request) {
  // A job is cancelled before those that it waits for, which are earlier, or it could start in between.
  std::vector<std::size_t> order(request.jobs.size());
  std::iota(order.begin(), order.end(), 0);
  if (request.action == api::Action::cancel) {
    std::ranges::stable_sort(order, std::greater{}, [&](std::size_t at) { return request.jobs[at].id; });
  }
  const std::vector<JobRef> jobs = transformed(order, [&](std::size_t at) { return request.jobs[at]; });
  std::span<const JobRef> left{jobs};
  api::Verdicts all{std::vector<api::Verdict>(jobs.size())};
  std::size_t done = 0;
  do {
    request.jobs = take_refs(left);
    Result<api::Verdicts> reply = call<api::Control>(request);
    if (!reply) {
      return done == 0 ? reply : fail(reply.error().within(fmt::format("after {} of {} jobs", done, jobs.size())));
    }
    for (api::Verdict& verdict : reply->verdicts) {
      all.verdicts.at(order.at(done++)) = std::move(verdict);
    }
  } while (!left.empty());
  return all;
}

Result<api::Awaited> Client::call(api::Await request) {
  const std::vector<JobRef> jobs = std::move(request.jobs);
  std::span<const JobRef> left{jobs};
  while (true) {
    request.jobs = take_refs(left);
    const Stopwatch waited;
    const api::Awaited reply = TRY(call<api::Await>(request));
    if (!reply.reached || left.empty()) {
      return reply;
    }
    if (request.timeout) {
      *request.timeout -= std::min(*request.timeout, waited.elapsed());
    }
  }
}

}  // namespace allot
