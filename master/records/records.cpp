#include "master/records/records.h"

#include <algorithm>
#include <limits>

#include "common/link/keys.h"
#include "common/protocol/decode_into.h"
#include "master/records/encoding.h"
#include "master/records/job_title.h"
#include "master/records/scattered_endings.h"

namespace allot {
namespace {

// each_failure() reads a job's first ending itself, so plain jobs need no index.
bool is_indexed_failure(const Ended& ended) {
  return !ended.requeued && !ended.outcome.succeeded() && ended.tasks.first != ended.job;
}

std::string required(std::optional<std::string> bytes, std::string_view what, JobId job) {
  if (!bytes) {
    throw StoreFailure{fmt::format("the {} of job {} is missing", what, job)};
  }
  return *std::move(bytes);
}

template <class Record>
Tables::Visitor decoding(const Records::Visitor<Record>& visit) {
  return [&visit](std::string_view /*key*/, std::string_view value) { return visit(decoded<Record>(value)); };
}

// Visits, in order, the rows of `table` and the scattered endings that begin among `tasks`. Those are all failures.
void merge_scattered(const Tables& tables, Table table, TaskRange tasks,
                     const std::function<Ended(std::string_view key, std::string_view value)>& in_row,
                     const Records::Visitor<Ended>& visit) {
  ScatteredEndings scattered{tables, tasks};
  bool goes_on = true;
  const auto visit_scattered_before = [&](JobId task) {
    while (goes_on) {
      auto ended = scattered.take_before(task);
      if (!ended) {
        break;
      }
      goes_on = visit(*std::move(ended));
    }
  };
  tables.scan_between(table, key_part(tasks.first), key_part(tasks.end()),
                      [&](std::string_view key, std::string_view value) {
                        visit_scattered_before(JobId{number_in(key, 0)});
                        goes_on = goes_on && visit(in_row(key, value));
                        return goes_on;
                      });
  visit_scattered_before(tasks.end());
}

template <class Record>
void decode_over(std::string_view bytes, Record& record) {
  if (const Result<> outcome = decode_into(bytes, record); !outcome) {
    throw StoreFailure{"a record cannot be read: " + outcome.error().cause};
  }
}

// A scan costs a fraction of a look-up for each. It starts afresh wherever many other jobs lie in between.
template <class Record>
std::optional<JobId> each_job_as(const Tables& tables, std::span<const JobId> ids,
                                 const std::function<bool(Record&)>& visit, std::size_t most_bytes) {
  constexpr int most_skipped = 32;
  constexpr std::size_t largest_skipped = 4096;
  std::size_t bytes = 0;
  Record record;
  while (!ids.empty() && bytes < most_bytes) {
    const JobId first = ids.front();
    int skipped = 0;
    tables.scan(Table::jobs, key_part(first), [&](std::string_view key, std::string_view value) {
      bytes += value.size();
      if (const JobId id{number_in(key, 0)}; id != ids.front()) {
        return id < ids.front() && ++skipped < most_skipped && value.size() <= largest_skipped;
      }
      decode_over(value, record);
      ids = ids.subspan(visit(record) ? 1 : ids.size());
      skipped = 0;
      return !ids.empty() && bytes < most_bytes;
    });
    if (!ids.empty() && ids.front() == first) {
      throw StoreFailure{fmt::format("the record of job {} is missing", first)};
    }
  }
  return ids.empty() ? std::nullopt : std::optional{ids.front()};
}

constexpr auto last_number = std::numeric_limits<std::uint64_t>::max();

}  // namespace

Records::Records(Tables& tables) : tables_(tables) {
  const auto last = decoded_if_any<Event>(tables.get_floor(Table::events, key_part(last_number)));
  last_event_ = last ? last->sequence : setting<RetentionMark>().last_event;
  high_water_ = last ? last->high_water : Time{};
}

void NewDependents::add(const Job& job) {
  for (const Dependency& dependency : job.request.dependencies) {
    for (const Condition& condition : dependency.any_of) {
      if (std::vector<JobId>& jobs = by_task[condition.job.id]; jobs.empty() || jobs.back() != job.id) {
        jobs.push_back(job.id);
      }
    }
  }
}

void Records::save(const NewDependents& dependents) {
  for (const auto& [task, jobs] : dependents.by_task) {
    std::string key = key_part(task);
    for (const JobId job : jobs) {
      key += key_part(job);
    }
    tables_.put(Table::dependents, key, {});
  }
}

void Records::save(const Ended& ended) {
  save<Ended>(ended);
  if (is_indexed_failure(ended)) {
    tables_.put(Table::failures, key_part(ended.tasks.first), key_part(ended.tasks.count));
  }
}

void Records::save_alike(std::span<const Ended> endings) {
  if (endings.size() == 1) {
    save(endings.front());
    return;
  }
  for (const Ended& ended : save_scattered(tables_, endings)) {
    save(ended);
  }
}

void Records::erase(const Ended& ended) {
  erase<Ended>(ended);
  if (is_indexed_failure(ended)) {
    tables_.erase(Table::failures, key_part(ended.tasks.first));
  }
}

void Records::save(const StoredJob& stored) {
  scattered_arrays_.erase(stored.job.id);
  save<StoredJob>(stored);
}

StoredJob Records::job(JobId id) const {
  return decoded<StoredJob>(required(tables_.get(Table::jobs, key_part(id)), "record", id));
}

StoredJob Records::job_for_task(JobId id, JobId task) const {
  constexpr std::size_t most_strides_read_again = 64;
  auto known = scattered_arrays_.find(id);
  if (known == scattered_arrays_.end()) {
    StoredJob stored = job(id);
    if (const auto& array = stored.job.request.array;
        !array || array->indices.strides.size() <= most_strides_read_again) {
      return stored;
    }
    known = scattered_arrays_.emplace(id, std::move(stored)).first;
  }
  Indices& kept = known->second.job.request.array->indices;
  Indices needed{{kept.strides.front(), kept.stride_at(task - id), kept.strides.back()}};
  needed.strides.erase(std::ranges::unique(needed.strides).begin(), needed.strides.end());
  std::swap(kept, needed);  // so that the rest is not copied
  StoredJob stored = known->second;
  std::swap(kept, needed);
  return stored;
}

std::optional<StoredJob> Records::find_job(JobId id) const {
  return decoded_if_any<StoredJob>(tables_.get(Table::jobs, key_part(id)));
}

std::optional<StoredJob> Records::job_with_task(JobId task) const {
  auto stored = decoded_if_any<StoredJob>(tables_.get_floor(Table::jobs, key_part(task)));
  return stored && stored->job.tasks().contains(task) ? std::move(stored) : std::nullopt;
}

std::optional<JobId> Records::each_job(std::span<const JobId> ids, const std::function<bool(StoredJob&)>& visit,
                                       std::size_t most_bytes) const {
  return each_job_as(tables_, ids, visit, most_bytes);
}

std::optional<JobId> Records::each_title(std::span<const JobId> ids, const std::function<bool(JobTitle&)>& visit,
                                         std::size_t most_bytes) const {
  return each_job_as(tables_, ids, visit, most_bytes);
}

void Records::each_active_job(const std::function<void(const StoredJob&, std::span<const Progress>)>& visit) const {
  constexpr std::size_t batch_size = 512;
  std::vector<Progress> batch;
  std::vector<JobId> ids;
  const auto visit_batch = [&] {
    auto next = batch.begin();
    each_job(ids, [&](const StoredJob& stored) {
      const auto end = std::find_if(next, batch.end(), [&](const Progress& one) { return one.job != stored.job.id; });
      visit(stored, {std::exchange(next, end), end});
      return true;
    });
    batch.erase(batch.begin(), next);
    ids.clear();
  };
  tables_.scan(Table::progress, {}, [&](std::string_view /*key*/, std::string_view value) {
    decode_over(value, batch.emplace_back());
    if (const JobId job = batch.back().job; ids.empty() || ids.back() != job) {
      if (batch.size() > batch_size) {
        visit_batch();
      }
      ids.push_back(job);
    }
    return true;
  });
  visit_batch();
}

std::optional<FinishedJob> Records::finished(JobId job) const {
  return decoded_if_any<FinishedJob>(tables_.get(Table::finished, key_part(job)));
}

FinishedJob Records::required_finished(JobId job) const {
  return decoded<FinishedJob>(required(tables_.get(Table::finished, key_part(job)), "tally", job));
}

void Records::each_finished(JobId from, const Visitor<FinishedJob>& visit) const {
  tables_.scan(Table::finished, key_part(from), decoding(visit));
}

std::optional<JobId> Records::first_finished_since(Time since) const {
  // Past this many, the caller's own scan costs no more than ours would save.
  int keys_left = 20'000;
  std::optional<JobId> first;
  tables_.scan(Table::finish_times, key_part(since), [&](std::string_view key, std::string_view /*value*/) {
    first = --keys_left == 0 ? JobId{} : std::min(JobId{number_in(key, 1)}, first.value_or(JobId{last_number}));
    return keys_left > 0;
  });
  return first;
}

std::vector<FinishedJob> Records::last_finished(std::size_t most) const {
  std::vector<FinishedJob> jobs;
  for (std::string bound = key_part(last_number); jobs.size() < most;) {
    const auto key = tables_.get_floor(Table::finish_times, bound);
    if (!key) {
      break;
    }
    const JobId id{number_in(*key, 1)};
    jobs.push_back(required_finished(id));
    bound = key_part(jobs.back().time) + key_part(std::to_underlying(id) - 1);
  }
  return jobs;
}

void Records::finish(const FinishedJob& job) {
  scattered_arrays_.erase(job.job);
  erase(Progress{.job = job.job});
  save(job);
  const std::string key = key_part(job.time) + key_part(job.job);
  tables_.put(Table::finish_times, key, key);  // get_floor() gives only the value
}

void Records::unfinish(const FinishedJob& job) {
  erase(job);
  tables_.erase(Table::finish_times, key_part(job.time) + key_part(job.job));
}

void Records::forget(const StoredJob& stored) {
  erase(stored);
  release_payload(stored.script_hash);
  release_payload(stored.context_hash);
  if (!stored.receipt_key.empty()) {
    tables_.erase(Table::receipts, stored.receipt_key);
  }
}

std::uint64_t Records::uses_of_payload(const std::string& hash) const {
  const auto count = tables_.get(Table::payload_uses, hash);
  return count ? number_in(*count, 0) : 0;
}

std::string Records::save_payload(std::string_view bytes, std::size_t jobs) {
  std::string hash = digest(bytes);
  const std::uint64_t uses = uses_of_payload(hash);
  if (uses == 0) {
    tables_.put(Table::payloads, hash, bytes);
  }
  tables_.put(Table::payload_uses, hash, key_part(uses + jobs));
  return hash;
}

void Records::release_payload(const std::string& hash) {
  if (const std::uint64_t uses = uses_of_payload(hash); uses > 1) {
    tables_.put(Table::payload_uses, hash, key_part(uses - 1));
  } else {
    tables_.erase(Table::payload_uses, hash);
    tables_.erase(Table::payloads, hash);
  }
}

Payload Records::payload_of(const StoredJob& job) const {
  std::string script = required(tables_.get(Table::payloads, job.script_hash), "script", job.job.id);
  const std::string context = required(tables_.get(Table::payloads, job.context_hash), "environment", job.job.id);
  return {.script = std::move(script), .context = decoded<Context>(context)};
}

std::size_t Records::launch_bytes(JobId job) const {
  const StoredJob stored = job_for_task(job, job);
  return encode(stored).size() + required(tables_.get(Table::payloads, stored.script_hash), "script", job).size() +
         required(tables_.get(Table::payloads, stored.context_hash), "environment", job).size();
}

std::optional<Receipt> Records::receipt(std::string_view key) const {
  return decoded_if_any<Receipt>(tables_.get(Table::receipts, key));
}

void Records::save_receipt(std::string_view key, const Receipt& receipt) {
  tables_.put(Table::receipts, key, encode(receipt));
}

void Records::each_ending(TaskRange tasks, const Visitor<Ended>& visit) const {
  auto first = ending_of(tasks.first);
  const JobId rest = first ? first->tasks.end() : tasks.first + 1;
  if ((first && !visit(*std::move(first))) || rest >= tasks.end()) {
    return;
  }
  const auto in_row = [](std::string_view /*key*/, std::string_view value) { return decoded<Ended>(value); };
  merge_scattered(tables_, Table::endings, {rest, tasks.end() - rest}, in_row, visit);
}

void Records::each_failure(TaskRange tasks, const Visitor<TaskRange>& visit) const {
  const auto first = ending_of(tasks.first);
  const JobId rest = first ? first->tasks.end() : tasks.first + 1;
  if ((first && !first->outcome.succeeded() && !visit(first->tasks)) || rest >= tasks.end()) {
    return;
  }
  const auto in_row = [](std::string_view key, std::string_view value) {
    return Ended{.tasks = {JobId{number_in(key, 0)}, number_in(value, 0)}};
  };
  merge_scattered(tables_, Table::failures, {rest, tasks.end() - rest}, in_row,
                  [&](const Ended& ended) { return visit(ended.tasks); });
}

std::optional<Ended> Records::ending_of(JobId task) const {
  auto ended = decoded_if_any<Ended>(tables_.get_floor(Table::endings, key_part(task)));
  if (ended && ended->tasks.contains(task)) {
    return ended;
  }
  return ScatteredEndings{tables_, {task, 1}}.take_before(task + 1);
}

std::optional<Ended> Records::requeued_attempt(RunId run) const {
  return decoded_if_any<Ended>(tables_.get(Table::attempts, key_part(run)));
}

std::optional<Ended> Records::last_requeued_attempt(JobId task) const {
  auto ended = decoded_if_any<Ended>(tables_.get_floor(Table::attempts, key_part(task) + key_part(last_number)));
  return ended && ended->tasks.first == task ? std::move(ended) : std::nullopt;
}

void Records::each_requeued_attempt(RunId from, JobId end, const Visitor<Ended>& visit) const {
  tables_.scan_between(Table::attempts, key_part(from), key_part(end), decoding(visit));
}

void Records::each_step(const StepKey& from, JobId end, const Visitor<StepView>& visit) const {
  tables_.scan_between(Table::step_records, key_part(from), key_part(end), decoding(visit));
}

void Records::log(Event event) {
  event.sequence = ++last_event_;
  high_water_ = std::max(high_water_, event.time);
  event.high_water = high_water_;
  save(event);
}

// The lost positions are unknown, but no log grows by one a microsecond, so the clock is ahead of them all.
void Records::log_restore(Time now, std::string detail) {
  last_event_ = std::max<std::uint64_t>(last_event_, now.time_since_epoch().count());
  log({.time = now, .kind = EventKind::store_restored, .detail = std::move(detail)});
}

std::uint64_t Records::last_event_before(Time time) const {
  std::uint64_t low = setting<RetentionMark>().last_event;
  for (std::uint64_t high = time == Time{} ? low : last_event_; low < high;) {
    const std::uint64_t middle = low + ((high - low) / 2);
    std::optional<Event> next;
    each_event(middle, [&](Event event) { return next = std::move(event), false; });
    if (next && next->high_water < time) {
      low = next->sequence;
    } else {
      high = middle;
    }
  }
  return low;
}

void Records::each_event(std::uint64_t after, const Visitor<Event>& visit) const {
  tables_.scan(Table::events, key_part(after + 1), decoding(visit));
}

}  // namespace allot
