#include "client/output/job_output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <chrono>

#include "client/library/jobs.h"
#include "client/library/stream.h"
#include "client/library/task_rows.h"
#include "client/output/console.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"

namespace allot {
namespace {

// A job's file may be on another host's disk, where inotify hears nothing.
constexpr std::chrono::milliseconds follow_interval{200};
constexpr std::chrono::seconds longest_start{2};

// Prints what a task has written since the last look.
class OutputTail {
 public:
  OutputTail(ClusterDirectory cluster, Stream stream, bool follow)
      : cluster_(std::move(cluster)), stream_(stream), follow_(follow) {}

  Result<> print_more(const TaskRow& row) {
    if (!row.view->run) {
      return fail("job {} {}: {}", row.id(), is_final(row.state()) ? "never started" : "has not started", row.reason());
    }
    if (const std::string path = TRY(output_path(row, stream_)); path != path_) {
      path_ = path;
      offset_ = 0;
    }
    const RunId run = row.view->run->id;
    if (run == printed_whole_) {
      return {};
    }
    const bool is_on_its_node = row.request().launch.transfer && row.state() == State::running;
    if (is_on_its_node && std::exchange(on_node_, run) != run) {
      offset_ = 0;  // each attempt has a file of its own there
    }
    if (is_on_its_node || seems_to_be_elsewhere(row)) {
      const Result<> printed = copy_from_stream(run);
      // Else this host's disk has the last word. A follower looks again.
      if (printed || is_on_its_node) {
        return follow_ && !printed && printed.error().fault != Fault::denied ? Result<>{} : printed;
      }
    }
    // Opened afresh each time, which is what makes NFS fetch what is new.
    const Result<Fd> file = open_file(path_, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (!file && row.state() == State::running && !path_exists(path_)) {
      return {};
    }
    if (!file) {
      return fail({.cause = file.error().cause,
                   .remedy = row.reason().empty() ? "" : fmt::format("job {} ended thus: {}", row.id(), row.reason())});
    }
    struct stat facts{};
    if (::fstat(file->get(), &facts) != 0 || !S_ISREG(facts.st_mode)) {
      return fail("the output of job {} went to {}, which keeps nothing", row.id(), path_);
    }
    offset_ = facts.st_size < offset_ ? 0 : offset_;
    return copy_from(file->get());
  }

 private:
  // On a shared disk, too, the file is missing for a moment.
  [[nodiscard]] bool seems_to_be_elsewhere(const TaskRow& row) const {
    const bool is_overdue = row.state() != State::running || wall_clock() - row.view->run->started > longest_start;
    return row.job().owner.uid == own_uid() && !path_exists(path_) && (is_overdue || !path_exists(parent_of(path_)));
  }

  Result<> copy_from_stream(RunId run) {
    const api::ReadOutput service{.stream = stream_, .offset = static_cast<std::uint64_t>(offset_), .follow = follow_};
    StreamProcess stream = TRY(StreamProcess::start(cluster_, {.task = run.task, .service = {service}}));
    std::array<char, 64U << 10U> buffer{};
    for (ssize_t length = 0; (length = ::read(stream.fd(), buffer.data(), buffer.size())) > 0; offset_ += length) {
      print_text({buffer.data(), static_cast<std::size_t>(length)});
      flush_output();
    }
    TRY(stream.finish());
    printed_whole_ = run;
    return {};
  }

  Result<> copy_from(int file) {
    std::array<char, 64U << 10U> buffer{};
    while (const ssize_t length = ::pread(file, buffer.data(), buffer.size(), offset_)) {
      if (length < 0) {
        return fail_errno("read", path_);
      }
      print_text({buffer.data(), static_cast<std::size_t>(length)});
      offset_ += length;
    }
    flush_output();
    return {};
  }

  ClusterDirectory cluster_;
  Stream stream_;
  bool follow_;
  std::optional<RunId> on_node_;
  std::optional<RunId> printed_whole_;
  std::string path_;
  off_t offset_ = 0;
};

Result<> follow_task(Client& client, const JobRef& task, Stream stream) {
  OutputTail tail{client.directory(), stream, true};
  flush_output();
  while (true) {
    const std::vector<JobView> jobs = TRY(find_jobs(client, {task}));
    const std::vector<TaskRow> rows = rows_of(jobs, Rows::folded);
    if (rows.empty()) {
      return fail(unknown_job(task));
    }
    const State state = rows.front().state();
    if (state == State::pending || state == State::held) {
      TRY(client.call(api::Await{.jobs = {task}, .until = api::Until::started}));
      continue;
    }
    TRY(tail.print_more(rows.front()));
    if (is_final(state)) {
      return {};
    }
    TRY(client.call(api::Await{.jobs = {task}, .timeout = follow_interval}));
  }
}

}  // namespace

Result<int> print_job_output(Client& client, const std::vector<JobRef>& named, Stream stream, bool follow) {
  const std::vector<JobView> jobs = TRY(find_jobs(client, named));
  const std::vector<TaskRow> folded = rows_of(jobs, Rows::folded);
  const bool several = folded.size() > 1 || (folded.size() == 1 && folded.front().is_folded());
  if (follow) {
    client.persist();
  }
  int status = 0;
  for (const JobView& job : jobs) {
    for_each_row(job, follow ? Rows::per_task : Rows::folded, [&](const TaskRow& row) {
      if (several && !follow && !row.view->run) {
        return;
      }
      if (several) {
        print_line("{}", painted(fmt::format("==> {} <==", row.id()), Colour::bold));
      }
      if (const Result<> printed = follow ? follow_task(client, row.ref(), stream)
                                          : OutputTail{client.directory(), stream, false}.print_more(row);
          !printed) {
        complain(printed.error().line());
        status = 1;
      }
    });
  }
  return status;
}

}  // namespace allot
