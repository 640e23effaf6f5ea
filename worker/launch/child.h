#pragma once

#include <sys/types.h>

#include <array>
#include <string>

#include "common/model/run.h"
#include "worker/launch/child_exec.h"

namespace allot::worker {

// A job's process, which the caller reaps. A failure to get as far as its program shows once it has exited.
class Child {
 public:
  static Result<Child> launch(Command command);

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] const std::array<Stream, 3>& streams() const { return streams_; }
  // From its wait status.
  [[nodiscard]] Outcome outcome(int status, std::string_view node) const;

 private:
  Child(pid_t pid, Fd failure, Command command);

  pid_t pid_;
  Fd failure_;
  std::string user_;
  std::string directory_;
  std::array<Stream, 3> streams_;
  std::string program_;
};

// The exit code or the signal in a wait status.
Outcome outcome_of(int status);

}  // namespace allot::worker
