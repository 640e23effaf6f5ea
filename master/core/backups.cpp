#include "master/core/backups.h"

namespace allot {

Result<api::BackupPiece> Backups::read(const ClientId& client, std::uint64_t offset, Time now) {
  if (offset == 0) {
    open_.insert_or_assign(client, ArchiveWriter{tables_.snapshot(), now});
  }
  const auto found = open_.find(client);
  if (found == open_.end() || found->second.offset() != offset) {
    return fail(Error{.cause = "the backup was interrupted", .remedy = "make it again"});
  }
  ArchiveWriter& writer = found->second;
  api::BackupPiece piece{.bytes = writer.next_piece(), .last = writer.done()};
  if (piece.last) {
    open_.erase(found);
  }
  return piece;
}

void Backups::drop_relayed_by(const std::string& node) {
  for (const ClientId& client : clients_via(open_, node)) {
    drop(client);
  }
}

}  // namespace allot
