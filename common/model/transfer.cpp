#include "common/model/transfer.h"

#include <algorithm>

#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/text/pattern.h"
#include "common/text/strings.h"

namespace allot {
namespace {

Result<> check_transfer_path(const std::string& pattern) {
  if (pattern.empty() || pattern.size() > limits::path_bytes || pattern.contains('\0')) {
    return fail("the name of a file to send or fetch must have from 1 to {} bytes, and no NUL", limits::path_bytes);
  }
  return check_pattern(pattern);
}

bool leaves_its_directory(std::string_view path) {
  return path.starts_with('/') || std::ranges::count(words(path, "/"), "..") > 0;
}

}  // namespace

bool is_only_if_needed(const Transfer& transfer) {
  return transfer.in_place && transfer.send.empty() && transfer.fetch.empty();
}

bool takes_files_at_submission(const Launch& launch) {
  return launch.transfer && launch.transfer->bundle != through_shared_disk &&
         (launch.input != "/dev/null" ||
          std::ranges::any_of(launch.transfer->send, [](const SentFile& file) { return !is_url(file.source); }));
}

bool can_use_shared_disk(const Transfer& transfer) {
  return std::ranges::all_of(transfer.send, &SentFile::may_come_later) &&
         std::ranges::count(transfer.fetch, Pick::matching, &FetchedFiles::pick) == 0;
}

Result<> check_fetch_pattern(std::string_view pattern) {
  if (pattern.empty() || leaves_its_directory(pattern)) {
    return fail({.cause = fmt::format("{} names nothing inside the job's directory", in_quotes(pattern)),
                 .remedy = "give a relative path without .."});
  }
  return {};
}

Result<> validate(const Transfer& transfer) {
  if (transfer.send.size() + transfer.fetch.size() > limits::names_per_request) {
    return fail({.cause = fmt::format("a job names at most {} paths to send and fetch", limits::names_per_request),
                 .remedy = "name their folder"});
  }
  if (transfer.bundle.size() > limits::name_bytes) {
    return fail("the name of the bundle is too long");
  }
  for (const SentFile& file : transfer.send) {
    TRY(check_transfer_path(file.source));
    TRY(check_transfer_path(file.name));
    if (!transfer.in_place && leaves_its_directory(file.name)) {
      return fail("{} would be outside the job's directory", in_quotes(file.name));
    }
  }
  for (const FetchedFiles& files : transfer.fetch) {
    TRY(check_transfer_path(files.source));
    TRY(check_transfer_path(files.target));
    TRY(files.pick == Pick::matching ? check_fetch_pattern(files.source) : Result<>{});
  }
  return {};
}

Outcome after_delivery(Outcome outcome, std::string_view undelivered) {
  if (undelivered.empty()) {
    return outcome;
  }
  if (outcome.succeeded()) {
    outcome.exit_code = 1;
    outcome.detail = undelivered;
  } else {
    outcome.detail = fmt::format("{}; {}", outcome.reason(), undelivered);
  }
  return outcome;
}

}  // namespace allot
