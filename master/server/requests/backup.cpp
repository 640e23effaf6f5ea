#include "master/server/requests/call.h"

namespace allot {

Result<api::BackupPiece> answer(const Call& /*call*/, const api::ReadBackup& /*request*/) {
  return fail("this master cannot make a backup");
}

}  // namespace allot
