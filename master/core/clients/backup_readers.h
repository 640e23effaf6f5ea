#pragma once

#include <map>

#include "master/backup/archive.h"
#include "master/core/clients/clients.h"

namespace allot {

// The backups that clients are reading, a piece to a request.
class BackupReaders {
 public:
  BackupReaders(const Tables& tables, Clients& clients, Outbox& outbox)
      : tables_(tables), clients_(clients), outbox_(outbox) {}

  Result<api::BackupPiece> read(const Caller& caller, std::uint64_t offset, Time now);

 private:
  struct Reader {
    ArchiveWriter archive;
    Clients::Watch watch;
  };

  const Tables& tables_;
  Clients& clients_;
  Outbox& outbox_;
  std::map<ClientId, Reader> open_;
};

}  // namespace allot
