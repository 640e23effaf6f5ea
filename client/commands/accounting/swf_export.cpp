#include "client/commands/accounting/swf_export.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "client/library/jobs.h"
#include "client/library/task_rows.h"
#include "client/output/console.h"
#include "client/output/spool.h"
#include "common/model/try.h"
#include "common/swf/legend.h"
#include "common/system/host.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot {
namespace {

constexpr std::int64_t swf_unknown = -1;

// The format knows everything by a number from 1.
template <class Thing>
class Numbering {
 public:
  std::size_t operator()(const Thing& thing) {
    const auto [entry, is_new] = numbers_.try_emplace(thing, things_.size() + 1);
    if (is_new) {
      things_.push_back(&entry->first);
    }
    return entry->second;
  }

  void each(const auto& visit) const {
    for (std::size_t number = 0; const Thing* thing : things_) {
      visit(++number, *thing);
    }
  }

 private:
  std::map<Thing, std::size_t> numbers_;
  std::vector<const Thing*> things_;
};

std::int64_t seconds_holding(Duration span) { return std::chrono::ceil<std::chrono::seconds>(span).count(); }

std::int64_t kilobytes_a_cpu(Megabytes memory, Cpus cpus) {
  return memory && cpus ? memory.value * 1024 / cpus.value : swf_unknown;
}

int swf_status(State state) { return state == State::completed ? 1 : state == State::cancelled ? 5 : 0; }

class SwfWriter {
 public:
  explicit SwfWriter(const api::ReadUsage& query) : query_(query), nodes_(query.nodes.begin(), query.nodes.end()) {}

  void add(const TaskRow& row) {
    if (!is_final(row.state()) || !row.view->run || !is_wanted(row.job(), *row.view->run)) {
      return;
    }
    const Run& run = *row.view->run;
    const Resources held = run.total();
    // A job does not ask for its turn before its start time.
    const Time submitted =
        std::clamp(row.request().begin.value_or(Time{}), std::min(row.job().submitted, run.started), run.started);
    SwfRequest request{.account = row.request().account, .demand = row.request().demand};
    request.demand.time_limit.reset();
    const std::int64_t second = whole_seconds(submitted.time_since_epoch());
    origin_ = lines_.size() == 0 ? second : std::min(origin_, second);
    lines_.add(fmt::format("{} {} {} {} {} {} {} {} {} {} {} {} -1 {} {} -1 -1 -1", row.task(), second,
                           whole_seconds(run.started.time_since_epoch()) - second,
                           std::max<std::int64_t>(seconds_holding(row.elapsed({})), 1), held.cpus.value,
                           whole_seconds(row.used().cpu_time / std::max<std::int64_t>(held.cpus.value, 1)),
                           kilobytes_a_cpu(row.used().peak_memory, held.cpus), totals_of(request.demand).cpus.value,
                           run.time_limit ? seconds_holding(*run.time_limit) : swf_unknown,
                           kilobytes_a_cpu(held.memory, held.cpus), swf_status(row.state()),
                           users_(row.job().owner.name), requests_(request), queues_(run.queue)),
               key_of_number(second));
  }

  void print(const std::string& cluster) {
    print_line("; Version: 2.2\n; Computer: {}\n; UnixStartTime: {}\n; MaxJobs: {}", printable(cluster), origin_,
               lines_.size());
    queues_.each([](std::size_t number, const std::string& name) { print_line("; Queue: {} {}", number, name); });
    users_.each([](std::size_t number, const std::string& name) {
      const auto account = find_account(name);
      const Result<User> user = account ? describe_user(account->uid, account->gid) : fail(account.error());
      print_text(SwfLegend::line_for(number, SwfUser{name, user.value_or(User{}).groups}));
    });
    requests_.each(
        [](std::size_t number, const SwfRequest& request) { print_text(SwfLegend::line_for(number, request)); });
    lines_.for_each([this](const std::string& line) {
      Words fields = words(line);
      fields.at(1) = std::to_string(std::stoll(fields.at(1)) - origin_);
      print_line("{}", join(fields, " "));
    });
  }

 private:
  [[nodiscard]] bool is_wanted(const Job& job, const Run& run) const {
    const auto on_wanted_node = [&](const Allotment& allotment) { return nodes_.contains(allotment.node); };
    return job.submitted >= query_.since && job.submitted < query_.until && allows(query_.queues, run.queue) &&
           (nodes_.empty() || std::ranges::any_of(run.placement, on_wanted_node));
  }

  const api::ReadUsage& query_;
  std::set<std::string> nodes_;
  Numbering<std::string> users_;
  Numbering<std::string> queues_;
  Numbering<SwfRequest> requests_;
  Spool lines_;  // with Unix times, since the trace's origin is known only at the end
  std::int64_t origin_ = 0;
};

}  // namespace

Result<> print_swf(Client& client, const api::ReadUsage& query) {
  const api::ClusterInfo cluster = TRY(client.call(api::DescribeCluster{}));
  SwfWriter writer{query};
  TRY(for_each_row(client, {.finished_since = query.since, .users = query.users}, Rows::folded,
                   [&](const TaskRow& row) { writer.add(row); }));
  writer.print(cluster.name);
  return {};
}

}  // namespace allot
