#include "client/commands/daemons/launcher.h"
#include "client/commands/entries.h"
#include "common/model/try.h"

namespace allot {
namespace {

class DownCommand : public Command {
  Usage usage() override {
    return {.description =
                "Running jobs end as if their nodes were lost. The queue stays, and goes on at the next `allot up`. "
                "Daemons that systemd runs also start again at the next boot.",
            .examples = {{"allot down"}}};
  }

  Result<int> run(const CommandLine& /*line*/) override {
    TRY(choose_launcher()->stop());
    return 0;
  }
};

}  // namespace

CommandEntry down_command() { return command<DownCommand>("down", "Stop the daemons on this host, and their jobs"); }

}  // namespace allot
