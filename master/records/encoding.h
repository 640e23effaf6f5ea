#pragma once

#include <endian.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "common/model/ids.h"
#include "common/model/time.h"
#include "common/protocol/codec.h"
#include "master/records/stored.h"
#include "master/store/tables.h"

// Between records and the bytes of the tables.
namespace allot {

// Big-endian, so that keys sort as their numbers do.
template <class Number>
std::string key_part(Number number) {
  const std::uint64_t bytes = htobe64(static_cast<std::uint64_t>(number));
  return {reinterpret_cast<const char*>(&bytes), sizeof bytes};
}

inline std::string key_part(Time time) { return key_part(std::max<std::int64_t>(time.time_since_epoch().count(), 0)); }
inline std::string key_part(RunId run) { return key_part(run.task) + key_part(run.attempt); }
inline std::string key_part(StepKey key) { return key_part(key.run) + key_part(key.step); }

inline constexpr std::size_t key_part_bytes = sizeof(std::uint64_t);

// The parts of a key count from 0.
inline std::uint64_t number_in(std::string_view key, std::size_t part) {
  std::uint64_t bytes = 0;
  if (key.size() < (part + 1) * key_part_bytes) {
    throw StoreFailure{"a key is cut short"};
  }
  std::memcpy(&bytes, &key[part * key_part_bytes], sizeof bytes);
  return be64toh(bytes);
}

inline Time time_in(std::string_view key, std::size_t part) { return Time{Duration{number_in(key, part)}}; }

// Where each kind of record is stored.
struct RowKey {
  Table table;
  std::string key;
};

inline RowKey row_of(const Counters& /*only*/) { return {Table::settings, "counters"}; }
inline RowKey row_of(const StoredClock& /*only*/) { return {Table::settings, "clock"}; }
inline RowKey row_of(const RetentionMark& /*only*/) { return {Table::settings, "horizon"}; }
inline RowKey row_of(const StoredSite& /*only*/) { return {Table::settings, "site"}; }
inline RowKey row_of(const StoredAccess& /*only*/) { return {Table::settings, "access"}; }
inline RowKey row_of(const StoredPair& /*only*/) { return {Table::settings, "tenures"}; }
inline RowKey row_of(const StoredDashboard& /*only*/) { return {Table::settings, "dashboard"}; }
inline RowKey row_of(const StoredOverflow& /*only*/) { return {Table::settings, "overflow"}; }
inline RowKey row_of(const StoredJob& stored) { return {Table::jobs, key_part(stored.job.id)}; }
inline RowKey row_of(const Progress& progress) { return {Table::progress, key_part(progress.job + progress.offset)}; }
inline RowKey row_of(const StoredRun& stored) { return {Table::runs, key_part(stored.run.id.task)}; }
inline RowKey row_of(const StoredStep& step) {
  return {Table::steps, key_part(step.layout.run) + key_part(step.layout.step)};
}
inline RowKey row_of(const StepView& step) { return {Table::step_records, key_part(step.key)}; }
inline RowKey row_of(const FinishedJob& finished) { return {Table::finished, key_part(finished.job)}; }
inline RowKey row_of(const StoredNode& node) { return {Table::nodes, node.name}; }
inline RowKey row_of(const StoredToken& token) { return {Table::tokens, token.key}; }
inline RowKey row_of(const StoredApiToken& token) { return {Table::api_tokens, token.hash}; }
inline RowKey row_of(const Window& window) { return {Table::windows, key_part(window.id)}; }
inline RowKey row_of(const UsageRecord& usage) { return {Table::usage, usage.user + '\0' + usage.account}; }
inline RowKey row_of(const StoredDelivery& delivery) { return {Table::deliveries, key_part(delivery.id)}; }
inline RowKey row_of(const StoredNotices& notices) {
  return {Table::notices, key_part(notices.owner) + key_part(notices.kind) + (notices.posted_for ? "p" : "")};
}
inline RowKey row_of(const Event& event) { return {Table::events, key_part(event.sequence)}; }
inline RowKey row_of(const Ended& ended) {
  return ended.requeued && ended.run ? RowKey{Table::attempts, key_part(ended.run->id)}
                                     : RowKey{Table::endings, key_part(ended.tasks.first)};
}

template <class Record>
Record decoded(std::string_view bytes) {
  auto record = decode<Record>(bytes);
  if (!record) {
    throw StoreFailure{"a record cannot be read: " + record.error().cause};
  }
  return *std::move(record);
}

template <class Record>
std::optional<Record> decoded_if_any(const std::optional<std::string>& bytes) {
  return bytes ? std::optional{decoded<Record>(*bytes)} : std::nullopt;
}

}  // namespace allot
