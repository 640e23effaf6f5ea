#include "client/library/sent_files.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "common/model/transfer.h"
#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/children.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/process.h"
#include "common/text/lists.h"
#include "common/text/pattern.h"
#include "common/text/strings.h"

namespace allot {
namespace {

constexpr std::size_t bundle_name_bytes = 16;

// Gives its warnings. It shows its progress on standard error.
Result<std::vector<std::string>> run_file_command(const char* command, const std::string& order,
                                                  const Patience& patience) {
  const Fd input = TRY(memory_file(order));
  const Fd output = TRY(memory_file(""));
  Process process = TRY(Process::start({.arguments = {sibling_program("allot-stream"), command},
                                        .descriptors = {input.get(), output.get(), STDERR_FILENO}}));
  while (!wait_readable(process.fd(), std::chrono::milliseconds{100}) && !patience.interrupted()) {
  }
  if (patience.interrupted()) {
    return fail("interrupted, and nothing was submitted");
  }
  const int status = process.wait();
  ::lseek(output.get(), 0, SEEK_SET);
  Result<FileAnswer> answer = decode<FileAnswer>(TRY(read_all(output.get(), "the answer of allot-stream")));
  if (!answer) {
    return fail("allot-stream ended with status {}", status);
  }
  return answer->error ? fail(*answer->error) : Result<std::vector<std::string>>{std::move(answer->warnings)};
}

Transfer& own_directory_transfer(Launch& launch) {
  if (!launch.transfer || is_only_if_needed(*launch.transfer)) {
    launch.transfer.emplace();
  }
  return *launch.transfer;
}

std::string name_in_job(const std::string& path) {
  if (is_url(path)) {
    return base_name(path.substr(0, path.find_first_of("?#")));
  }
  const std::vector<std::string> parts = words(std::filesystem::path{path}.lexically_normal().string(), "/");
  if (parts.empty() || parts.back() == "..") {
    return ".";
  }
  return path.starts_with('/') || parts.front() == ".." ? parts.back() : join(parts, "/");
}

void name_bundle(Submission& submission, std::string_view bundle) {
  for (JobRequest& job : submission.jobs) {
    if (job.launch.transfer) {
      job.launch.transfer->bundle = bundle;
    }
  }
}

// For a submission that was refused, perhaps only because nothing on this host can serve its files.
Result<api::Submitted> submit_to_shared_disk(Submission submission, bool check_only, const SendSubmission& send,
                                             const Error& refusal) {
  bool moves_files = false;
  for (const JobRequest& job : submission.jobs) {
    const auto& transfer = job.launch.transfer;
    if (refusal.fault != Fault::refused || (transfer && !can_use_shared_disk(*transfer))) {
      return fail(refusal);
    }
    moves_files = moves_files || (transfer && !is_only_if_needed(*transfer));
  }
  name_bundle(submission, through_shared_disk);
  api::Submitted submitted = TRY(send(std::move(submission), check_only));
  if (moves_files) {
    submitted.warnings.push_back(refusal.cause + "; so the job's node must see this directory, and copies them itself");
  }
  return submitted;
}

}  // namespace

Result<> add_sent_file(Launch& launch, const std::string& path) {
  if (path.empty()) {
    return fail("the path is empty");
  }
  const SentFile file{.source = pattern_literal(path), .name = pattern_literal(name_in_job(path))};
  std::vector<SentFile>& sent = own_directory_transfer(launch).send;
  const auto other = std::ranges::find(sent, file.name, &SentFile::name);
  if (other == sent.end() || file.name == ".") {
    sent.push_back(file);
  } else if (std::filesystem::path{other->source + "/"}.lexically_normal() !=
             std::filesystem::path{file.source + "/"}.lexically_normal()) {
    return fail(
        {.cause = fmt::format("two paths would both be {} in the job's directory", in_quotes(name_in_job(path))),
         .remedy = "send a folder that holds both"});
  }
  return {};
}

Result<> add_fetch_pattern(Launch& launch, const std::string& pattern) {
  TRY(check_fetch_pattern(pattern));
  own_directory_transfer(launch).fetch.push_back({.source = pattern_literal(pattern)});
  return {};
}

Result<api::Submitted> submit_with_files(Client& client, Submission submission, bool check_only,
                                         const SendSubmission& send) {
  if (std::ranges::none_of(submission.jobs, [](const JobRequest& job) { return job.launch.transfer.has_value(); })) {
    return send(std::move(submission), check_only);
  }
  PackOrder order{.cluster_directory = client.directory().path(),
                  .bundle = in_hex(random_bytes(bundle_name_bytes)),
                  .check_only = check_only};
  name_bundle(submission, order.bundle);
  const bool has_files = std::ranges::any_of(submission.jobs, takes_files_at_submission, &JobRequest::launch);
  // The gateway has no spool, and could not read the files as its user. Others ask first, since copying may take long.
  Result<api::Submitted> submitted =
      has_files && order.cluster_directory.empty()
          ? fail({.cause = "files cannot be sent through the gateway", .remedy = "submit on a host of the cluster"})
          : send(submission, true);
  if (!submitted) {
    return submit_to_shared_disk(std::move(submission), check_only, send, submitted.error());
  }
  if (!submitted->ids.empty()) {
    return submitted;  // it is a repeat
  }
  if (!has_files) {
    return check_only ? std::move(submitted) : send(std::move(submission), false);
  }
  order.jobs = submission.jobs;
  const auto warnings = run_file_command("pack", encode(order), client.patience());
  if (!warnings) {
    submitted = fail(warnings.error());
  } else if (!check_only) {
    submitted = send(std::move(submission), false);
  }
  if (submitted) {
    extend(submitted->warnings, *warnings);
  } else if (!warnings || submitted.error().fault != Fault::unavailable) {  // else the master may have accepted it
    order.jobs.clear();
    std::ignore = run_file_command("discard", encode(order), {});
  }
  return submitted;
}

Result<> fetch_kept(Client& client, FetchOrder order) {
  order.cluster_directory = client.directory().path();
  TRY(run_file_command("fetch", encode(order), {}));
  return {};
}

}  // namespace allot
