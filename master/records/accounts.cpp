// Runs are keyed by their class of length, and then by their end. Those of a class that touch a period end within it
// or less than the class's longest after it, so finding them never reads many more than can run at once.

#include "master/records/accounts.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "master/records/encoding.h"

namespace allot {
namespace {

constexpr std::size_t totals_in_a_page = 6000;
constexpr std::size_t ends_of_a_class_in_a_page = 1500;

// The parts of a run's key.
constexpr std::size_t end_part = 1;
constexpr std::size_t start_part = 2;

// 1 s, 4 s, 16 s, and so on to more than a century.
Duration longest_of_class(std::size_t length_class) {
  return std::chrono::seconds{std::int64_t{1} << 2 * length_class};
}

std::string first_key_of(std::size_t length_class, Time end) { return key_part(length_class) + key_part(end); }

std::string key_of(const ChargedRun& charged) {
  const auto seconds = static_cast<std::uint64_t>(whole_seconds(charged.ended - charged.run.started));
  const std::size_t length_class = (std::bit_width(seconds) + 1) / 2;
  return first_key_of(length_class, charged.ended) + key_part(charged.run.started) + key_part(charged.run.id);
}

std::string first_key_of(const Series& series, Time start) { return key_part(series.id) + key_part(start); }

// The account comes last, as only it is a user's own text.
std::string names_in_key(const Series& series, const ChargedRun& charged, const std::string& node) {
  const Payer& payer = charged.payer;
  return series.by_payer ? node + '\0' + payer.user + '\0' + charged.run.queue + '\0' + payer.account : node;
}

void read_names(std::string_view names, UsageKey& key) {
  for (std::string* name : {&key.node, &key.user, &key.queue}) {
    *name = names.substr(0, names.find('\0'));
    names.remove_prefix(std::min(name->size() + 1, names.size()));
  }
  key.account = names;
}

RunSoFar whole_of(const ChargedRun& charged) {
  return {charged.payer, charged.run, charged.ended, charged.used, charged.preempted};
}

}  // namespace

UsageSum RunSoFar::within(Period period, const Resources& held) const {
  const Duration overlap = std::min(ended, period.until) - std::max(run.started, period.since);
  const bool began = run.started >= period.since;
  const bool first = began && run.id.attempt == first_attempt;
  const double seconds = in_seconds(overlap);
  const double of_time = ended > run.started ? seconds / in_seconds(ended - run.started) : 1;
  const Resources all = run.total();
  // An end at the edge belongs to the period in which the run last held anything.
  const bool ends = ended <= period.until && (began || ended > period.since);
  const double lost_seconds = preempted ? seconds : 0;
  return {.carried_in = !began && ended > period.since ? 1 : 0,
          .started = began ? 1 : 0,
          .first_attempts = first ? 1 : 0,
          .waited_seconds = first ? in_seconds(std::max(run.started - payer.submitted, Duration{})) : 0,
          .run_time = overlap,
          .cpu_seconds = seconds * static_cast<double>(held.cpus.value),
          .gpu_seconds = seconds * in_cards(held.gpus),
          .memory_seconds = seconds * static_cast<double>(held.memory.value),
          .used_cpu_seconds = of_time * in_seconds(used.cpu_time) * fraction_of(held.cpus, all.cpus),
          .used_gpu_seconds = of_time * in_seconds(used.gpu_time) * fraction_of(held.gpus, all.gpus),
          .used_memory_seconds =
              seconds * static_cast<double>(used.peak_memory.value) * fraction_of(held.memory, all.memory),
          .preempted = preempted && ends ? 1 : 0,
          .lost_cpu_seconds = lost_seconds * static_cast<double>(held.cpus.value),
          .lost_gpu_seconds = lost_seconds * in_cards(held.gpus)};
}

void Accounts::charge(const ChargedRun& charged) {
  if (charged.ended > pruned_until_) {
    tables_.put(Table::charges, key_of(charged), encode(charged));
  }
  add_to_totals(charged, false);
}

void Accounts::refund(const ChargedRun& charged) {
  const std::string key = key_of(charged);
  // The stored one knows who paid, should the job's account have been edited since.
  add_to_totals(decoded_if_any<ChargedRun>(tables_.get(Table::charges, key)).value_or(charged), true);
  tables_.erase(Table::charges, key);
}

std::optional<std::string> Accounts::account_charged(const Run& run, Time ended) const {
  const std::string key = key_of({.run = {.id = run.id, .started = run.started}, .ended = ended});
  const auto charged = decoded_if_any<ChargedRun>(tables_.get(Table::charges, key));
  return charged ? std::optional{charged->payer.account} : std::nullopt;
}

void Accounts::add_to_totals(const ChargedRun& charged, bool refunded) {
  const RunSoFar run = whole_of(charged);
  const auto add = [&](const Series& series, const std::string& node, const Resources& held) {
    const std::string names = names_in_key(series, charged, node);
    for (Time start = series.start_of(charged.run.started); start <= charged.ended; start += series.length) {
      const UsageSum usage = run.within({start, start + series.length}, held);
      unsaved_[first_key_of(series, start) + names] += refunded ? -usage : usage;
    }
  };
  for (const Series& series : all_series) {
    if (!series.by_node) {
      add(series, "", charged.run.total());
      continue;
    }
    for (const Allotment& allotment : charged.run.placement) {
      add(series, allotment.node, allotment.resources);
    }
  }
}

void Accounts::save_totals() {
  for (auto& [key, total] : std::exchange(unsaved_, {})) {
    total += decoded_if_any<UsageSum>(tables_.get(Table::totals, key)).value_or(UsageSum{});
    if (total.runs() > 0) {
      tables_.put(Table::totals, key, encode(total));
    } else {
      tables_.erase(Table::totals, key);
    }
  }
}

Time Accounts::each_total(const Series& series, Period period, const TotalVisitor& visit) const {
  const std::string from = first_key_of(series, period.since);
  const std::string end = first_key_of(series, period.until);
  std::size_t read = 0;
  Time last_start;
  UsageKey names;
  tables_.scan_between(Table::totals, from, end, [&](std::string_view key, std::string_view value) {
    const Time start = time_in(key, 1);
    if (std::exchange(last_start, start) != start && read >= totals_in_a_page) {
      period.until = start;
      return false;
    }
    ++read;
    read_names(key.substr(end.size()), names);
    visit(start, names, decoded<UsageSum>(value));
    return true;
  });
  return period.until;
}

Time Accounts::affordable_end(Period period) const {
  for (std::size_t length_class = 0; length_class < length_classes; ++length_class) {
    const std::string from = first_key_of(length_class, period.since);
    const std::string end = first_key_of(length_class, period.until);
    std::size_t read = 0;
    tables_.scan_between(Table::charges, from, end, [&](std::string_view key, std::string_view /*value*/) {
      const bool enough = ++read > ends_of_a_class_in_a_page && time_in(key, end_part) > period.since;
      if (enough) {
        period.until = time_in(key, end_part);
      }
      return !enough;
    });
  }
  return period.until;
}

Time Accounts::each_run(Period period, const std::function<void(const RunSoFar&, Period)>& visit) const {
  period.until = affordable_end(period);
  for (std::size_t length_class = 0; length_class < length_classes; ++length_class) {
    const std::string from = first_key_of(length_class, period.since);
    const std::string end = first_key_of(length_class, period.until + longest_of_class(length_class));
    tables_.scan_between(Table::charges, from, end, [&](std::string_view key, std::string_view value) {
      if (time_in(key, start_part) < period.until) {
        visit(whole_of(decoded<ChargedRun>(value)), period);
      }
      return true;
    });
  }
  return period.until;
}

std::size_t Accounts::prune(Time cutoff, std::size_t most) {
  std::vector<std::string> old;
  for (std::size_t length_class = 0; length_class < length_classes && old.size() < most; ++length_class) {
    Time& resume = resume_pruning_.at(length_class);
    const std::string from = first_key_of(length_class, resume);
    const std::string end = first_key_of(length_class, cutoff);
    tables_.scan_between(Table::charges, from, end, [&](std::string_view key, std::string_view /*value*/) {
      resume = time_in(key, end_part);
      old.emplace_back(key);
      return old.size() < most;
    });
    pruned_until_ = std::max(pruned_until_, resume);
  }
  for (const std::string& key : old) {
    tables_.erase(Table::charges, key);
  }
  return old.size();
}

}  // namespace allot
