// A period is whole days, whole hours on either side of them, and two edges that are read run by run. Each page is
// one such stretch, or the first part of one.

#include <algorithm>
#include <map>
#include <set>

#include "common/model/try.h"
#include "common/model/validate.h"
#include "common/text/lists.h"
#include "master/handlers/lookup.h"

namespace allot {
namespace {

// Filters and groups the usage of one page.
class UsageReport {
 public:
  explicit UsageReport(const api::ReadUsage& request)
      : columns_{column(&UsageKey::user, request, api::UsageBy::user, request.users),
                 column(&UsageKey::account, request, api::UsageBy::account, request.accounts),
                 column(&UsageKey::queue, request, api::UsageBy::queue, request.queues),
                 column(&UsageKey::node, request, api::UsageBy::node, request.nodes)} {}

  // The smallest totals that tell apart all that it filters or groups by, the longest first.
  [[nodiscard]] std::vector<Series> series() const {
    const auto matters = [](const Column& one) { return one.groups || !one.only.empty(); };
    const bool by_node = matters(columns_.back());
    const bool by_payer = !by_node || std::ranges::count_if(columns_, matters) > 1;
    std::vector<Series> fitting;
    std::ranges::copy_if(all_series, std::back_inserter(fitting),
                         [&](const Series& one) { return one.by_node == by_node && one.by_payer == by_payer; });
    return fitting;
  }

  // Where the first page begins: the runs under way then count too.
  void count_runs_under_way_at(Time start) { first_start_ = start; }

  void add(Time start, const UsageKey& key, UsageSum usage) {
    for (const Column& one : columns_) {
      if (!one.only.empty() && !one.only.contains(key.*one.name)) {
        return;
      }
      group_.*one.name = one.groups ? std::string_view{key.*one.name} : "";
    }
    if (usage.runs() == 0) {
      return;  // it ended just as the stretch began
    }
    if (start != first_start_) {
      usage.carried_in = 0;
    }
    sums_[group_] += usage;
  }

  void add(const RunSoFar& run, Period period, bool by_node) {
    UsageKey key{.user = run.payer.user, .account = run.payer.account, .queue = run.run.queue};
    if (!by_node) {
      add(period.since, key, run.within(period, run.run.total()));
      return;
    }
    for (const Allotment& allotment : run.run.placement) {
      key.node = allotment.node;
      add(period.since, key, run.within(period, allotment.resources));
    }
  }

  [[nodiscard]] std::vector<api::UsageRow> rows() const {
    return transformed(sums_, [](const auto& sum) { return api::UsageRow{sum.first, sum.second}; });
  }

 private:
  struct Column {
    std::string UsageKey::* name;
    bool groups = false;
    std::set<std::string> only;
  };

  static Column column(std::string UsageKey::* name, const api::ReadUsage& request, api::UsageBy by,
                       const std::vector<std::string>& only) {
    return {.name = name, .groups = std::ranges::count(request.by, by) > 0, .only = {only.begin(), only.end()}};
  }

  std::optional<Time> first_start_;
  std::array<Column, 4> columns_;  // the node is the last
  UsageKey group_;
  std::map<UsageKey, UsageSum> sums_;
};

// Adds the ended runs of the period's first stretch, and returns where that ends.
Time add_first_stretch(UsageReport& report, const Accounts& accounts, const std::vector<Series>& series,
                       Period period) {
  for (const Series& one : series) {
    if (one.start_of(period.since) == period.since && one.end_of(period.since) <= period.until) {
      return accounts.each_total(
          one, {period.since, one.start_of(period.until)},
          [&](Time start, const UsageKey& key, const UsageSum& usage) { report.add(start, key, usage); });
    }
    period.until = std::min(period.until, one.end_of(period.since));
  }
  return accounts.each_run(
      period, [&](const RunSoFar& run, Period reached) { report.add(run, reached, series.back().by_node); });
}

}  // namespace

Result<api::UsagePage> answer(const Call& call, const api::ReadUsage& request) {
  TRY(validate_time(request.since, "the start of the period"));
  TRY(validate_time(request.until, "the end of the period"));
  for (const auto* names : {&request.users, &request.accounts, &request.queues, &request.nodes}) {
    TRY(check_breadth(*names));
  }
  const Accounts& accounts = call.state.accounts;
  UsageReport report{request};
  const std::vector<Series> series = report.series();

  // Both ends round the same way, so that periods which meet still add up.
  const auto as_known = [&](Time edge) {
    const Time start = series.back().start_of(edge);
    return start <= accounts.pruned_until() ? start : edge;
  };
  // Nothing has run after now, so a period that passes it may as well take the rest of the day's totals.
  const bool is_open = request.until > call.now;
  const Period period{as_known(request.since), is_open ? series.front().end_of(call.now) : as_known(request.until)};
  if (request.continues && period.since != request.since) {
    return fail(Error{.cause = "retention removed jobs of this period while they were read", .remedy = "ask again"});
  }

  if (!request.continues) {
    report.count_runs_under_way_at(period.since);
  }
  Time reached = period.until;
  if (period.since < period.until) {
    reached = add_first_stretch(report, accounts, series, period);
    for (const auto& [task, live] : call.state.runs.live()) {
      const RunSoFar run{live.stored.payer, live.run(), std::max(call.now, live.run().started), live.used()};
      if (run.touches({period.since, reached})) {
        report.add(run, {period.since, reached}, series.back().by_node);
      }
    }
  }
  const bool more = reached < period.until;
  return api::UsagePage{
      .rows = report.rows(), .since = period.since, .until = !more && is_open ? request.until : reached, .more = more};
}

}  // namespace allot
