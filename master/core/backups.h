#pragma once

#include <map>
#include <string>

#include "master/backup/archive.h"
#include "master/core/clients.h"

namespace allot {

// The backups that clients are reading, a piece to a request.
class Backups {
 public:
  explicit Backups(const Tables& tables) : tables_(tables) {}

  Result<api::BackupPiece> read(const ClientId& client, std::uint64_t offset, Time now);
  void drop(const ClientId& client) { open_.erase(client); }
  void drop_relayed_by(const std::string& node);

 private:
  const Tables& tables_;
  std::map<ClientId, ArchiveWriter> open_;
};

}  // namespace allot
