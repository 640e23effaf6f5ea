#include "stream/files/run_transfer.h"

#include <sys/stat.h>

#include <algorithm>
#include <thread>

#include "client/library/client.h"
#include "common/model/transfer.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "stream/files/bring_in.h"
#include "stream/files/send_back.h"

namespace allot::stream {
namespace {

using namespace std::chrono_literals;

class RunTransfer {
 public:
  RunTransfer(const worker::TransferOrder& order, Progress& progress)
      : order_(order),
        names_(order.job, order.run, ClusterDirectory{order.cluster_directory}),
        files_(order.cache, names_),
        progress_(progress),
        umask_{::umask(0)} {
    ::umask(umask_.mask);
  }

  worker::TransferReport before_start() {
    if (is_only_if_needed(names_.transfer()) && path_exists(names_.launch().directory)) {
      return {.is_needless = true};
    }
    const Result<> brought =
        with_host([&](HostLink& host) { return bring_in(files_, order_.is_first_node(), host, progress_); });
    return {.failure = brought ? "" : worker::abridged(brought.error().line())};
  }

  worker::TransferReport after_end(const Outcome& outcome) {
    if (!order_.is_first_node() || !order_.has_begun) {
      files_.remove();
      return {};
    }
    files_.mark_ended();
    const Results results = gives_results(outcome) ? Results::of(files_, true) : Results{};
    worker::TransferReport report = judge(results, outcome);
    Shortfall shortfall;
    const auto sending = [&](const std::function<Result<Shortfall>(HostLink&)>& send) {
      const Result<> sent = gave_up_ ? Result<>{} : with_host([&](HostLink& host) -> Result<> {
        const Shortfall refused = TRY(send(host));
        shortfall = shortfall ? shortfall : refused;
        return {};
      });
      shortfall = shortfall || sent ? shortfall : sent.error();
    };
    sending([&](HostLink& host) { return send_results(results, host, progress_); });
    const Outcome told = after_delivery(outcome, shortfall ? shortfall->cause : report.failure);
    const bool has_notes = files_.write_notes(told);
    sending([&](HostLink& host) { return send_output(files_, true, host, progress_); });
    if (has_notes && !gave_up_) {
      std::ignore = with_host([&](HostLink& host) -> Result<> {
        TRY(host.ask({WriteNotes{told}}));
        return {};
      });
    }
    if (shortfall) {
      // Such a job has only its output to deliver, and was promised no more than a try.
      (is_only_if_needed(names_.transfer()) ? report.remark : report.failure) =
          worker::results_are_kept(order_, shortfall->cause);
    } else if (!results.leaves_new_files) {
      files_.remove();
    }
    return report;
  }

  void take_leave() {
    if (host_) {
      host_->take_leave();
    }
  }

 private:
  [[nodiscard]] bool gives_results(const Outcome& outcome) const {
    // The next attempt starts from the sent files, and makes its own results.
    if (outcome.interrupted() && order_.job.request.requeue) {
      return false;
    }
    // Results that the user has not chosen by a pattern are HTCondor's, where half-made ones replace nothing.
    const Transfer& transfer = names_.transfer();
    return outcome.ending == Ending::exited || outcome.ending == Ending::signalled || transfer.in_place ||
           std::ranges::count(transfer.fetch, Pick::matching, &FetchedFiles::pick) > 0;
  }

  // A job that has failed is expected to lack results.
  worker::TransferReport judge(const Results& results, const Outcome& outcome) {
    worker::TransferReport report;
    if (!results.missing.empty() && outcome.succeeded()) {
      report.failure = fmt::format("it did not make {}", worker::abridged(join(results.missing, ", ", in_quotes)));
      files_.remark(report.failure);
    }
    if (!results.unmatched.empty()) {
      report.remark =
          fmt::format("nothing matches --fetch {}", worker::abridged(join(results.unmatched, ", ", in_quotes)));
      if (results.leaves_new_files) {
        report.remark += fmt::format("; what it made is kept on {}: `allot fetch {} PATTERN`", order_.node,
                                     order_.job.task_name(order_.run.id.task));
      }
      files_.remark(report.remark);
    }
    std::ranges::for_each(results.skipped, [&](const std::string& line) { files_.remark(line); });
    return report;
  }

  // The master is waited for without end: while it is away, the job could not be reported as over anyway.
  Result<SecureStream*> open_stream_to_host() {
    Client client{names_.cluster()};
    client.expect_cluster();
    client.persist();
    client.patience().tell = [this](std::string_view /*line*/) {
      progress_.say("waiting for the master");
      failing_.reset();
    };
    TRY(client.call(api::DescribeCluster{}));
    client.persist(false);
    client.patience().limit = 1s;  // it would wait for the submit host too
    const api::OpenStream request{.task = order_.run.id.task, .service = {api::ExchangeFiles{}}};
    stream_.emplace(TRY(SecureStream::open(TRY(client.call(request)), names_.cluster())));
    return &*stream_;
  }

  // Tries again on a new stream, for as long as the failure may pass and the order's patience lasts.
  Result<> with_host(const std::function<Result<>(HostLink&)>& work) {
    failing_.reset();
    for (Duration pause = 100ms;; pause = std::min<Duration>(pause * 2, 3s)) {
      if (!host_) {
        host_.emplace([this] { return open_stream_to_host(); }, umask_);
      }
      const Result<> done = work(*host_);
      if (done) {
        return {};
      }
      const bool had_stream = stream_.has_value();
      host_.reset();
      stream_.reset();
      if (!failing_ || (had_stream && ++breaks_ < most_breaks)) {
        failing_.emplace();
      }
      gave_up_ = done.error().fault == Fault::unavailable && failing_->elapsed() >= order_.patience;
      if (gave_up_ || done.error().fault != Fault::unavailable) {
        return done;
      }
      progress_.say(fmt::format("waiting to reach {}: {}", order_.job.submit_host, done.error().cause));
      std::this_thread::sleep_for(pause);
    }
  }

  static constexpr int most_breaks = 20;  // that each renew the patience

  const worker::TransferOrder& order_;
  RunNames names_;
  RunFiles files_;
  Progress& progress_;
  UseUmask umask_;
  std::optional<SecureStream> stream_;
  std::optional<HostLink> host_;
  std::optional<Stopwatch> failing_;
  int breaks_ = 0;
  bool gave_up_ = false;
};

}  // namespace

worker::TransferReport carry_out(const worker::TransferOrder& order, Progress& progress) {
  RunTransfer transfer{order, progress};
  worker::TransferReport report = order.outcome ? transfer.after_end(*order.outcome) : transfer.before_start();
  transfer.take_leave();
  report.is_last = true;
  return report;
}

}  // namespace allot::stream
