#include "master/core/clients/long_reads.h"

#include <algorithm>

#include "common/model/limits.h"
#include "common/protocol/codec.h"
#include "common/text/lists.h"

namespace allot {
namespace {

constexpr std::size_t most_long_reads_at_once = 4;
constexpr std::size_t most_bytes_of_long_reads = 32U << 20U;
constexpr std::size_t bytes_of_any_long_read = 4096;

std::string frame_within_the_limit(const api::Response& response) {
  // A relay adds a little.
  if (std::string frame = encode(response); frame.size() + bytes_of_any_long_read <= limits::message_bytes) {
    return frame;
  }
  return encode(api::Response{
      Error{.cause = fmt::format("the answer is past the limit of {} MB", limits::message_bytes >> 20U)}});
}

}  // namespace

Result<> LongReads::add(const Caller& caller, std::size_t bytes, Work work) {
  const Uid user = caller.user.uid;
  const auto if_theirs = [user](const auto& entry) { return entry.second.user == user ? entry.second.bytes : 0; };
  if (summed(waiting_, if_theirs) > most_bytes_of_long_reads) {
    return fail(Error{.cause = fmt::format("you have {} MB of questions waiting at the master, which is the limit",
                                           most_bytes_of_long_reads >> 20U),
                      .remedy = "let some of your commands end first"});
  }
  const std::uint64_t id = ++last_id_;
  Read& read = waiting_[id];
  read = {.client = caller.id, .user = user, .bytes = bytes + bytes_of_any_long_read, .work = std::move(work)};
  read.watch = clients_.on_disconnect(caller.id, [this, id](Disconnect /*how*/, Time /*now*/) { drop(id); });
  return {};
}

void LongReads::start_due(Time now) {
  for (auto at = waiting_.begin(); at != waiting_.end() && under_way_.size() < most_long_reads_at_once;) {
    const auto next = at++;
    if (std::ranges::none_of(under_way_, [&](const auto& other) { return other.second.user == next->second.user; })) {
      outbox_.long_reads.push_back(
          {next->first, [work = std::move(next->second.work), now] { return frame_within_the_limit(work(now)); }});
      under_way_.insert(waiting_.extract(next));
    }
  }
}

void LongReads::on_done(std::uint64_t id, Result<std::string> frame) {
  const auto done = under_way_.extract(id);
  if (!done || done.mapped().abandoned) {
    return;
  }
  if (frame) {
    clients_.send_encoded(done.mapped().client, *std::move(frame));
  } else {
    clients_.send(done.mapped().client, {std::move(frame).error()});
  }
}

// One that is under way keeps its place until it has stopped.
void LongReads::drop(std::uint64_t id) {
  if (waiting_.erase(id) == 0) {
    under_way_.at(id).abandoned = true;
    outbox_.abandoned_reads.push_back(id);
  }
}

}  // namespace allot
