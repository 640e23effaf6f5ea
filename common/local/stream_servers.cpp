#include "common/local/stream_servers.h"

#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/files.h"
#include "common/system/log.h"

namespace allot {

void StreamServers::start(link::StreamAssignment assignment) {
  if (!assignment.order.pass) {
    chores_.push_back(std::move(assignment));
    start_next_chore();
  } else if (const auto started = start_process(assignment); !started) {
    log::error("job {}: {}", assignment.order.job.id, started.error().line());
  }
}

void StreamServers::start_next_chore() {
  for (; !has_chore_ && !chores_.empty(); chores_.pop_front()) {
    const auto started = start_process(chores_.front());
    has_chore_ = started.has_value();
    if (!started) {
      log::error("job {}: {}", chores_.front().order.job.id, started.error().line());
    }
  }
}

Result<> StreamServers::start_process(const link::StreamAssignment& assignment) {
  int run_end = -1;
  if (const auto& run = assignment.order.run; run && assignment.running) {
    if (!run_ends_.contains(run->id)) {
      Pipe pipe = TRY(make_pipe());
      run_ends_[run->id] = std::move(pipe);
    }
    run_end = run_ends_[run->id].read.get();
  }
  const Fd input = TRY(memory_file(encode(assignment)));
  const auto on_end = [this, is_chore = !assignment.order.pass](const Result<std::string>& /*it has logged*/) {
    if (is_chore) {
      has_chore_ = false;
      start_next_chore();
    }
  };
  return children_.start({.spawn = {.arguments = {sibling_program("allot-stream"), "serve"},
                                    .descriptors = {input.get(), -1, log::descriptor(), run_end},
                                    .directory = "/"},
                          .on_end = on_end});
}

void StreamServers::on_run_ended(RunId run) {
  if (const auto pipe = run_ends_.extract(run)) {
    std::ignore = write_all(pipe.mapped().write.get(), ".");  // nobody reads it, so all of them see it
  }
}

}  // namespace allot
