#include "worker/supervisor/file_transfer.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "common/model/transfer.h"
#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/children.h"
#include "common/system/process.h"
#include "common/text/pattern.h"
#include "common/text/strings.h"
#include "worker/host/job_files.h"
#include "worker/host/user_cache.h"

namespace allot::worker {
namespace {

// The run holds its resources meanwhile, so less if someone has asked for them.
Duration patience_for(const Transfer& transfer, const std::optional<Outcome>& outcome) {
  const bool is_wanted_gone = outcome && (outcome->interrupted() || outcome->ending == Ending::cancelled);
  return is_wanted_gone || is_only_if_needed(transfer) ? std::chrono::minutes{1} : std::chrono::minutes{60};
}

}  // namespace

Result<FileTransfer> FileTransfer::bring_in(JobEnvironment& job) {
  const Assignment& assignment = job.assignment();
  FileTransfer transfer{job,
                        {.job = assignment.order.job,
                         .run = assignment.order.run,
                         .node = assignment.node,
                         .cluster_directory = job.variables().at("ALLOT_DIR"),
                         .cache = TRY(job.cache_directory())}};
  TRY(transfer.start());
  return transfer;
}

void FileTransfer::redirect(Launch& launch) {
  order_.has_begun = true;
  const Launch& asked = order_.job.request.launch;
  const std::string own = own_directory_of(order_.cache, order_.run.id);
  if (!asked.transfer->in_place || is_only_if_needed(*asked.transfer)) {
    launch.directory = own;
  }
  launch.input = asked.input == "/dev/null" ? asked.input : pattern_literal(own + ".input");
  launch.output = pattern_literal(kept_output_of(own, asked, allot::Stream::output));
  launch.error = pattern_literal(kept_output_of(own, asked, allot::Stream::error));
  launch.append = true;
  launch.old_output = launch.old_error = std::nullopt;
  launch.notes.clear();
}

void FileTransfer::send_back(const Outcome& outcome, Time now) {
  order_.outcome = outcome;
  if (const Result<> started = start(); !started) {
    end_with(started.error().cause);
  } else if (outcome.ending == Ending::node_lost) {
    give_up_at(now + std::chrono::seconds{1}, "the node was going down");
  }
}

Result<> FileTransfer::start() {
  order_.patience = patience_for(*order_.job.request.launch.transfer, order_.outcome);
  report_ = {};
  deadline_ = Time::max();
  reports_ = TRY(memory_file(""));
  const Fd input = TRY(memory_file(encode(order_)));
  const Context& context = job_->assignment().order.payload.context;
  // For curl, which needs the owner's proxies and certificates, and nothing that would change how we run.
  std::vector<std::string> environment{"HOME=" + job_->identity().account.home};
  std::ranges::copy_if(context.environment, std::back_inserter(environment), [](const std::string& entry) {
    const std::string name = upper(entry.substr(0, entry.find('=')));
    return name == "PATH" || name.ends_with("_PROXY") || name.starts_with("CURL_") || name.starts_with("SSL_");
  });
  child_ = TRY(Child::launch({.identity = &job_->identity(),
                              .umask = context.umask,
                              .directory = "/",
                              .streams = {input.get(), reports_.get(), "/dev/null"},
                              .arguments = {sibling_program("allot-stream"), "transfer"},
                              .environment = std::move(environment)}));
  return {};
}

void FileTransfer::read_report() {
  std::array<char, 8192> bytes{};
  const ssize_t count = ::pread(reports_.get(), bytes.data(), bytes.size(), 0);
  // It may be half written.
  if (auto report = decode<TransferReport>({bytes.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))})) {
    report_ = *std::move(report);
  }
}

void FileTransfer::end_with(const std::string& failure) {
  child_.reset();
  const bool has_results = order_.outcome && order_.has_begun && order_.is_first_node();
  report_ = {.is_last = true, .failure = has_results ? results_are_kept(order_, failure) : failure};
}

bool FileTransfer::on_exit(pid_t pid, int status) {
  if (!child_ || child_->pid() != pid) {
    return false;
  }
  read_report();
  if (!report_.is_last) {
    end_with("allot-stream failed: " + child_->outcome(status, order_.node).reason());
  }
  child_.reset();
  return true;
}

void FileTransfer::give_up(const std::string& why) {
  if (child_) {
    ::kill(-child_->pid(), SIGKILL);
    ::kill(child_->pid(), SIGKILL);  // it may have no session yet
    end_with(why);
  }
}

void FileTransfer::give_up_at(Time time, std::string why) {
  if (time < deadline_) {
    deadline_ = time;
    why_at_deadline_ = std::move(why);
  }
}

std::optional<Time> FileTransfer::advance(Time now) {
  if (now >= deadline_) {
    give_up(why_at_deadline_);
  }
  if (!child_) {
    return std::nullopt;
  }
  read_report();
  return std::min(deadline_, now + std::chrono::seconds{1});
}

}  // namespace allot::worker
