#include "client/library/pair_summary.h"

#include "common/text/copy_state.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {

std::string pair_summary(const api::PairView& pair) {
  const StandbyView& standby = pair.standby;
  const std::string master =
      pair.took_over ? fmt::format("took over as the master at {}", format_time(*pair.took_over)) : "is the master";
  std::string text =
      fmt::format("{} {}, and its standby {} is {}", pair.master_host, master, standby.host, words_for(standby.state));
  if (standby.state != CopyState::in_sync) {
    text += fmt::format(" (since {}), so there is only one copy of the queue", format_time(standby.since));
  } else if (standby.automatic) {
    text += standby.etcd_answers ? "; it takes over by itself" : "; etcd does not answer";
  }
  return printable(text);
}

}  // namespace allot
