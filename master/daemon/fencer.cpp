#include "master/daemon/fencer.h"

#include "common/text/strings.h"

namespace allot {

void Fencer::fence(const FenceOrder& order) {
  const auto answer = [this, order](Result<std::string> outcome) { answers_.push_back({order, std::move(outcome)}); };
  const std::string script = fmt::format("export ALLOT_NODE={}; {}", shell_quoted(order.node), order.command);
  const auto started = commands_.start({.spawn = {.arguments = {"/bin/sh", "-c", script}, .directory = "/"},
                                        .input = "",
                                        .timeout = order.timeout,
                                        .on_end = answer});
  if (!started) {
    answer(fail(started.error()));
  }
}

}  // namespace allot
