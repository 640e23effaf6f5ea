#include "common/model/try.h"
#include "master/handlers/lookup.h"

namespace allot {

Result<api::BackupPiece> answer(const Call& call, const api::ReadBackup& request) {
  TRY(require_admin(call, "make a backup"));
  if (request.offset == 0) {
    call.cluster.outbox.log.push_back(fmt::format("{} is making a backup", call.caller.user.name));
  }
  return call.cluster.backups.read(call.caller.id, request.offset, call.now);
}

}  // namespace allot
