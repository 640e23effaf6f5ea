#include "master/core/clients/backup_readers.h"

namespace allot {

Result<api::BackupPiece> BackupReaders::read(const Caller& caller, std::uint64_t offset, Time now) {
  const ClientId& client = caller.id;
  if (offset == 0) {
    outbox_.log.push_back(fmt::format("{} is making a backup", caller.user.name));
    const auto drop = [this, client](Disconnect /*how*/, Time /*now*/) { open_.erase(client); };
    open_.insert_or_assign(client,
                           Reader{ArchiveWriter{tables_.snapshot(), now}, clients_.on_disconnect(client, drop)});
  }
  const auto found = open_.find(client);
  if (found == open_.end() || found->second.archive.offset() != offset) {
    return fail(Error{.cause = "the backup was interrupted", .remedy = "make it again"});
  }
  ArchiveWriter& writer = found->second.archive;
  api::BackupPiece piece{.bytes = writer.next_piece(), .last = writer.done()};
  if (piece.last) {
    open_.erase(found);
  }
  return piece;
}

}  // namespace allot
