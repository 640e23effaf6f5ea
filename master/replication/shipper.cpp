#include "master/replication/shipper.h"

#include <algorithm>
#include <utility>

#include "common/protocol/codec.h"

namespace allot::replication {
namespace {

constexpr std::size_t frame_bytes = 256U << 10U;
constexpr std::size_t most_backlog_bytes = 4U << 20U;
constexpr std::size_t copy_window_bytes = 2U << 20U;
constexpr std::size_t most_unreported_bytes = 32U << 20U;

std::size_t bytes_of(const Row& row) { return sizeof row + row.key.size() + row.value.size(); }

}  // namespace

Shipper::Shipper(const LocalState& local, const Time& now)
    : local_(local), now_(now), nonce_(local.random_id()), latest_(local.position) {}

void Shipper::renew_nonce() {
  nonce_ = local_.random_id();
  close();
}

bool Shipper::on_report(const Envelope& envelope, const Report& report) {
  if (envelope.stream == 0 && (!stream_ || stream_->session != envelope.session)) {
    open(envelope.session, report.position);
  }
  if (!stream_ || envelope.stream != stream_->id || envelope.number <= stream_->reported) {
    return false;
  }
  for (; stream_->reported < envelope.number && !stream_->unreported.empty(); ++stream_->reported) {
    stream_->unreported_bytes -= stream_->unreported.front().bytes;
    stream_->reported_was_sent = stream_->unreported.front().time;
    stream_->unreported.pop_front();
  }
  if (report.position) {
    stream_->followed = true;
    arrived_ = report.position->sequence;
  }
  return true;
}

void Shipper::open(std::uint64_t session, const std::optional<Position>& from) {
  const auto first = std::ranges::find_if(backlog_, [&](const Batch& batch) { return batch.before == from; });
  const bool copy = first == backlog_.end() && from != latest_;
  stream_ = Stream{.session = session, .id = local_.random_id(), .is_copy = copy};
  arrived_.reset();
  send(Open{.copy = copy});
  if (copy) {
    stream_->rest = Cursor{};
  }
  std::for_each(first, backlog_.end(), [&](const Batch& batch) { send_batch(batch.rows); });
  send(Beat{local_.agreement.term});
}

void Shipper::ship(const Position& after, std::vector<Row> rows) {
  if (stream_ && stream_->unreported_bytes > most_unreported_bytes) {
    close();
  }
  if (stream_) {
    send_batch(rows);
  }
  Batch batch{.before = std::exchange(latest_, after), .rows = std::move(rows)};
  for (const Row& row : batch.rows) {
    batch.bytes += bytes_of(row);
  }
  backlog_bytes_ += batch.bytes;
  backlog_.push_back(std::move(batch));
  for (; backlog_bytes_ > most_backlog_bytes; backlog_.pop_front()) {
    backlog_bytes_ -= backlog_.front().bytes;
  }
}

void Shipper::send_batch(const std::vector<Row>& rows) {
  Rows part;
  std::size_t bytes = 0;
  for (const Row& row : rows) {
    if (bytes > 0 && bytes + bytes_of(row) > frame_bytes) {
      part.incomplete = true;
      send(std::exchange(part, {}));
      bytes = 0;
    }
    part.rows.push_back(row);
    bytes += bytes_of(row);
  }
  send(std::move(part));
}

void Shipper::send(decltype(Envelope::body) body) {
  Envelope envelope{.epoch = local_.agreement.term.epoch, .nonce = nonce_, .body = std::move(body)};
  if (stream_) {
    envelope.session = stream_->session;
    envelope.stream = stream_->id;
    envelope.number = stream_->reported + stream_->unreported.size() + 1;
  }
  std::string frame = encode(envelope);
  if (stream_) {
    stream_->unreported.push_back({.bytes = frame.size(), .time = now_});
    stream_->unreported_bytes += frame.size();
  }
  local_.host.send(std::move(frame));
}

bool Shipper::can_copy_on() const { return stream_ && stream_->rest && stream_->unreported_bytes < copy_window_bytes; }

// It reads the store as it is now, and so pins nothing: whatever changes in the rows that it has passed reaches the
// standby in a later batch.
void Shipper::copy_on() {
  if (!can_copy_on()) {
    return;
  }
  Cursor& at = *stream_->rest;
  Rows part;
  std::size_t bytes = 0;
  while (bytes < frame_bytes && local_.host.has(Table{at.table})) {
    const std::string from = at.key;
    local_.host.store().scan(Table{at.table}, from, [&](std::string_view key, std::string_view value) {
      part.rows.push_back({.table = at.table, .key = std::string{key}, .value = std::string{value}});
      bytes += bytes_of(part.rows.back());
      return bytes < frame_bytes;
    });
    at = bytes < frame_bytes ? Cursor{.table = static_cast<std::uint8_t>(at.table + 1)}
                             : Cursor{.table = at.table, .key = part.rows.back().key + '\0'};
  }
  send(std::move(part));
  if (bytes < frame_bytes) {
    stream_->rest.reset();
    send(Copied{});
  }
}

std::optional<Time> Shipper::followed_at() const {
  return is_followed() ? std::optional{stream_->reported_was_sent} : std::nullopt;
}

bool Shipper::is_nearly_level() const { return is_followed() && stream_->unreported_bytes < copy_window_bytes; }

}  // namespace allot::replication
