#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "common/steps/messages.h"
#include "common/system/event_loop.h"
#include "common/system/host.h"

// The supervisor's ends of the standard streams of a step's tasks.
namespace allot::worker {

// Ours does not block. Theirs belongs to the job's owner, who can therefore open /dev/stdout.
struct StreamEnds {
  Fd ours;
  Fd theirs;
};

Result<StreamEnds> pipe_to_task(const Account& owner);
Result<StreamEnds> pipe_from_task(const Account& owner);
Result<StreamEnds> terminal_for_task(const Account& owner, steps::Resize size);
void resize_terminal(int ours, steps::Resize size);

// A task's input.
class TaskInput {
 public:
  // Shared between tasks, and let go by each when it has taken it or stopped reading.
  using Chunk = std::shared_ptr<const std::string>;

  TaskInput(EventLoop& loop, Fd fd, bool is_terminal);
  TaskInput(const TaskInput&) = delete;
  TaskInput& operator=(const TaskInput&) = delete;

  // An empty one is the end.
  void push(Chunk chunk);
  void close();

 private:
  void write_some();

  Fd fd_;
  bool is_terminal_;
  EventLoop::Watch watch_;
  std::deque<Chunk> chunks_;
  std::size_t written_ = 0;
};

// The tasks' outputs, which take turns. One that is not read makes its task wait.
class TaskOutputs {
 public:
  explicit TaskOutputs(EventLoop& loop) : loop_(loop) {}
  TaskOutputs(const TaskOutputs&) = delete;
  TaskOutputs& operator=(const TaskOutputs&) = delete;

  void add(Fd fd, std::uint32_t rank, bool is_error);
  // A chunk or an end, if one is ready.
  std::optional<steps::Output> take();
  // The tasks have gone. Whatever they left running may write a little more, but cannot hold the step for ever.
  void limit_leftovers();
  // Each ends as soon as it is empty.
  void cut_off();

  [[nodiscard]] bool any_ready() const { return !ready_.empty(); }
  [[nodiscard]] bool all_ended() const { return outputs_.empty(); }

 private:
  struct Source {
    Fd fd;
    std::uint32_t rank = 0;
    bool is_error = false;
    bool ready = false;
    std::optional<std::int64_t> bytes_left;
    EventLoop::Watch watch;
  };
  using Place = std::list<Source>::iterator;

  void enqueue(Place source);

  EventLoop& loop_;
  std::list<Source> outputs_;
  std::deque<Place> ready_;
  bool cut_off_ = false;
};

}  // namespace allot::worker
