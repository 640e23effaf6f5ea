#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <vector>

#include "client/library/task_rows.h"
#include "common/model/transfer.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "stream/services.h"
#include "worker/host/job_files.h"
#include "worker/host/user_cache.h"

namespace allot::stream {
namespace {

// A user has too few inotify instances for every follower, and other nodes of the job may write the file too.
constexpr std::chrono::milliseconds look_interval{100};

Result<std::string> path_of_output(const Serving& serving, const Run& run, Stream stream) {
  const Launch& launch = serving.job.request.launch;
  if (!launch.transfer || !serving.running || (is_only_if_needed(*launch.transfer) && path_exists(launch.directory))) {
    return output_path(serving.job, run, stream);
  }
  if (serving.cache.empty()) {
    return fail({.cause = "the job is about to start", .fault = Fault::unavailable});
  }
  return worker::kept_output_of(worker::own_directory_of(serving.cache, run.id), launch, stream);
}

class OutputFile {
 public:
  OutputFile(std::string path, std::uint64_t offset) : path_(std::move(path)), offset_(static_cast<off_t>(offset)) {}

  // A job that is starting has no file yet.
  Result<> open(bool may_be_missing) {
    if (file_ || (may_be_missing && !path_exists(path_))) {
      return {};
    }
    file_ = TRY(open_file(path_, O_RDONLY | O_NONBLOCK | O_NOCTTY));
    return size() ? Result<>{} : fail("the output went to {}, which keeps nothing", path_);
  }

  void skip_to_last(std::uint64_t bytes) {
    if (const off_t all = size().value_or(0); std::cmp_less(bytes, all)) {
      offset_ = std::max(offset_, all - static_cast<off_t>(bytes));
    }
  }

  [[nodiscard]] std::uint64_t offset() const { return static_cast<std::uint64_t>(offset_); }

  // As far as it goes now, so that a job which writes faster than we send cannot keep us here.
  Result<> send_more(SecureStream& stream) {
    const off_t end = size().value_or(offset_);
    offset_ = end < offset_ && has_sent_ ? 0 : offset_;  // the job has emptied it
    while (offset_ < end) {
      const ssize_t count = ::pread(file_.get(), buffer_.data(), buffer_.size(), offset_);
      if (count <= 0) {
        return count == 0 ? Result<>{} : fail_errno("read", path_);
      }
      TRY(stream.send({buffer_.data(), static_cast<std::size_t>(count)}));
      offset_ += count;
      has_sent_ = true;
    }
    return {};
  }

 private:
  [[nodiscard]] std::optional<off_t> size() const {
    struct stat status{};
    return ::fstat(file_.get(), &status) == 0 && S_ISREG(status.st_mode) ? std::optional{status.st_size} : std::nullopt;
  }

  std::string path_;
  off_t offset_;
  Fd file_;
  bool has_sent_ = false;
  std::vector<char> buffer_ = std::vector<char>(64U << 10U);
};

}  // namespace

Result<> serve(const api::ReadOutput& service, const Serving& serving, Caller& caller) {
  if (!serving.run || std::cmp_greater(service.offset, std::numeric_limits<off_t>::max())) {
    return fail({.cause = "there is no output at that offset", .fault = Fault::usage});
  }
  OutputFile file{TRY(path_of_output(serving, *serving.run, service.stream)), service.offset};
  TRY(file.open(serving.running));
  if (service.tail > 0) {
    file.skip_to_last(service.tail);
  }
  SecureStream& stream = *TRY(caller.accept(file.offset()));
  TRY(file.send_more(stream));
  for (bool ended = !service.follow; !ended;) {
    ended = TRY(await_run_end(serving, stream.fd(), look_interval));
    TRY(file.open(!ended));
    TRY(file.send_more(stream));
  }
  return stream.finish();
}

}  // namespace allot::stream
