#include "master/backup/archive.h"

#include <endian.h>

#include <cstring>

#include "common/link/keys.h"
#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/protocol/codec.h"

namespace allot {
namespace {

constexpr std::string_view archive_title = "allot backup\n";
// What one turn of the master spends on a backup, and so the most by which that delays anything else.
constexpr std::size_t piece_bytes = 128U << 10U;
constexpr std::size_t row_overhead = 40;
// No row is much larger than the message that brought it.
constexpr std::size_t largest_block = 2 * limits::message_bytes;

using BlockLength = std::uint32_t;

std::unexpected<Error> broken(std::string_view how) {
  return fail(Error{.cause = fmt::format("the backup is {}", how), .remedy = "use another copy, or an earlier backup"});
}

Result<std::string> read_exactly(const ByteSource& read, std::size_t count) {
  std::string bytes = TRY(read(count));
  if (bytes.size() < count) {
    return broken("cut short or damaged");
  }
  return bytes;
}

Result<ArchiveBlock> read_block(const ByteSource& read, std::string& chain) {
  const std::string head = TRY(read_exactly(read, sizeof(BlockLength)));
  BlockLength length = 0;
  std::memcpy(&length, head.data(), sizeof length);
  if (be32toh(length) > largest_block) {
    return broken("damaged");
  }
  const std::string body = TRY(read_exactly(read, be32toh(length)));
  chain = digest(chain + head + body);
  if (TRY(read_exactly(read, chain.size())) != chain) {
    return broken("damaged: a checksum does not match");
  }
  return decode<ArchiveBlock>(body);
}

}  // namespace

ArchiveWriter::ArchiveWriter(std::unique_ptr<Snapshot> snapshot, Time now)
    : snapshot_(std::move(snapshot)), taken_(now), unsent_(archive_title) {
  add_block();
}

std::string ArchiveWriter::next_piece() {
  if (unsent_.empty() && snapshot_) {
    add_block();
  }
  // A block ends with the row that fills it, which may be a large one.
  std::string piece = unsent_.substr(0, 2 * piece_bytes);
  unsent_.erase(0, piece.size());
  offset_ += piece.size();
  return piece;
}

void ArchiveWriter::add_block() {
  ArchiveBlock block{.store_format = store_format, .taken = taken_};
  std::size_t bytes = 0;
  block.last = !snapshot_->read_on([&](Table table, std::string_view key, std::string_view value) {
    block.rows.push_back({std::to_underlying(table), std::string{key}, std::string{value}});
    bytes += row_overhead + key.size() + value.size();
    return bytes < piece_bytes;
  });
  if (block.last) {
    snapshot_.reset();
  }
  std::string framed = encode(block);
  const BlockLength length = htobe32(static_cast<BlockLength>(framed.size()));
  framed.insert(0, reinterpret_cast<const char*>(&length), sizeof length);
  digest_ = digest(digest_ + framed);
  unsent_ += framed + digest_;
}

Result<Time> read_archive(const ByteSource& read, const std::function<Result<>(const ArchiveBlock&)>& visit) {
  if (TRY(read(archive_title.size())) != archive_title) {
    return fail(Error{.cause = "this is not a backup of allot",
                      .remedy = "give a file that `allot backup` wrote, uncompressed"});
  }
  std::string chain;
  ArchiveBlock block;
  while (!block.last) {
    block = TRY(read_block(read, chain));
    if (block.store_format > store_format) {
      return fail(Error{.cause = fmt::format("the backup has format {}, which is newer than this version's {}",
                                             block.store_format, store_format),
                        .remedy = "restore it with the version of allot that wrote it, or a later one"});
    }
    TRY(visit(block));
  }
  if (!TRY(read(1)).empty()) {
    return broken("damaged: it goes on after its end");
  }
  return block.taken;
}

}  // namespace allot
