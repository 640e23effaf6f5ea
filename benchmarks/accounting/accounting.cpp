// Usage and retention on a real store. The past is written as the master would have written it, for 50 users on 200
// nodes, and is then read and pruned through the master's core.
//
//   allot-bench-accounting [JOBS]    a million by default

#include <filesystem>
#include <random>

#include "common/protocol/codec.h"
#include "common/text/units.h"
#include "master/handlers/master.h"
#include "master/records/accounts.h"
#include "master/records/records.h"
#include "master/store/store.h"
#include "tests/support/fake_host.h"
#include "tests/support/temporary_directory.h"

namespace allot {
namespace {

using namespace std::chrono_literals;

constexpr Duration a_month = std::chrono::days{30};

double milliseconds_for(const auto& work) {
  const auto began = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - began).count();
}

class Past {
 public:
  // From a second to a day long, evenly on a logarithmic scale.
  void add(Duration span, std::uint64_t jobs) {
    Records records{*store_};
    Accounts accounts{*store_, records.setting<RetentionMark>().last_charge};
    for (std::uint64_t count = 1; count <= jobs; ++count) {
      now_ += span / jobs;
      const auto length = std::chrono::duration_cast<Duration>(1.0s * std::pow(86400, unit_(dice_)));
      const ChargedRun charged = finish_job(records, length);
      accounts.charge(charged);
      if (count % 2000 == 0 || count == jobs) {
        accounts.save_totals();
        store_->commit();
      }
    }
  }

  void time_usage(std::string_view title, api::ReadUsage query) {
    Master master{*store_, host_, now_};
    query.since = now_ - a_month + 7h + 17min;
    query.until = now_ - 5h - 3min;
    double in_all = 0;
    double longest = 0;
    int pages = 0;
    for (bool more = true; more; query.continues = true, ++pages) {
      const double taken = milliseconds_for([&] {
        master.on_client_frame({}, root_uid, {}, encode(api::Request{.body = query}), now_);
        const auto reply = decode<api::Response>(encode(master.conclude(now_).replies.at(0).response));
        const auto& page = std::get<api::UsagePage>(reply.value().body);
        query.since = page.until;
        more = page.more;
      });
      in_all += taken;
      longest = std::max(longest, taken);
    }
    fmt::print("a month by {:<14} {:5.0f} ms, in {:3} requests of at most {:.0f} ms\n", title, in_all, pages, longest);
  }

  // Returns how long the longest turn took.
  double prune(const std::string& keep) {
    Master master{*store_, host_, now_};
    master.apply_site(fmt::format("keep_finished = '{}'", keep), now_).value();
    now_ += 10min;
    double longest = 0;
    for (bool pruning = true; pruning; now_ += 20ms) {
      longest = std::max(longest, milliseconds_for([&] {
                           (void)master.conclude(now_);
                           pruning = store_->commit();
                         }));
    }
    return longest;
  }

  [[nodiscard]] std::uintmax_t megabytes() const {
    std::uintmax_t bytes = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator{directory_.path()}) {
      std::error_code just_compacted;
      const std::uintmax_t size = entry.file_size(just_compacted);
      bytes += just_compacted ? 0 : size;
    }
    return bytes >> 20U;
  }

 private:
  ChargedRun finish_job(Records& records, Duration length) {
    const JobId id = next_job_ = next_job_ + 1;
    const std::uint64_t user = dice_() % 50;
    const Run run{.id = {id, first_attempt},
                  .job = id,
                  .started = now_ - length,
                  .queue = user % 3 == 0 ? "long" : "short",
                  .placement = {{.node = fmt::format("n{}", dice_() % 200),
                                 .tasks = 1,
                                 .resources = {.cpus = Cpus{2}, .memory = Megabytes{4096}}}}};
    const Job job{.id = id,
                  .batch = id,
                  .owner = {.name = fmt::format("user{}", user)},
                  .submitted = run.started - 5min,
                  .request = {.name = "fit", .account = fmt::format("project{}", user % 7)}};
    const Outcome outcome{.exit_code = 0, .used = {.cpu_time = length, .peak_memory = Megabytes{1000}}};
    records.save(StoredJob{.job = job,
                           .script_hash = records.save_payload(fmt::format("#!/bin/sh\n./fit {}\n", id), 1),
                           .context_hash = records.save_payload(job.owner.name, 1)});
    records.save(Ended{.job = id, .tasks = job.tasks(), .run = run, .time = now_, .outcome = outcome});
    records.finish({.job = id, .tally = {.completed = 1}, .queue = run.queue, .user = job.owner.name, .time = now_});
    for (const EventKind kind : {EventKind::submitted, EventKind::started, EventKind::completed}) {
      records.log({.time = now_, .kind = kind, .job = id, .tasks = TaskSet{job.tasks()}});
    }
    return {
        .payer = {job.owner.name, job.request.account, job.submitted}, .run = run, .ended = now_, .used = outcome.used};
  }

  TemporaryDirectory directory_;
  std::unique_ptr<Store> store_ = Store::open(directory_.path()).value();
  FakeHost host_;
  Time now_{std::chrono::days{20'000} + 11h};
  JobId next_job_{};
  std::mt19937_64 dice_{1};
  std::uniform_real_distribution<double> unit_;
};

void measure_usage(std::uint64_t jobs) {
  using enum api::UsageBy;
  Past past;
  past.add(a_month, jobs);
  fmt::print("{} finished jobs in a month take {} MB\n", jobs, past.megabytes());
  past.time_usage("user", {.by = {user}});
  past.time_usage("account, queue", {.by = {account, queue}});
  past.time_usage("node", {.by = {node}});
  past.time_usage("user, node", {.by = {user, node}});
  fmt::print("pruning two days of them, the longest turn takes {:.0f} ms\n", past.prune("28d"));
}

void measure_growth(std::uint64_t jobs_a_day) {
  Past past;
  fmt::print("with {} jobs a day, kept for 2 days, the MB after each day:", jobs_a_day);
  for (int day = 0; day < 12; ++day) {
    past.add(24h, jobs_a_day);
    past.prune("2d");
    fmt::print(" {}", past.megabytes());
  }
  fmt::print("\n");
}

}  // namespace
}  // namespace allot

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): a store that fails should abort the run
  const auto jobs = allot::parse_count(argc > 1 ? argv[1] : "1000000", 30);
  if (!jobs) {
    fmt::print(stderr, "{}\n", jobs.error().line());
    return 2;
  }
  allot::measure_usage(*jobs);
  allot::measure_growth(*jobs / 30);
}
