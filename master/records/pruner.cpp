#include "master/records/pruner.h"

#include <vector>

#include "master/records/encoding.h"

namespace allot {
namespace {

constexpr std::size_t rows_in_a_step = 600;
constexpr std::size_t rows_of_a_job = 6;

}  // namespace

void Pruner::begin(Time cutoff) {
  cutoff_ = cutoff;
  spared_to_check_ = spared_.size();
}

// Events go first, so that those which are left can still name their jobs.
bool Pruner::step() {
  mark_ = records_.setting<RetentionMark>();
  rows_left_ = rows_in_a_step;
  prune_events();
  prune_remains();
  prune_spared_jobs();
  prune_jobs();
  spend(accounts_.prune(cutoff_, rows_left_));
  mark_.last_charge = accounts_.pruned_until();
  if (rows_left_ < rows_in_a_step) {
    records_.save(mark_);
  }
  return rows_left_ == 0;
}

void Pruner::scan_tasks(Table table, TaskRange tasks, const Tables::Visitor& visit) const {
  tables_.scan_between(table, key_part(tasks.first), key_part(tasks.end()), visit);
}

void Pruner::prune_events() {
  std::vector<Event> old;
  records_.each_event(mark_.last_event, [&](Event event) {
    if (event.time >= cutoff_) {
      return false;
    }
    old.push_back(std::move(event));
    return old.size() < rows_left_;
  });
  for (const Event& event : old) {
    records_.erase(event);
    mark_.last_event = event.sequence;
  }
  spend(old.size());
}

void Pruner::prune_rows(Table table, TaskRange tasks) {
  std::vector<std::string> keys;
  if (rows_left_ > 0) {
    scan_tasks(table, tasks, [&](std::string_view key, std::string_view /*value*/) {
      keys.emplace_back(key);
      return keys.size() < rows_left_;
    });
  }
  for (const std::string& key : keys) {
    tables_.erase(table, key);
  }
  spend(keys.size());
}

void Pruner::prune_remains() {
  TaskRange& tasks = mark_.remains;
  if (tasks.count > 1) {
    prune_rows(Table::scattered_endings, tasks);
  }
  if (tasks.count > 0) {
    prune_rows(Table::step_records, tasks);
  }
  for (const Table table : {Table::attempts, Table::endings}) {
    if (rows_left_ == 0 || tasks.count == 0) {
      return;
    }
    std::vector<Ended> rows;
    scan_tasks(table, tasks, [&](std::string_view /*key*/, std::string_view value) {
      rows.push_back(decoded<Ended>(value));
      return rows.size() < rows_left_;
    });
    for (const Ended& ended : rows) {
      records_.erase(ended);
    }
    spend(rows.size());
    if (table == Table::endings) {
      const JobId reached = rows_left_ == 0 ? rows.back().tasks.end() : tasks.end();
      tasks = {reached, tasks.end() - reached};
    }
  }
}

void Pruner::prune_spared_jobs() {
  for (; spared_to_check_ > 0 && rows_left_ > 0; --spared_to_check_) {
    // One that was requeued since has another place in finish_times, or will have.
    const auto finished = records_.finished(spared_.front());
    const Verdict verdict = finished && finished->time < cutoff_ ? prune(*finished) : Verdict::removed;
    if (verdict == Verdict::out_of_time) {
      return;
    }
    if (verdict == Verdict::needed) {
      spared_.push_back(spared_.front());
    }
    spared_.pop_front();
  }
}

void Pruner::prune_jobs() {
  if (rows_left_ == 0) {
    return;
  }
  std::vector<std::string> old;
  tables_.scan_between(Table::finish_times, next_finish_, key_part(cutoff_),
                       [&](std::string_view key, std::string_view) {
                         old.emplace_back(key);
                         return old.size() * rows_of_a_job < rows_left_;
                       });
  for (auto key = old.begin(); key != old.end() && rows_left_ > 0; ++key) {
    const JobId job{number_in(*key, 1)};
    const Verdict verdict = prune(records_.required_finished(job));
    if (verdict == Verdict::out_of_time) {
      return;
    }
    if (verdict == Verdict::needed) {
      spared_.push_back(job);
    }
    next_finish_ = *key + '\0';
  }
}

Pruner::Verdict Pruner::prune(const FinishedJob& finished) {
  const StoredJob stored = records_.job(finished.job);
  const TaskRange tasks = stored.job.tasks();
  const bool needed = has_active_dependent(tasks);
  if (!needed && rows_left_ == 0) {
    return Verdict::out_of_time;
  }
  spend(rows_of_a_job);
  if (needed) {
    return Verdict::needed;
  }
  records_.unfinish(finished);
  records_.forget(stored);
  mark_.highest_task = std::max(mark_.highest_task, tasks.first + (tasks.count - 1));
  mark_.remains = tasks;
  prune_remains();
  return Verdict::removed;
}

// Drops the claims of those that have finished as it goes. If that uses up the step, the answer is not yet known.
bool Pruner::has_active_dependent(TaskRange tasks) {
  bool found = false;
  std::vector<std::string> lapsed;
  scan_tasks(Table::dependents, tasks, [&](std::string_view key, std::string_view /*value*/) {
    for (std::size_t part = 1; !found && part < key.size() / key_part_bytes; ++part) {
      found = is_active_(JobId{number_in(key, part)});
    }
    if (!found) {
      lapsed.emplace_back(key);
    }
    return !found && lapsed.size() < rows_left_;
  });
  for (const std::string& key : lapsed) {
    tables_.erase(Table::dependents, key);
  }
  spend(lapsed.size());
  return found;
}

}  // namespace allot
