#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "master/records/encoding.h"
#include "master/records/stored.h"
#include "master/scheduler/types/records.h"
#include "master/store/tables.h"

namespace allot {

struct JobTitle;

// The jobs whose dependencies name each task, so that retention spares what they name.
struct NewDependents {
  void add(const Job& job);

  std::map<JobId, std::vector<JobId>> by_task;
};

// The store's tables with their types and keys. Writes are staged, as Tables says. A record that cannot be decoded,
// or is missing where another refers to it, throws StoreFailure.
class Records {
 public:
  // Returns whether to go on. It must not write.
  template <class Record>
  using Visitor = std::function<bool(Record)>;

  explicit Records(Tables& tables);

  // Counters, or any other record that is one of a kind; as constructed if never saved.
  template <class Setting>
  [[nodiscard]] Setting setting() const {
    const RowKey row = row_of(Setting{});
    return decoded_if_any<Setting>(tables_.get(row.table, row.key)).value_or(Setting{});
  }

  // A setting, or any record that holds its own key.
  template <class Record>
  void save(const Record& record) {
    const RowKey row = row_of(record);
    tables_.put(row.table, row.key, encode(record));
  }
  template <class Record>
  void erase(const Record& record) {
    const RowKey row = row_of(record);
    tables_.erase(row.table, row.key);
  }
  template <class Record>
  [[nodiscard]] std::vector<Record> all() const {
    std::vector<Record> records;
    tables_.scan(row_of(Record{}).table, {}, [&](std::string_view /*key*/, std::string_view value) {
      records.push_back(decoded<Record>(value));
      return true;
    });
    return records;
  }
  // The stored record with the key of `like`.
  template <class Record>
  [[nodiscard]] Record load(const Record& like) const {
    const RowKey row = row_of(like);
    return decoded<Record>(tables_.get(row.table, row.key).value_or(""));
  }
  // These keep an index too.
  void save(const Ended& ended);
  void erase(const Ended& ended);
  // They ascend, and differ only in their tasks. If there are several, none has run.
  void save_alike(std::span<const Ended> endings);

  // Jobs
  [[nodiscard]] StoredJob job(JobId id) const;
  [[nodiscard]] std::optional<StoredJob> find_job(JobId id) const;
  [[nodiscard]] std::optional<StoredJob> job_with_task(JobId task) const;
  // As the nodes of one task get it: an array has only the strides at its ends, and the one with that task.
  [[nodiscard]] StoredJob job_for_task(JobId id, JobId task) const;
  void save(const StoredJob& stored);
  // Goes with each job that is saved with new dependencies.
  void save(const NewDependents& dependents);
  // The ids ascend. `visit` returns whether to go on, and must not write. Once it has read `most_bytes` it stops, and
  // returns the next id.
  std::optional<JobId> each_job(std::span<const JobId> ids, const std::function<bool(StoredJob&)>& visit,
                                std::size_t most_bytes = SIZE_MAX) const;
  // The same at a fraction of the cost, for a caller that needs no more.
  std::optional<JobId> each_title(std::span<const JobId> ids, const std::function<bool(JobTitle&)>& visit,
                                  std::size_t most_bytes) const;
  void each_active_job(const std::function<void(const StoredJob&, std::span<const Progress>)>& visit) const;
  [[nodiscard]] std::optional<FinishedJob> finished(JobId job) const;
  [[nodiscard]] FinishedJob required_finished(JobId job) const;
  void each_finished(JobId from, const Visitor<FinishedJob>& visit) const;
  // No job before this one has finished since then.
  [[nodiscard]] std::optional<JobId> first_finished_since(Time since) const;
  // The latest first.
  [[nodiscard]] std::vector<FinishedJob> last_finished(std::size_t most) const;
  void finish(const FinishedJob& job);
  void unfinish(const FinishedJob& job);
  // Erases it with its receipt, and with its script and environment unless another job has the same.
  void forget(const StoredJob& stored);

  // Scripts and environments. Saving, for so many new jobs, returns the hash.
  std::string save_payload(std::string_view bytes, std::size_t jobs);
  [[nodiscard]] Payload payload_of(const StoredJob& job) const;

  // Of the job with its script and environment, all of which each of its starts sends.
  [[nodiscard]] std::size_t launch_bytes(JobId job) const;
  [[nodiscard]] std::optional<Receipt> receipt(std::string_view key) const;
  void save_receipt(std::string_view key, const Receipt& receipt);

  // The final endings that overlap `tasks`, in order.
  void each_ending(TaskRange tasks, const Visitor<Ended>& visit) const;
  // The tasks of those that are not a success, without reading the others.
  void each_failure(TaskRange tasks, const Visitor<TaskRange>& visit) const;
  [[nodiscard]] std::optional<Ended> ending_of(JobId task) const;
  [[nodiscard]] std::optional<Ended> requeued_attempt(RunId run) const;
  [[nodiscard]] std::optional<Ended> last_requeued_attempt(JobId task) const;
  void each_requeued_attempt(RunId from, JobId end, const Visitor<Ended>& visit) const;
  void each_step(const StepKey& from, JobId end, const Visitor<StepView>& visit) const;

  // Numbers the event and appends it to the log.
  void log(Event event);
  // After a salvage or a restore: moves on past any position that may have been given and lost, and logs that.
  void log_restore(Time now, std::string detail);
  [[nodiscard]] std::uint64_t last_event() const { return last_event_; }
  // The position just before the first event of `time` or later.
  [[nodiscard]] std::uint64_t last_event_before(Time time) const;
  void each_event(std::uint64_t after, const Visitor<Event>& visit) const;

 private:
  [[nodiscard]] std::uint64_t uses_of_payload(const std::string& hash) const;
  void release_payload(const std::string& hash);

  Tables& tables_;
  std::uint64_t last_event_ = 0;
  Time high_water_;
  mutable std::map<JobId, StoredJob> scattered_arrays_;  // active ones, which are too large to read for each start
};

}  // namespace allot
