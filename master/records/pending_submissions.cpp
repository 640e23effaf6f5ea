#include "master/records/pending_submissions.h"

#include <algorithm>

#include "master/records/encoding.h"

namespace allot {
namespace {

constexpr Duration submission_timeout = std::chrono::minutes{2};
constexpr std::string_view submission_prefix = "draft ";

std::string row_of_submission(const std::string& key) { return std::string{submission_prefix} + key; }
// A key may hold any bytes, so its length says where it ends.
std::string rows_of_pieces(const std::string& key) { return fmt::format("piece {} {} ", key.size(), key); }
std::string row_of_piece(const std::string& key, std::uint32_t jobs_before) {
  return rows_of_pieces(key) + std::to_string(jobs_before);
}

}  // namespace

PendingSubmissions::PendingSubmissions(Tables& tables, Time now) : tables_(tables) {
  tables.scan(Table::submissions, submission_prefix, [&](std::string_view row, std::string_view bytes) {
    if (!row.starts_with(submission_prefix)) {
      return false;
    }
    const auto pending = decoded<PendingSubmission>(bytes);
    pending_[pending.key] = pending;
    if (pending.next_id) {
      accepted_.push_back(pending.key);
    } else {
      unaccepted_[pending.key] = now;
    }
    return true;
  });
}

const PendingSubmission* PendingSubmissions::find(const std::string& key) const {
  const auto found = pending_.find(key);
  return found == pending_.end() ? nullptr : &found->second;
}

void PendingSubmissions::add_piece(PendingSubmission begun, const Submission& piece, Time now) {
  const std::string key = begun.key;
  const auto [place, is_new] = pending_.try_emplace(key);
  PendingSubmission& pending = place->second;
  if (is_new) {
    pending = std::move(begun);
  }
  tables_.put(Table::submissions, row_of_piece(key, pending.received), encode(piece));
  for (const JobRequest& job : piece.jobs) {
    if (pending.sizes.empty() || pending.sizes.back().tasks_each != job.task_count()) {
      pending.sizes.push_back({.tasks_each = job.task_count()});
    }
    ++pending.sizes.back().jobs;
    ++pending.received;
  }
  save(pending);
  unaccepted_[key] = now;
}

Receipt PendingSubmissions::accept(const std::string& key, JobId& next_id) {
  PendingSubmission& pending = pending_.at(key);
  pending.next_id = pending.model.job.batch = next_id;
  Receipt receipt{.queue = pending.queue};
  for (const AlikeJobs& alike : pending.sizes) {
    for (std::uint32_t job = 0; job < alike.jobs; ++job) {
      receipt.ids.push_back(std::exchange(next_id, next_id + alike.tasks_each));
    }
  }
  save(pending);
  unaccepted_.erase(key);
  accepted_.push_back(key);
  return receipt;
}

std::uint64_t PendingSubmissions::promised_to(Uid owner) const {
  std::uint64_t jobs = 0;
  for (const std::string& key : accepted_) {
    if (const PendingSubmission& pending = pending_.at(key); pending.model.job.owner.uid == owner) {
      jobs += pending.jobs - pending.enqueued;
    }
  }
  return jobs;
}

void PendingSubmissions::revise_promised(const std::function<void(JobRequest&)>& revise) {
  for (const std::string& key : accepted_) {
    const PendingSubmission& pending = pending_.at(key);
    for (std::uint32_t jobs_before = pending.enqueued; jobs_before < pending.jobs;) {
      const std::string row = row_of_piece(key, jobs_before);
      auto piece = decoded<Submission>(tables_.get(Table::submissions, row).value_or(""));
      std::ranges::for_each(piece.jobs, revise);
      tables_.put(Table::submissions, row, encode(piece));
      jobs_before += static_cast<std::uint32_t>(piece.jobs.size());
    }
  }
}

void PendingSubmissions::take_piece(const std::function<void(Piece&)>& enqueue) {
  if (accepted_.empty()) {
    return;
  }
  PendingSubmission& pending = pending_.at(accepted_.front());
  accepted_.pop_front();
  const std::string row = row_of_piece(pending.key, pending.enqueued);
  Piece piece{.model = pending.model,
              .submission = decoded<Submission>(tables_.get(Table::submissions, row).value_or("")),
              .jobs_in_batch = pending.jobs};
  tables_.erase(Table::submissions, row);
  piece.model.job.id = *pending.next_id;
  for (const JobRequest& job : piece.submission.jobs) {
    pending.next_id = *pending.next_id + job.task_count();
    ++pending.enqueued;
  }
  enqueue(piece);
  if (pending.enqueued == pending.jobs) {
    tables_.erase(Table::submissions, row_of_submission(pending.key));
    pending_.erase(std::string{pending.key});
    return;
  }
  pending.model = std::move(piece.model);
  save(pending);
  accepted_.push_back(pending.key);
}

void PendingSubmissions::save(const PendingSubmission& pending) {
  tables_.put(Table::submissions, row_of_submission(pending.key), encode(pending));
}

void PendingSubmissions::erase_rows_of(const std::string& key) {
  std::vector<std::string> rows{row_of_submission(key)};
  const std::string pieces = rows_of_pieces(key);
  tables_.scan(Table::submissions, pieces, [&](std::string_view row, std::string_view /*piece*/) {
    return row.starts_with(pieces) && (rows.emplace_back(row), true);
  });
  for (const std::string& row : rows) {
    tables_.erase(Table::submissions, row);
  }
}

void PendingSubmissions::drop_abandoned(Time now) {
  const auto abandoned = std::ranges::find_if(
      unaccepted_, [&](const auto& entry) { return std::chrono::abs(now - entry.second) >= submission_timeout; });
  if (abandoned != unaccepted_.end()) {
    erase_rows_of(abandoned->first);
    pending_.erase(abandoned->first);
    unaccepted_.erase(abandoned);
  }
}

std::optional<Time> PendingSubmissions::wake_at() const {
  std::optional<Time> first = accepted_.empty() ? std::nullopt : std::optional{Time{}};
  for (const auto& [key, added_to] : unaccepted_) {
    first = sooner(first, added_to + submission_timeout);
  }
  return first;
}

}  // namespace allot
