#include "master/daemon/fencer.h"

#include "common/text/strings.h"

namespace allot {

void Fencer::fence(const NodeCommand& order) {
  const std::string script = fmt::format("export ALLOT_NODE={}; {}", shell_quoted(order.node), order.command);
  run(order,
      BackgroundCommand{
          .spawn = {.arguments = {"/bin/sh", "-c", script}, .directory = "/"}, .input = "", .timeout = order.timeout});
}

}  // namespace allot
