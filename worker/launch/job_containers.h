#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/model/error.h"
#include "worker/host/identity.h"
#include "worker/protocol/container.h"

namespace allot::worker {

// The container of a step that asks for `own` from `directory`, in a job that has `of_job`, with absolute paths.
Result<std::optional<Container>> container_for(const std::optional<Container>& of_job,
                                               const std::optional<Container>& own, const std::string& directory);

// The program for this container, of those that a node has.
Result<std::string> choose_runtime(const std::vector<std::string>& runtimes, const Container& container);

// A run's containers on this node. Each is made when a process first needs it, and lasts until the run ends.
class JobContainers {
 public:
  // Starts a process of the job with these arguments, and the descriptor as its first after the standard three.
  using StartKeeper = std::function<Result<pid_t>(std::vector<std::string> arguments, int descriptor)>;

  // At once. What goes through its entrance waits until it is ready.
  Result<ContainerFiles> open(const ContainerOrder& order, const std::string& workspace, const Account& owner,
                              const StartKeeper& start);
  // False if that was another process.
  bool on_exit(pid_t pid);
  [[nodiscard]] bool empty() const { return made_.empty(); }
  // Once their processes have ended. It blocks, and is false if something is left.
  [[nodiscard]] bool remove(const Identity& owner) const;

 private:
  struct Made {
    std::string order;  // encoded
    ContainerFiles files;
    pid_t keeper = 0;  // 0: it has ended
  };

  std::vector<Made> made_;
};

// Why the container could not be made, if it could not.
std::optional<std::string> failure_of(const ContainerFiles& files);

}  // namespace allot::worker
