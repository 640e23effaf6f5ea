#include "master/records/drafts.h"

#include <algorithm>

#include "master/records/encoding.h"

namespace allot {
namespace {

constexpr Duration patience_with_a_draft = std::chrono::minutes{2};
constexpr std::string_view draft_prefix = "draft ";

std::string row_of_draft(const std::string& key) { return std::string{draft_prefix} + key; }
// A key may hold any bytes, so its length says where it ends.
std::string rows_of_pieces(const std::string& key) { return fmt::format("piece {} {} ", key.size(), key); }
std::string row_of_piece(const std::string& key, std::uint32_t jobs_before) {
  return rows_of_pieces(key) + std::to_string(jobs_before);
}

}  // namespace

Drafts::Drafts(Tables& tables, Time now) : tables_(tables) {
  tables.scan(Table::drafts, draft_prefix, [&](std::string_view row, std::string_view bytes) {
    if (!row.starts_with(draft_prefix)) {
      return false;
    }
    const auto draft = decoded<DraftedJobs>(bytes);
    drafts_[draft.key] = draft;
    if (draft.next_id) {
      accepted_.push_back(draft.key);
    } else {
      unaccepted_[draft.key] = now;
    }
    return true;
  });
}

const DraftedJobs* Drafts::find(const std::string& key) const {
  const auto found = drafts_.find(key);
  return found == drafts_.end() ? nullptr : &found->second;
}

void Drafts::add_piece(DraftedJobs begun, const Submission& piece, Time now) {
  const std::string key = begun.key;
  const auto [place, is_new] = drafts_.try_emplace(key);
  DraftedJobs& draft = place->second;
  if (is_new) {
    draft = std::move(begun);
  }
  tables_.put(Table::drafts, row_of_piece(key, draft.received), encode(piece));
  for (const JobRequest& job : piece.jobs) {
    if (draft.sizes.empty() || draft.sizes.back().tasks_each != job.task_count()) {
      draft.sizes.push_back({.tasks_each = job.task_count()});
    }
    ++draft.sizes.back().jobs;
    ++draft.received;
  }
  save(draft);
  unaccepted_[key] = now;
}

Receipt Drafts::accept(const std::string& key, JobId& next_id) {
  DraftedJobs& draft = drafts_.at(key);
  draft.next_id = draft.model.job.batch = next_id;
  Receipt receipt{.queue = draft.queue};
  for (const AlikeJobs& alike : draft.sizes) {
    for (std::uint32_t job = 0; job < alike.jobs; ++job) {
      receipt.ids.push_back(std::exchange(next_id, next_id + alike.tasks_each));
    }
  }
  save(draft);
  unaccepted_.erase(key);
  accepted_.push_back(key);
  return receipt;
}

std::uint64_t Drafts::promised_to(Uid owner) const {
  std::uint64_t jobs = 0;
  for (const std::string& key : accepted_) {
    if (const DraftedJobs& draft = drafts_.at(key); draft.model.job.owner.uid == owner) {
      jobs += draft.jobs - draft.enqueued;
    }
  }
  return jobs;
}

void Drafts::revise_promised(const std::function<void(JobRequest&)>& revise) {
  for (const std::string& key : accepted_) {
    const DraftedJobs& draft = drafts_.at(key);
    for (std::uint32_t jobs_before = draft.enqueued; jobs_before < draft.jobs;) {
      const std::string row = row_of_piece(key, jobs_before);
      auto piece = decoded<Submission>(tables_.get(Table::drafts, row).value_or(""));
      std::ranges::for_each(piece.jobs, revise);
      tables_.put(Table::drafts, row, encode(piece));
      jobs_before += static_cast<std::uint32_t>(piece.jobs.size());
    }
  }
}

void Drafts::take_piece(const std::function<void(Piece&)>& enqueue) {
  if (accepted_.empty()) {
    return;
  }
  DraftedJobs& draft = drafts_.at(accepted_.front());
  accepted_.pop_front();
  const std::string row = row_of_piece(draft.key, draft.enqueued);
  Piece piece{.model = draft.model,
              .submission = decoded<Submission>(tables_.get(Table::drafts, row).value_or("")),
              .jobs_in_batch = draft.jobs};
  tables_.erase(Table::drafts, row);
  piece.model.job.id = *draft.next_id;
  for (const JobRequest& job : piece.submission.jobs) {
    draft.next_id = *draft.next_id + job.task_count();
    ++draft.enqueued;
  }
  enqueue(piece);
  if (draft.enqueued == draft.jobs) {
    tables_.erase(Table::drafts, row_of_draft(draft.key));
    drafts_.erase(std::string{draft.key});
    return;
  }
  draft.model = std::move(piece.model);
  save(draft);
  accepted_.push_back(draft.key);
}

void Drafts::save(const DraftedJobs& draft) { tables_.put(Table::drafts, row_of_draft(draft.key), encode(draft)); }

void Drafts::erase_rows_of(const std::string& key) {
  std::vector<std::string> rows{row_of_draft(key)};
  const std::string pieces = rows_of_pieces(key);
  tables_.scan(Table::drafts, pieces, [&](std::string_view row, std::string_view /*piece*/) {
    return row.starts_with(pieces) && (rows.emplace_back(row), true);
  });
  for (const std::string& row : rows) {
    tables_.erase(Table::drafts, row);
  }
}

void Drafts::drop_abandoned(Time now) {
  const auto abandoned = std::ranges::find_if(
      unaccepted_, [&](const auto& entry) { return std::chrono::abs(now - entry.second) >= patience_with_a_draft; });
  if (abandoned != unaccepted_.end()) {
    erase_rows_of(abandoned->first);
    drafts_.erase(abandoned->first);
    unaccepted_.erase(abandoned);
  }
}

std::optional<Time> Drafts::wake_at() const {
  std::optional<Time> first = accepted_.empty() ? std::nullopt : std::optional{Time{}};
  for (const auto& [key, added_to] : unaccepted_) {
    first = sooner(first, added_to + patience_with_a_draft);
  }
  return first;
}

}  // namespace allot
