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
constexpr std::chrono::seconds longest_silence{10};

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
    if (row.view->run->id == printed_whole_) {
      return {};
    }
    const bool is_running = row.state() == State::running;
    if (row.request().launch.transfer && is_running) {
      return print_from_node(row);
    }
    if (is_here(row)) {
      return print_from_disk(row);
    }
    // On a shared disk, too, the file is missing for a moment.
    const bool is_starting = is_running && wall_clock() - row.view->run->started <= longest_start;
    if (row.job().owner.uid != own_uid()) {
      return is_starting || (is_running && follow_) ? Result<>{} : print_from_disk(row);
    }
    if (is_starting && follow_ && path_exists(parent_of(path_))) {
      return {};
    }
    Result<> printed = print_from_node(row);
    if (printed || (printed.error().fault == Fault::unavailable && !path_exists(path_))) {
      return printed;
    }
    if (is_starting && !is_here(row)) {
      return {};
    }
    if (path_exists(path_) && !is_here(row)) {
      complain(fmt::format("{}; this host's copy is older than the job", printed.error().cause));
    }
    return print_from_disk(row);
  }

 private:
  // A file that the run should have emptied, and has not, is an earlier job's.
  [[nodiscard]] bool is_here(const TaskRow& row) const {
    struct stat facts{};
    if (::stat(path_.c_str(), &facts) != 0) {
      return false;
    }
    const Run& run = *row.view->run;
    const Launch& launch = row.request().launch;
    const bool was_emptied = run.id.attempt == first_attempt && !launch.append && !launch.transfer;
    return !was_emptied || !S_ISREG(facts.st_mode) || row.job().owner.uid != own_uid() ||
           modification_time(facts) >= run.started - longest_start;
  }

  Result<> print_from_disk(const TaskRow& row) {
    // Opened afresh each time, which is what makes NFS fetch what is new.
    const Result<Fd> file = open_file(path_, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (!file) {
      return fail({.cause = file.error().cause, .remedy = remedy_for_missing(row)});
    }
    struct stat facts{};
    if (::fstat(file->get(), &facts) != 0 || !S_ISREG(facts.st_mode)) {
      return fail("the output of job {} went to {}, which keeps nothing", row.id(), path_);
    }
    offset_ = facts.st_size < offset_ ? 0 : offset_;
    return copy_from(file->get());
  }

  static std::string remedy_for_missing(const TaskRow& row) {
    if (row.state() == State::running) {
      return row.job().owner.uid == own_uid()
                 ? ""
                 : fmt::format("only {} can read it from {}", row.job().owner.name, row.placement().front().node);
    }
    return row.reason().empty() ? "" : fmt::format("job {} ended thus: {}", row.id(), row.reason());
  }

  // A follower of a running job will look again, so for it few failures are final.
  Result<> print_from_node(const TaskRow& row) {
    const Run& run = *row.view->run;
    const std::string& node = run.placement.front().node;
    const bool is_running = row.state() == State::running;
    const bool is_sent = row.request().launch.transfer.has_value();
    // Each node has a file of its own, and with sent files so has each attempt.
    if (last_run_ && last_run_ != run.id && (is_sent ? is_running : last_node_ != node)) {
      offset_ = 0;
    }
    last_run_ = run.id;
    last_node_ = node;

    Result<> printed = copy_from_streams(run.id, is_sent ? "" : node, follow_ && is_running);
    // With no node named, the master lets the host of submission stand in for one that is away or gone.
    const bool may_be_away = !printed && printed.error().fault != Fault::not_found && !is_running && !is_sent;
    if (may_be_away && !path_exists(path_) && copy_from_streams(run.id, "", false)) {
      return {};
    }
    if (printed || printed.error().fault == Fault::denied) {
      return printed;
    }
    const Error error = printed.error().within(fmt::format("cannot read the output of job {}", row.id()));
    if (!follow_ || !is_running) {
      return fail(error);
    }
    failing_since_ = failing_since_.value_or(wall_clock());
    if (wall_clock() - *failing_since_ > longest_silence && !std::exchange(has_complained_, true)) {
      complain(error.line() + "; waiting");
    }
    return {};
  }

  // A stream that has broken is taken up again, for as long as that gets any further.
  Result<> copy_from_streams(RunId run, const std::string& node, bool may_be_requeued) {
    while (true) {
      const off_t before = offset_;
      Result<> printed = copy_from_stream(run, node);
      if (printed || offset_ == before) {
        return printed;
      }
      failing_since_.reset();
      if (may_be_requeued) {
        return printed;
      }
    }
  }

  Result<> copy_from_stream(RunId run, const std::string& node) {
    const api::ReadOutput service{.stream = stream_, .offset = static_cast<std::uint64_t>(offset_), .follow = follow_};
    StreamProcess stream = TRY(StreamProcess::start(cluster_, {.task = run.task, .node = node, .service = {service}}));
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
  std::optional<RunId> last_run_;  // that was read from its node
  std::string last_node_;
  std::optional<Time> failing_since_;
  bool has_complained_ = false;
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
