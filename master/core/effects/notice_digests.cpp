#include "master/core/effects/notice_digests.h"

#include <algorithm>

#include "master/core/effects/mail.h"
#include "master/core/effects/posts.h"

namespace allot {
namespace {

constexpr std::size_t most_remembered_jobs = 200;

// Returns whether an item had to go.
template <class Item>
bool add_as_latest(std::vector<Item>& items, Item item, std::size_t most) {
  const bool is_full = items.size() >= most;
  if (is_full) {
    items.erase(items.begin());
  }
  items.push_back(std::move(item));
  return is_full;
}

}  // namespace

NoticeDigests::NoticeDigests(Records& records, const Scheduler& scheduler, const RunTable& runs, Outbox& outbox)
    : records_(records), scheduler_(scheduler), runs_(runs), outbox_(outbox) {
  for (StoredNotices& notices : records.all<StoredNotices>()) {
    const Key key{notices.owner, notices.kind, notices.posted_for.has_value()};
    if (!notices.gathered.empty()) {
      gathering_.insert(key);
    }
    all_[key] = std::move(notices);
  }
}

Time NoticeDigests::next_send_time(const StoredNotices& notices) const {
  return notices.rested - (most_at_once - 1) * interval_of(notices.kind);
}

// A warning must come well before the end that it warns of.
Duration NoticeDigests::interval_of(NoticeKind kind) const {
  const auto& [warn, end] = scheduler_.site().idle_gpus;
  return kind == NoticeKind::gpus_idle && warn && end ? std::min(interval, (*end - *warn) / 4) : interval;
}

void NoticeDigests::mail(const Job& job, Notice notice) {
  if (notice.asked_for && (!job.request.array || job.request.mail.for_each_task)) {
    outbox_.mail.push_back(mail_of_notices(scheduler_.site(), job.owner.uid, {&notice, 1}, 0));
  } else {
    gather(job, std::move(notice), std::nullopt);
  }
}

void NoticeDigests::post(const Job& job, Notice notice) {
  if (job.request.array) {
    notice.address.clear();
    gather(job, std::move(notice), job.owner);
  } else {
    outbox_.posts.push_back(post_of_notices(scheduler_.site(), job.owner, {&notice, 1}, 0));
  }
}

void NoticeDigests::gather(const Job& job, Notice notice, const std::optional<User>& posted_for) {
  const Uid owner = job.owner.uid;
  const Key key{owner, notice.kind, posted_for.has_value()};
  StoredNotices& notices = all_.try_emplace(key, StoredNotices{.owner = owner, .kind = notice.kind}).first->second;
  notices.posted_for = posted_for;
  if (job.request.array || notice.kind == NoticeKind::yielded) {
    if (std::ranges::count(notices.mentioned, job.id) > 0) {
      return;
    }
    add_as_latest(notices.mentioned, job.id, most_remembered_jobs);
  }
  notices.more += add_as_latest(notices.gathered, std::move(notice), most_listed) ? 1 : 0;
  gathering_.insert(key);
  unsaved_.insert(key);
}

void NoticeDigests::advance(Time now) {
  for (auto key = gathering_.begin(); key != gathering_.end();) {
    StoredNotices& notices = all_.at(*key);
    notices.rested = std::min(
        notices.rested, now + most_at_once * interval_of(notices.kind));  // the clock or the site may have changed
    if (now < next_send_time(notices)) {
      ++key;
      continue;
    }
    send(notices, now);
    unsaved_.insert(*key);
    key = gathering_.erase(key);
  }
  for (const Key& key : std::exchange(unsaved_, {})) {
    records_.save(all_.at(key));
  }
}

void NoticeDigests::send(StoredNotices& notices, Time now) {
  const bool is_warning = notices.kind == NoticeKind::gpus_idle || notices.kind == NoticeKind::time_limit;
  std::map<std::string, std::vector<Notice>> by_address;
  for (Notice& notice : std::exchange(notices.gathered, {})) {
    if (!is_warning || runs_.find(notice.run) != nullptr) {  // else it comes too late
      by_address[notice.address].push_back(std::move(notice));
    }
  }
  std::uint64_t more = std::exchange(notices.more, 0);
  for (const auto& [address, listed] : by_address) {
    if (notices.posted_for) {
      outbox_.posts.push_back(post_of_notices(scheduler_.site(), *notices.posted_for, listed, more));
    } else {
      outbox_.mail.push_back(mail_of_notices(scheduler_.site(), notices.owner, listed, more));
    }
    more = 0;
  }
  if (!by_address.empty()) {
    notices.rested = std::max(notices.rested, now) + interval_of(notices.kind);
  }
}

std::optional<Time> NoticeDigests::wake_at() const {
  std::optional<Time> first;
  for (const Key& key : gathering_) {
    first = sooner(first, next_send_time(all_.at(key)));
  }
  return first;
}

}  // namespace allot
